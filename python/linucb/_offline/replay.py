"""What a policy would earn while it learns, from another policy's log."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _input
from .._policies.arms import retired_in
from .._policies.linear import LinearPolicy
from .._policies.per_arm import PerArmPolicy
from .._types import Floats, Ints
from .evidence import PROOF, ROUNDING, falls_short
from .leakage import require_new_rows
from .log_warnings import warn_if_vague
from .logs import KINDS, Log, OurPolicy, read_log
from .propensities import FALSE_PROPENSITIES, HOW_TO_LOG, rarest_chance, require_true_propensities
from .segments import Segments


@dataclass(frozen=True, eq=False)
class ReplayResult:
    """What `replay` found.

    Attributes:
        value: The mean reward of the rows that were kept.
        interval: A 95% interval, (low, high), for the mean reward of the choices that were made.
            It does not cover the learner's value on other logs.
        rows: The positions of the rows that were kept, (m,).
        policy: The copy of the policy, as trained on them. It has a random stream of its own.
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
    propensities: ArrayLike,
    *,
    min_propensity: float | None = None,
    seed: int = 0,
    shared: ArrayLike | None = None,
    arms: ArrayLike | None = None,
) -> ReplayResult:
    """Play a copy of `policy` through a log, keeping the rows where it picks the logged arm.

    The run is only as long as the rows that are kept, so it favours too little exploration. A log
    that is shown not to support the answer is a LogError. An answer that is right but says little
    comes with a LogWarning.

    Args:
        policy: Any policy but a vector. It is left untouched.
        contexts: (n, d) for named arms. For one parameter vector, each row's arms, (n, K, d); or
            users, (n, p), together with `arms`.
        actions: (n,): labels for named arms, and else numbers from 0.
        rewards: (n,).
        propensities: The chance that the logger had of each action, (n,), or one number for a
            uniform log. A matching row is kept with probability min_propensity/propensity.
        min_propensity: At most every arm's propensity in every context. By default the most that
            the log's propensities allow.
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
    if propensities is None:
        raise ValueError("replay needs the propensities, which are 1 / K for a uniform log")
    trained = policy.copy()
    log = read_log(trained, contexts, actions, rewards, propensities, shared=shared, arms=arms)
    assert log.propensities is not None
    least = None if min_propensity is None else _input.number(min_propensity, "min_propensity")
    require_new_rows(policy, log)
    require_true_propensities(log, log.propensities, Segments(log))
    _require_every_arm(policy, log, log.propensities, least)

    features = log.contexts.whole(), None if log.shared is None else log.shared.whole(), log.items
    outcomes = log.actions, log.rewards, log.propensities
    value, low, high, rows = _core.replay(
        trained._compiled, *features, *outcomes, least, _input.seed(seed)
    )
    trained._remember_columns(log.columns)
    warn_if_vague(len(rows), value, (low, high), log.rewards)
    return ReplayResult(value, (low, high), rows, trained)


def _require_every_arm(policy: OurPolicy, log: Log, p: Floats, given: float | None) -> None:
    """Raise a LogError if the log refutes that every arm has a chance in every row."""
    (n, k), retired = log.shape, retired_in(log.items)
    least, live = rarest_chance(p, k), max(1, k - len(retired))
    if given is not None and 0 < given < least:
        least = given
    unlogged = np.setdiff1d(log.unlogged_arms, retired)
    if len(unlogged) and n * least > PROOF + math.log(k):
        arm = policy.arms[unlogged[0]] if isinstance(policy, PerArmPolicy) else int(unlogged[0])
        raise _core.LogError(
            f"the logger could not take the arm {arm!r}: the log never shows it, although "
            "min_propensity gives every arm a chance; remove that arm, or log with an epsilon"
        )
    if falls_short(1 / (live * p), of=1 - ROUNDING, largest=1 / (live * least), threshold=PROOF):
        raise _core.LogError(
            f"1/propensity averages {np.mean(1 / p):.4g}, although there are {live} arms: either "
            "the logger could not take some of them, so log with an epsilon and keep only the rows "
            f"that offered every arm; or {FALSE_PROPENSITIES}, so {HOW_TO_LOG}"
        )
