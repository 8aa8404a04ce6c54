"""The value of a fixed policy, from another policy's log."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _input
from . import estimators
from .blocks import blocks
from .leakage import require_new_rows
from .log_warnings import warn_if_vague
from .logs import KINDS, Log, OurPolicy, read_log
from .reward_model import cross_fit
from .targets import policy_target, table_target
from .weights import Choices, require_logged_arms, require_overlap, weigh

_METHODS = ["dr", "snips", "ips", "direct"]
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

    A log that is shown not to support the answer is a LogError. An answer that is right but says
    little comes with a LogWarning.

    Args:
        policy: Any policy but a vector, which is left untouched; or any other's probabilities,
            (n, K).
        contexts: (n, d) for named arms. For one parameter vector, each row's arms, (n, K, d); or
            users, (n, p), together with `arms`. With probabilities, "ips" and "snips" take None.
        actions: (n,): labels for named arms, and else numbers from 0.
        rewards: (n,).
        propensities: The chance that the logger had of each action, (n,), or one number for a
            uniform log. Only "direct" does without.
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
    columns = contexts, actions, rewards, propensities
    log = read_log(policy, *columns, shared=shared, arms=arms, available=available)
    _refuse_overflow(log)
    if log.table is None:
        choices = Choices(policy_target(policy, log, rng), log)
        require_new_rows(policy, log)
    else:
        choices = Choices(table_target(log.table, log.available), log)

    if needs_model:
        model = cross_fit(choices, log, rng)
    else:
        for block in blocks(log.shape[0], max(log.shape[1], log.width)):
            choices(block)
    logger = estimators.plain_mean(log.rewards)
    if method == "direct":
        value, rows = float(model.expected.mean()), _checked_for_model(choices, log)
        if rows is not None:
            warn_if_vague(rows, value, None, log.rewards)
        return EvaluationResult(value, None, logger.value, None, rows)

    require_overlap(choices)
    w, unseen, missing = weigh(choices, log, has_interval=True)
    if method == "dr":
        estimate = estimators.doubly_robust(w, log.rewards, unseen, missing, *model)
    else:
        estimator = estimators.snips if method == "snips" else estimators.ips
        estimate = estimator(w, log.rewards, unseen)

    interval = estimate.interval(level)
    value = float(np.clip(estimate.value, *interval))  # it may lie beyond what a reward can be
    rows = estimators.effective_rows(w)
    warn_if_vague(rows, value, interval, estimate.rewards, level)
    lift = estimators.lift_interval(estimate, interval, logger, level)
    return EvaluationResult(value, interval, logger.value, lift, rows)


def _checked_options(method: Any, propensities: Any, level: Any) -> float:
    _input.one_of(method, "method", _METHODS)
    if propensities is None and method != "direct":
        raise ValueError(
            f"method={method!r} needs the propensities, which are 1 / K for a uniform log; "
            "only method='direct' does without"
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
    least = 1 if log.propensities is None else log.propensities.min()
    if largest > _MAX_TERM * least:
        raise ValueError(
            f"a reward of {largest:.3g} over a propensity of {least:.3g} could overflow; rescale "
            "the rewards"
        )


def _checked_for_model(choices: Choices, log: Log) -> float | None:
    """Check the log for the direct method, and return its effective rows if it has propensities.

    A model of the arms' features can speak of an arm that was not logged. One for each arm cannot.
    """
    if log.has_named_arms:
        require_overlap(choices)
    if log.propensities is not None:
        return estimators.effective_rows(weigh(choices, log, has_interval=False).w)
    if log.has_named_arms:
        require_logged_arms(choices)
    return None
