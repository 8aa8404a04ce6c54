"""What a policy would earn while it learns, from another policy's log."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _input
from .._policies.arms import retired_in
from .._policies.linear import LinearPolicy
from .._policies.per_arm import PerArmPolicy
from .._types import Ints
from . import log_warnings
from .logs import KINDS, OurPolicy, read_log


@dataclass(frozen=True, eq=False)
class ReplayResult:
    """What `replay` found.

    Attributes:
        value: The mean reward of the rows that were kept.
        interval: A 95% interval, (low, high), for the mean reward of the choices that were made.
            It does not cover the learner's value on other logs.
        rows: The positions of the rows that were kept, (m,).
        policy: The copy of the policy, as trained on them.
    """

    value: float
    interval: tuple[float, float]
    rows: Ints
    policy: Any


def replay(
    policy: LinearPolicy | PerArmPolicy,
    contexts: ArrayLike,
    actions: ArrayLike,
    rewards: ArrayLike,
    propensities: ArrayLike | None = None,
    *,
    min_propensity: float | None = None,
    seed: int = 0,
    shared: ArrayLike | None = None,
    arms: ArrayLike | None = None,
) -> ReplayResult:
    """Play a copy of `policy` through a log, keeping the rows where it picks the logged arm.

    The run is only as long as the rows that are kept, so it favours too little exploration. A log
    that cannot support the answer gives a LogWarning that says why.

    Args:
        policy: Any policy but a vector. It is left untouched.
        contexts: (n, d) for named arms. For one parameter vector, each row's arms, (n, K, d); or
            users, (n, p), together with `arms`.
        actions: (n,): labels for named arms, and else numbers from 0.
        rewards: (n,).
        propensities: The chance that the logger had of each action, (n,); None if it was uniform.
            A matching row is then kept with probability min_propensity/propensity.
        min_propensity: At most every arm's propensity in every context. By default the least in
            the log, which is too high if the rarest choice was never made.
        seed: Fixes which of the matching rows are kept.
        shared: The hybrid model's shared features, (n, K, shared_dim).
        arms: The items that are crossed with each user, (K, q) or an ArmSet.
    """
    if not isinstance(policy, OurPolicy):
        raise TypeError(f"policy must be {KINDS}, got {type(policy).__name__}")
    if not policy._runs_in_core():
        raise TypeError(
            "policy overrides select or update, which replay's compiled loop cannot call"
        )
    trained = policy.copy()
    log = read_log(
        trained,
        contexts,
        actions,
        rewards,
        propensities,
        read=_input.read_features,
        shared=shared,
        arms=arms,
        min_propensity=min_propensity,
    )
    features = log.contexts, log.shared, log.items
    outcomes = log.actions, log.rewards, log.propensities
    least = None if propensities is None else log.min_propensity
    value, low, high, rows = _core.replay(
        trained._compiled, *features, *outcomes, least, _input.seed(seed)
    )
    trained._remember_columns(log.columns)
    never_offered = np.setdiff1d(retired_in(log.items), log.actions)
    log_warnings.check_replay(log, log.shape[1] - len(never_offered), len(rows))
    return ReplayResult(value, (low, high), rows, trained)
