"""What a policy would earn while it learns, from another policy's log."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linucb import _core
from linucb._input import convert as _inputs
from linucb._input import indexes as _indexes
from linucb._offline import log_warnings as _log_warnings
from linucb._offline import logs as _logs
from linucb._policies.arm_set import retired_in
from linucb._policies.base import compiled, runs_in_core
from linucb._policies.columns import read_features, remember
from linucb._policies.linear import LinearPolicy
from linucb._policies.per_arm import PerArmPolicy
from linucb._types import Ints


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
        seed: For those coins.
        shared: The hybrid model's shared features, (n, K, shared_dim).
        arms: The items that are crossed with each user, (K, q) or an ArmSet.
    """
    if not isinstance(policy, LinearPolicy | PerArmPolicy):
        raise TypeError(f"policy must be {_logs.KINDS}, got {type(policy).__name__}")
    if not runs_in_core(policy, LinearPolicy, PerArmPolicy):
        raise TypeError(
            "policy overrides select or update, which replay's compiled loop cannot call"
        )
    form = _logs.context_form(policy, shared, arms)
    _indexes.check_rows(
        contexts=contexts, actions=actions, rewards=rewards, propensities=propensities
    )
    trained, items = policy.copy(), _logs.read_items(arms)
    if items is None:
        x, columns = read_features(trained, contexts, "contexts", *form)
    else:
        x, columns = _inputs.features(contexts, "contexts", *form), {}
    shape, z = (len(x), _logs.count_arms(trained, x, items)), None
    if shared is not None:
        _indexes.check_arms(compiled(trained).arms, True, None, shared, None)
        z, more = read_features(trained, shared, "shared", [3], _logs.SHARED_SHAPE)
        _logs.require_shape("shared", z, *shape)
        columns |= more
    log = _logs.read_outcomes(trained, shape, actions, rewards, propensities, min_propensity)

    least = None if propensities is None else log.least
    value, low, high, rows = _core.replay(
        compiled(trained), x, z, items, *log[:3], least, _inputs.seed(seed)
    )
    remember(trained, columns)
    never_offered = np.setdiff1d(retired_in(items), log.actions)
    _log_warnings.check_replay(log, shape[1] - len(never_offered), len(rows))
    return ReplayResult(value, (low, high), rows, trained)
