"""The value of a fixed policy, from another policy's log."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from linucb._input import convert as _inputs
from linucb._input import indexes as _indexes
from linucb._offline import estimators as _estimators
from linucb._offline import log_warnings as _log_warnings
from linucb._offline import logs as _logs
from linucb._offline import reward_model as _reward_model
from linucb._offline.estimators import Estimate
from linucb._offline.logs import Features, Outcomes
from linucb._offline.targets import Frozen, Table, Target
from linucb._policies import columns as _columns
from linucb._policies.base import compiled, overrides
from linucb._policies.linear import LinearPolicy
from linucb._policies.per_arm import PerArmPolicy
from linucb._types import Floats

_METHODS = ["dr", "snips", "ips", "direct"]
_LACKING = 0.1  # of the weight, beyond which arms that the log never shows are looked for
_MAX_TERM = 1e60  # of a weight, and of one times a reward, so that no sum overflows


@dataclass(frozen=True)
class EvaluationResult:
    """What `evaluate` found.

    Attributes:
        value: The policy's mean reward, as it is now and not learning.
        interval: A confidence interval for it, (low, high). None for the direct method.
        logged: The log's own mean reward.
        lift_interval: The same for value − logged.
        effective_rows: (Σw)²/Σw², for the weights w. None without propensities.
    """

    value: float
    interval: tuple[float, float] | None
    logged: float
    lift_interval: tuple[float, float] | None
    effective_rows: float | None


def evaluate(
    policy: Any,
    contexts: ArrayLike | None,
    actions: ArrayLike,
    rewards: ArrayLike,
    propensities: ArrayLike | None = None,
    method: Literal["dr", "snips", "ips", "direct"] = "dr",
    *,
    level: float = 0.95,
    available: ArrayLike | None = None,
    shared: ArrayLike | None = None,
    arms: ArrayLike | None = None,
    seed: int = 0,
) -> EvaluationResult:
    """Estimate what `policy` would earn, from a log that it has not learned from.

    A log that cannot support the answer gives a LogWarning that says why.

    Args:
        policy: Any policy but a vector, which is left untouched; or any other's probabilities,
            (n, K).
        contexts: (n, d) for named arms. For one parameter vector, each row's arms, (n, K, d); or
            users, (n, p), together with `arms`. With probabilities, "ips" and "snips" take None.
        actions: (n,): labels for named arms, and else numbers from 0.
        rewards: (n,).
        propensities: The chance that the logger had of each action, (n,). Only "direct" does
            without.
        method: Doubly robust, self-normalised or plain inverse propensity scoring, or the reward
            model alone.
        level: That of the intervals.
        available: Booleans for the arms that the policy may choose, (n, K) or (K,).
        shared: The hybrid model's shared features, (n, K, shared_dim).
        arms: The items that are crossed with each user, (K, q) or an ArmSet.
        seed: For the folds of the reward model, and for Thompson sampling's draws.
    """
    level = _checked_options(method, propensities, level)
    rng = np.random.default_rng(_inputs.seed(0 if seed is None else seed))
    is_ours = _is_ours(policy)
    needs_features = is_ours or method in ("dr", "direct")
    if contexts is None and needs_features:
        raise TypeError("contexts may be None only for probabilities, with 'ips' or 'snips'")
    _check_labels(policy, contexts, shared, arms, available)
    _indexes.check_rows(
        policy=policy,
        contexts=contexts,
        actions=actions,
        rewards=rewards,
        propensities=propensities,
        available=available if _is_table(available) else None,
    )

    features: Any = (
        None if contexts is None else _logs.read_features(policy, contexts, shared, arms)
    )
    target = Frozen(policy, features, available, rng) if is_ours else Table(policy, available)
    if features is not None:
        features.require_shape(*target.shape)
    log = _logs.read_outcomes(policy, target.shape, actions, rewards, propensities)
    _require_moderate(log)

    model: list[Floats] = []
    if method in ("ips", "snips"):
        chances = _logged_chances(target, features, log)
    else:
        chances, *model = _reward_model.cross_fit(target, features, log, rng)
    if log.propensities is None:
        if features.has_named_arms:
            _log_warnings.check_unlogged(_unlogged_share(target, features, log), 0.01)
        return _direct_result(log, model, None)
    w = chances / log.propensities
    return _result(method, log, level, w, _unseen_weight(target, features, log, w), model)


def _checked_options(method: Any, propensities: Any, level: Any) -> float:
    if not isinstance(method, str) or method not in _METHODS:
        error = ValueError if isinstance(method, str) else TypeError
        raise error(f"method must be one of {_METHODS}, got {method!r}")
    if propensities is None and method != "direct":
        raise ValueError(
            f"method={method!r} needs the propensities, which are np.full(n, 1 / K) for a uniform "
            "log; only method='direct' does without"
        )
    if not 0 < (number := _inputs.number(level, "level")) < 1:
        raise ValueError(f"level must be above 0 and below 1, got {level}")
    return number


def _is_ours(policy: Any) -> bool:
    """Return whether it is a policy of the core's, and not an array."""
    cure = "pass its probabilities as an (n, K) array"
    if isinstance(policy, LinearPolicy | PerArmPolicy):
        if overrides(policy, "select", "probabilities"):
            raise TypeError(f"policy overrides select or probabilities; {cure}")
        return True
    if hasattr(policy, "probabilities") or not hasattr(policy, "__len__"):
        raise TypeError(f"policy must be {_logs.KINDS}, got {type(policy).__name__}; else {cure}")
    return False


def _is_table(available: Any) -> bool:
    return np.ndim(available) == 2


def _check_labels(policy: Any, contexts: Any, shared: Any, arms: Any, available: Any) -> None:
    """Compare the names of columns, and the labels along the arms, with the policy's."""
    if isinstance(policy, PerArmPolicy):
        names = {"columns": _inputs.column_names(contexts, "contexts")}
        _columns.checked(policy, names, "contexts")
        names = {"shared_columns": _inputs.column_names(shared, "shared")}
        _columns.checked(policy, names, "shared")
        _indexes.check_arms(compiled(policy).arms, True, None, shared, available)
    elif isinstance(policy, LinearPolicy) and arms is None:
        names = {"columns": _inputs.column_names(contexts, "contexts")}
        _columns.checked(policy, names, "contexts")
    elif isinstance(policy, LinearPolicy):
        _indexes.check_mask(arms, available, batch=_is_table(available))
    else:
        _indexes.check_table(policy, arms, available)


def _require_moderate(log: Outcomes) -> None:
    largest = max(1, abs(log.rewards).max())
    if largest > _MAX_TERM * log.least:
        raise ValueError(
            f"a reward of {largest:.3g} over a propensity of {log.least:.3g} could overflow; "
            "rescale the rewards"
        )


def _all_rows(target: Target, features: Features | None) -> Any:
    return _logs.blocks(target.shape[0], max(target.arms, features.width if features else 0))


def _logged_chances(target: Target, features: Features | None, log: Outcomes) -> Floats:
    """Return π(action | x) for each row."""
    chances = np.empty(len(log.actions))
    for rows in _all_rows(target, features):
        pi = target.probabilities(rows)
        chances[rows] = pi[np.arange(len(pi)), log.actions[rows]]
    return chances


def _unlogged_share(target: Target, features: Features | None, log: Outcomes) -> float:
    """Return the share of the policy's choices that goes to arms which no row shows."""
    unlogged = np.bincount(log.actions, minlength=target.arms) == 0
    if not unlogged.any():
        return 0.0
    shares = [target.probabilities(rows)[:, unlogged].sum() for rows in _all_rows(target, features)]
    return float(sum(shares) / len(log.actions))


def _unseen_weight(target: Target, features: Features | None, log: Outcomes, w: Floats) -> float:
    """Return the weight of the intervals' imagined row, and warn if actions are missing."""
    if not _log_warnings.check_weights(w, log.least):
        return _estimators.unseen_weight(w, math.inf)
    # One tiny propensity lets almost any mean weight pass that test.
    if w.mean() < 1 - _LACKING and not (features and features.is_stacked):
        _log_warnings.check_unlogged(_unlogged_share(target, features, log), _LACKING)
    return _estimators.unseen_weight(w, 1 / log.least)


def _direct_result(log: Outcomes, model: list[Floats], rows: float | None) -> EvaluationResult:
    return EvaluationResult(float(model[0].mean()), None, float(log.rewards.mean()), None, rows)


def _result(
    method: str, log: Outcomes, level: float, w: Floats, unseen: float, model: list[Floats]
) -> EvaluationResult:
    """`model` has Σₐπ(a|x)m(x, a) and m(x, action), for the methods that use them."""
    rows = _estimators.effective_rows(w)
    _log_warnings.check_rows(rows, "rows of equal weight")
    if method == "direct":
        return _direct_result(log, model, rows)

    y, logger = log.rewards, _estimators.plain_mean(log.rewards)
    estimators: dict[str, Any] = {
        "dr": _estimators.doubly_robust,
        "snips": _estimators.snips,
        "ips": _estimators.ips,
    }
    estimate: Estimate = estimators[method](w, y, unseen, *model)
    interval = estimate.interval(level)
    if method == "dr":  # it may fall outside what a reward can be
        estimate = replace(estimate, value=float(np.clip(estimate.value, *interval)))
    value = math.nan if method == "snips" and not rows else estimate.value
    lift = _estimators.lift_interval(estimate, logger, level)
    return EvaluationResult(value, interval, logger.value, lift, rows)
