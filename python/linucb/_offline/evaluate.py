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
from .blocks import blocks
from .leakage import require_new_rows
from .log import Log, OurPolicy, Place
from .log_warnings import warn_if_vague
from .reading import read_log
from .reward_model import Predictions, cross_fit, own_predictions
from .targets import AS_TABLE, Choices, Target, noting, policy_target, table_target
from .weights import Weights, in_one_slate, require_logged_arms, require_overlap, weigh

_METHODS = ["dr", "snips", "ips", "direct"]
_WITH_MODEL = ("dr", "direct")
# The limit on a weight, and on a weight times a reward, so that no sum overflows.
_MAX_TERM = 1e60


@dataclass(frozen=True)
class EvaluationResult:
    """What `evaluate` found. The reward of a slate is the total of its places.

    Attributes:
        value: The policy's mean reward.
        interval: A confidence interval for `value`, `(low, high)`. It never has zero width, and for
            rewards in `[0, 1]` it stays there. It is `None` for the direct method.
        logged: The log's own mean reward.
        lift_interval: A confidence interval for `value - logged`, or `None` for the direct method.
            The policy is shown to beat the logger if all of it is above 0.
        effective_rows: (Σw)²/Σw², where a row's weight w is the policy's chance of the logged
            action over its propensity, and a slate's is the mean of its places'. It is `None`
            without propensities.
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
    """Estimate what a fixed policy would earn, from a log that it has not learned from.

    The policy is judged as it is now, with its `alpha` and `epsilon`, and is left untouched. The
    intervals need independent rows, or a logger that learns and reports its true chances. They do
    not allow for a reward far larger than any in the log. An answer that is right but says little
    comes with a `LogWarning`.

    Args:
        policy: Any of linucb's; or any other's probabilities, `(n, K)`, or for slates `(n, k, K)`.
        contexts: `(n, d)` for named arms. For feature vectors, each row's arms, `(n, K, d)`; or
            users, `(n, p)`, together with `arms`; or `None`, if `arms` are the same for all.
            Probabilities need none, unless a reward model is to be fitted.
        actions: `(n,)`, or for slates `(n, k)` or a column of lists. They are the policy's labels,
            the IDs of `arms`, or the column names of the probabilities; or else numbers from 0.
        rewards: Shaped as `actions`. A place's reward must depend on its own arm and place alone.
        propensities: The chance that the logger had of each action in its place, unrounded, as
            `choose` returns it; or one number for a uniform log. A short slate is padded at its
            end with the propensity 0, the reward 0 and any action. Only `"direct"` does without.
        method: `"dr"`, doubly robust, corrects a ridge model of the rewards with the weights.
            `"snips"` is the weighted mean reward, and `"ips"` the mean of weight × reward; they fit
            no model. `"direct"` is the model alone, which may be biased and has no interval.
        level: The confidence level of the intervals.
        available: A mask of the arms that the policy may choose, `(K,)` or `(n, K)`. The logged arm
            need not be among them. Probabilities are only checked against the filters.
        among: The arms that it may choose, as one list or a list for each row. Pass the logger's
            pools here, if it had any.
        exclude: The arms that it may not choose, as one list or a list for each row.
        offset: What is added to its scores, as in `select`. That steers its choices alone, so to
            judge it net of prices, subtract them from `rewards` too.
        fill: What `among` and `exclude` are padded with, if they are.
        members: For a `VectorLinUCB`, the member who decides in each row.
        predictions: A reward model of your own in place of ours, `(n, K)` or `(n, k, K)`. Fit it on
            other rows.
        shared: The hybrid model's shared features, `(n, K, shared_dim)`.
        arms: The items, `(K, q)` or an `ArmSet`, which are crossed with each row's user if it has
            one. Give each version of an item that was replaced an ID of its own.
        seed: Fixes the folds of the reward model, and Thompson sampling's draws.

    Raises:
        LogError: The log is shown not to support the answer: the policy wants actions that the
            logger could not take, the propensities are false, or the policy has learned from these
            very rows.
        KeyError: The log names an arm that the policy or `arms` lacks.
        TypeError: The policy overrides `select` or `probabilities`, or for slates `top_k`.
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
    """Ask the target for each row once. Return the reward model's predictions, if there is one."""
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
    is_ours = isinstance(policy, OurPolicy)
    if not is_ours and (hasattr(policy, "probabilities") or not hasattr(policy, "__len__")):
        raise TypeError(
            f"policy must be one of linucb's own, got {type(policy).__name__}; else {AS_TABLE}"
        )
    if not is_ours and given["offset"] is not None:
        raise ValueError("offset cannot change a table of probabilities; leave it out")
    has_predictions = given["predictions"] is not None
    if has_predictions and method not in _WITH_MODEL:
        raise ValueError(f"predictions apply only to 'dr' and 'direct', got method={method!r}")
    needs_features = is_ours or (method in _WITH_MODEL and not has_predictions)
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
