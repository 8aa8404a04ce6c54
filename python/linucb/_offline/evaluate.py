"""The value of a fixed policy, from another policy's log."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _input
from .._types import Floats
from . import estimators, log_warnings
from .blocks import Rows, blocks, read_in_blocks
from .logs import KINDS, Log, OurPolicy, read_log
from .reward_model import Predictions, cross_fit
from .targets import Target, policy_target, table_target

_METHODS = ["dr", "snips", "ips", "direct"]
# With propensities, this share of the policy's choices may go to arms that the log never shows.
_MISSING_WEIGHT = 0.1
# Without propensities, only this share may.
_UNLOGGED_SHARE = 0.01
# The limit on a weight, and on a weight times a reward, so that no sum overflows.
_MAX_TERM = 1e60


@dataclass(frozen=True)
class EvaluationResult:
    """What `evaluate` found.

    Attributes:
        value: The policy's mean reward, as it is now and not learning.
        interval: A confidence interval for it, (low, high). None for the direct method.
        logged: The log's own mean reward.
        lift_interval: A confidence interval for value − logged, or None likewise.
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
        level: The confidence level of the intervals.
        available: Booleans for the arms that the policy may choose, (n, K) or (K,).
        shared: The hybrid model's shared features, (n, K, shared_dim).
        arms: The items that are crossed with each user, (K, q) or an ArmSet.
        seed: For the folds of the reward model, and for Thompson sampling's draws.
    """
    level = _checked_options(method, propensities, level)
    rng = np.random.default_rng(_input.seed(0 if seed is None else seed))
    _require_policy_or_table(policy)
    needs_model = method in ("dr", "direct")
    if contexts is None and (needs_model or isinstance(policy, OurPolicy)):
        raise TypeError("contexts may be None only for probabilities, with 'ips' or 'snips'")
    log = read_log(
        policy,
        contexts,
        actions,
        rewards,
        propensities,
        read=read_in_blocks,
        shared=shared,
        arms=arms,
        available=available,
    )
    _refuse_overflow(log)
    if log.table is None:
        target = policy_target(policy, log, rng)
    else:
        target = table_target(log.table, log.available)

    if method == "direct":
        return _direct_result(target, log, *cross_fit(target, log, rng))
    if method == "dr":
        chances, model = cross_fit(target, log, rng)
        w, unseen, rows = _weights(target, log, chances)
        estimate = estimators.doubly_robust(w, log.rewards, unseen, *model)
    else:
        w, unseen, rows = _weights(target, log, _logged_chances(target, log))
        estimator = estimators.snips if method == "snips" else estimators.ips
        estimate = estimator(w, log.rewards, unseen)

    interval, logger = estimate.interval(level), estimators.plain_mean(log.rewards)
    if method == "dr":  # whose value may fall outside what a reward can be
        estimate = replace(estimate, value=float(np.clip(estimate.value, *interval)))
    value = math.nan if method == "snips" and not rows else estimate.value
    lift = estimators.lift_interval(estimate, logger, level)
    return EvaluationResult(value, interval, logger.value, lift, rows)


def _checked_options(method: Any, propensities: Any, level: Any) -> float:
    _input.one_of(method, "method", _METHODS)
    if propensities is None and method != "direct":
        raise ValueError(
            f"method={method!r} needs the propensities, which are np.full(n, 1 / K) for a uniform "
            "log; only method='direct' does without"
        )
    if not 0 < (number := _input.number(level, "level")) < 1:
        raise ValueError(f"level must be above 0 and below 1, got {level}")
    return number


def _require_policy_or_table(policy: Any) -> None:
    cure = "pass its probabilities as an (n, K) array"
    if isinstance(policy, OurPolicy):
        if policy._overrides("select", "probabilities"):
            raise TypeError(f"policy overrides select or probabilities; {cure}")
    elif hasattr(policy, "probabilities") or not hasattr(policy, "__len__"):
        raise TypeError(f"policy must be {KINDS}, got {type(policy).__name__}; else {cure}")


def _refuse_overflow(log: Log) -> None:
    largest = max(1, abs(log.rewards).max())
    if largest > _MAX_TERM * log.min_propensity:
        raise ValueError(
            f"a reward of {largest:.3g} over a propensity of {log.min_propensity:.3g} could "
            "overflow; rescale the rewards"
        )


def _all_rows(log: Log) -> Iterator[Rows]:
    n, k = log.shape
    return blocks(n, max(k, log.width))


def _logged_chances(target: Target, log: Log) -> Floats:
    """Return π(action | x) for each row."""
    chances = np.empty(len(log.actions))
    for rows in _all_rows(log):
        pi = target(rows)
        chances[rows] = pi[np.arange(len(pi)), log.actions[rows]]
    return chances


def _unlogged_share(target: Target, log: Log) -> float:
    """Return the share of the policy's choices that goes to arms which no row shows."""
    n, k = log.shape
    unlogged = np.bincount(log.actions, minlength=k) == 0
    if not unlogged.any():
        return 0.0
    return float(sum(target(rows)[:, unlogged].sum() for rows in _all_rows(log)) / n)


def _weights(target: Target, log: Log, chances: Floats) -> tuple[Floats, float, float]:
    """Return the rows' weights, the weight of the intervals' imagined row, and (Σw)²/Σw².

    It warns if the weights show that actions are missing, or that too few rows count.
    """
    assert log.propensities is not None
    w, largest_possible = chances / log.propensities, math.inf
    if log_warnings.check_weights(w, log.min_propensity):
        largest_possible = 1 / log.min_propensity
        # One tiny propensity lets almost any mean weight pass `check_weights`.
        if w.mean() < 1 - _MISSING_WEIGHT and not log.is_stacked:
            log_warnings.check_unlogged(_unlogged_share(target, log), _MISSING_WEIGHT)
    rows = estimators.effective_rows(w)
    log_warnings.check_rows(rows, "rows of equal weight")
    return w, estimators.unseen_weight(w, largest_possible), rows


def _direct_result(
    target: Target, log: Log, chances: Floats, model: Predictions
) -> EvaluationResult:
    """Return the reward model's own estimate. Propensities serve only to check the log."""
    rows = None
    if log.propensities is not None:
        _, _, rows = _weights(target, log, chances)
    elif log.has_named_arms:
        log_warnings.check_unlogged(_unlogged_share(target, log), _UNLOGGED_SHARE)
    value, logged = float(model.expected.mean()), float(log.rewards.mean())
    return EvaluationResult(value, None, logged, None, rows)
