"""The value of a fixed policy, from another policy's log."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _input
from .._types import Arms, Label, Offset
from . import estimators
from .actions import is_of_slates
from .blocks import blocks
from .leakage import require_new_rows
from .log_warnings import warn_if_vague
from .logs import Log, OurPolicy, Place, read_log
from .reward_model import Predictions, cross_fit, own_predictions
from .targets import Target, policy_target, table_target
from .weights import (
    Choices,
    Weights,
    in_one_slate,
    noting,
    require_logged_arms,
    require_overlap,
    weigh,
)

_METHODS = ["dr", "snips", "ips", "direct"]
_WITH_MODEL = ("dr", "direct")
# The limit on a weight, and on a weight times a reward, so that no sum overflows.
_MAX_TERM = 1e60


@dataclass(frozen=True)
class EvaluationResult:
    """What `evaluate` found.

    Attributes:
        value: The policy's mean reward, as it is now and not learning. That of a slate is the
            total of its places.
        interval: A confidence interval for it, (low, high). None for the direct method.
        logged: The log's own mean reward.
        lift_interval: A confidence interval for value − logged, or None likewise.
        effective_rows: (Σw)²/Σw², for the weights w, or each slate's mean weight. None without
            propensities.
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
    among: Arms | None = None,
    exclude: Arms | None = None,
    offset: Offset | None = None,
    fill: Label | None = None,
    members: Label | Iterable[Label] | None = None,
    predictions: ArrayLike | None = None,
    shared: ArrayLike | None = None,
    arms: ArrayLike | None = None,
    seed: int = 0,
) -> EvaluationResult:
    """Estimate what `policy` would earn, from a log that it has not learned from.

    A log that is shown not to support the answer is a LogError. An answer that is right but says
    little comes with a LogWarning.

    Args:
        policy: Any of ours, which is left untouched; or any other's probabilities, (n, K), or for
            slates (n, k, K).
        contexts: (n, d) for named arms. For feature vectors, each row's arms, (n, K, d); or users,
            (n, p), together with `arms`; or None, if `arms` are the same for all. Probabilities
            need none, unless a reward model is to be fitted.
        actions: (n,), or (n, k) for slates: labels, IDs, or else numbers from 0.
        rewards: Shaped as `actions`. A place's reward must depend on its own arm and place alone.
        propensities: The chance that the logger had of each action in its place, or one number for
            a uniform log. It is 0 for padding. Only "direct" does without.
        method: Doubly robust, self-normalised or plain inverse propensity scoring, or the reward
            model alone.
        level: The confidence level of the intervals.
        available, among, exclude, offset: The arms that the policy may choose, and their offsets,
            as for a batch of n decisions. Pass each row's pool as `among`. Offsets steer the
            choices, and are no part of the rewards.
        fill: What `among` and `exclude` are padded with, if they are.
        members: For a vector, the member who decides in each row.
        predictions: A reward model of your own, (n, K) or (n, k, K), that was fitted on other rows.
        shared: The hybrid model's shared features, (n, K, shared_dim).
        arms: The items, (K, q) or an ArmSet. They are crossed with each row's user, if it has one.
        seed: For the folds of the reward model, and for Thompson sampling's draws.
    """
    given = dict(locals())
    level = _checked_options(method, propensities, level)
    rng = np.random.default_rng(_input.seed(0 if seed is None else seed))
    _require_fitting_arguments(policy, method, given)
    log = read_log(policy, given)
    _refuse_overflow(log)
    if log.table is None:
        target = policy_target(policy, log, rng)
        require_new_rows(policy, log)
    else:
        target = table_target(log.table, log)
    places = [Choices(Place(log, number)) for number in range(log.places)]
    model = _visit_rows(noting(target, log, places), log, method, rng)

    # Estimates are of a place's mean reward, which has the range of the rewards.
    k, rewards = log.places, log.outcomes.rewards
    logger = estimators.mean_of_places([estimators.plain_mean(one.place.rewards) for one in places])
    if method == "direct":
        assert model is not None
        value, rows = k * float(model.expected.mean()), _checked_for_model(places, log)
        if rows is not None:
            warn_if_vague(rows, value, None, rewards)
        return EvaluationResult(value, None, k * logger.value, None, rows)

    for place in places:
        require_overlap(place)
    weights = in_one_slate([weigh(place, has_interval=True) for place in places])
    pairs = zip(places, weights, strict=True)
    estimate = estimators.mean_of_places([_estimate(method, *pair, model) for pair in pairs])
    low, high = estimate.interval(level)
    value = float(np.clip(estimate.value, low, high))  # it may lie beyond what a reward can be
    rows = _effective_rows(weights)
    warn_if_vague(rows, value, (low, high), estimate.rewards, level, k)
    least, most = estimators.lift_interval(estimate, (low, high), logger, level)
    return EvaluationResult(
        k * value, (k * low, k * high), k * logger.value, (k * least, k * most), rows
    )


def _visit_rows(
    target: Target, log: Log, method: str, rng: np.random.Generator
) -> Predictions | None:
    """Ask the target for each row once, and return the reward model if the method has one."""
    if log.predictions is not None:
        return own_predictions(target, log, log.predictions)
    if method in _WITH_MODEL:
        return cross_fit(target, log, rng)
    for block in blocks(log.shape[0], log.table_width):
        target(block)
    return None


def _estimate(
    method: str, choices: Choices, weights: Weights, model: Predictions | None
) -> estimators.Estimate:
    """Return the estimate for one place."""
    w, unseen, missing = weights
    if model is None:
        estimator = estimators.snips if method == "snips" else estimators.ips
        return estimator(w, choices.rewards, unseen)
    expected, logged = (part[:, choices.place.number] * choices.is_filled for part in model)
    return estimators.doubly_robust(w, choices.rewards, unseen, missing, expected, logged)


def _effective_rows(places: list[Weights]) -> float:
    return estimators.effective_rows(np.mean([place.w for place in places], axis=0))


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


def _require_fitting_arguments(policy: Any, method: str, given: Mapping[str, Any]) -> None:
    cure = "pass its probabilities as an (n, K) array"
    if isinstance(policy, OurPolicy):
        call = "top_k" if is_of_slates(given["actions"]) else "select"
        if policy._overrides("select", call, "probabilities"):
            raise TypeError(f"policy overrides {call} or probabilities; {cure}")
    elif hasattr(policy, "probabilities") or not hasattr(policy, "__len__"):
        raise TypeError(
            f"policy must be one of linucb's own, got {type(policy).__name__}; else {cure}"
        )
    elif given["offset"] is not None:
        raise ValueError("offset cannot change a table of probabilities; leave it out")
    has_predictions = given["predictions"] is not None
    if has_predictions and method not in _WITH_MODEL:
        raise ValueError(f"predictions apply only to 'dr' and 'direct', got method={method!r}")
    needs_features = isinstance(policy, OurPolicy) or (
        method in _WITH_MODEL and not has_predictions
    )
    if needs_features and given["contexts"] is None and given["arms"] is None:
        raise TypeError(
            "contexts may be None only together with arms, or for probabilities with 'ips', "
            "'snips' or predictions"
        )


def _refuse_overflow(log: Log) -> None:
    _, rewards, propensities, _ = log.outcomes
    largest = max(1, abs(rewards).max())
    least = 1 if propensities is None else propensities.min()
    if largest > _MAX_TERM * least:
        raise ValueError(
            f"a reward of {largest:.3g} over a propensity of {least:.3g} could overflow; rescale "
            "the rewards"
        )


def _checked_for_model(places: list[Choices], log: Log) -> float | None:
    """Check the log for the direct method, and return its effective rows if it has propensities.

    A model of the arms' features can speak of an arm that was not logged. One for each arm cannot.
    """
    is_per_arm = log.has_named_arms and log.predictions is None
    has_propensities = log.outcomes.propensities is not None
    if is_per_arm:
        for place in places:
            require_overlap(place)
            if not has_propensities:
                require_logged_arms(place)
    if has_propensities:
        return _effective_rows([weigh(place, has_interval=False) for place in places])
    return None
