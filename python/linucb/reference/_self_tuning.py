"""The rule by which a policy with no settings fits its prior and its radius.

`fitted` starts from a typical prior, and scales it by the multiple that makes the rewards most
likely. The noise and the radius then follow from Q = Σc(y − ⟨x, θ̂⟩)² + (θ̂ − μ)ᵀP(θ̂ − μ), summed
over the models. The constants were chosen on simulated and public tasks.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._types import Floats
from ._fit import LEAST_SPREAD, Fit, typical_fit
from ._model import Model
from ._summary import Summary

_LEAST_SHARE = 2.0**-40  # neither Q nor a precision falls below this share of what it started as


class Kind(NamedTuple):
    """What the rule must know of a policy."""

    is_named: bool  # whether it has a model for each arm
    shared_dim: int  # 0 unless it is the hybrid
    samples: bool  # whether it is Thompson sampling
    has_discount: bool


def squared_errors(rows: Summary, fit: Fit) -> float:
    """Return Σc(y − level)², or 0 if that is only rounding."""
    total = rows.squares_about(fit.level)
    return total if total > rows.weight * (LEAST_SPREAD * fit.level) ** 2 else 0


def freedom_of(rows: Summary, fit: Fit) -> float:
    """Return the degrees of freedom that these rows leave for the noise."""
    return rows.count if fit.intercept is None else max(rows.count - 1, rows.count / 2)


def explained(fit: Fit, models: Sequence[Model], multiples: Floats) -> tuple[Any, Any]:
    """Return the squared errors that the models explain, and their Σ log det V − log det P.

    Each row of `multiples` scales the fit's precisions, and gives one entry of both results.
    """
    whiten, mean = np.linalg.inv(fit.root).T, fit.prior().mean
    squares, log_det = np.zeros((2, len(multiples)))
    for model in models:
        b = whiten @ (model.b - model.moments @ mean)
        grams = whiten @ model.moments @ whiten.T + multiples[:, None] * np.eye(len(b))
        squares += np.linalg.solve(grams, b[None, :, None])[..., 0] @ b
        log_det += np.linalg.slogdet(grams)[1] - np.log(multiples).sum(axis=1)
    return squares, log_det


def best_strength(
    fit: Fit, models: Sequence[Model], total: float, freedom: float, kind: Kind
) -> tuple[float, float]:
    """Return the multiple of a typical fit that makes the rewards most likely, and its Q.

    `total` is the sum of the squared errors of the prior's mean. The cost is −2 log of the marginal
    likelihood, with the noise profiled out, and of a weak log-normal prior on the multiple.
    """
    if total <= 0:
        return 1, 0
    multiples = 2 ** (np.arange(-10 if kind.is_named else -38, 23) / 2)
    each = np.where(_is_scaled(fit, kind), multiples[:, None], 1)
    taken, log_det = explained(fit, models, each)
    squares = np.maximum(total - taken, _LEAST_SHARE * total)
    best = np.argmin(freedom * np.log(squares) + log_det + (np.log(multiples) / 2) ** 2)
    return multiples[best], squares[best]


def _is_scaled(fit: Fit, kind: Kind) -> Any:
    """Return which precisions the multiple scales: the slopes, and a hybrid's intercept too."""
    return (np.arange(len(fit.centre)) != fit.intercept) | (kind.shared_dim > 0)


def _loosened(precisions: Any, noise: float, deviation: float) -> Any:
    """Return precisions that are low enough to give their coefficients this deviation."""
    wanted = (noise / deviation) ** 2 if deviation else np.inf
    return np.clip(wanted, _LEAST_SHARE * precisions, precisions)


def completed(
    fit: Fit, summaries: Sequence[Summary], rows: Summary, multiple: float, noise: float, kind: Kind
) -> Fit:
    """Return a typical fit with its final precisions and radii. The summaries add up to `rows`."""
    low, high, _, magnitude, _ = rows.columns()[:, -1]
    count = math.floor(rows.count + 0.5)
    wait = max(count, 1) if kind.has_discount else 2 ** count.bit_length() - count
    limits = low - (high - low), high + (high - low)
    fit = replace(fit, rows_until_refit=wait, reward_limits=limits)
    if not rows.weight:  # with a radius of 0 all arms tie, so a first batch is spread over them
        return replace(fit, radius=float(kind.samples))

    root_weight = math.sqrt(rows.mean_weight)
    noise = noise or (abs(fit.level) or 1) * root_weight  # while the rewards have not varied

    # A noise far above the size of an ordinary reward comes from about n·share² huge rewards. While
    # those are few, exploring by it would spend most rounds on poor arms.
    weights, distances = np.sum([own.beside_usual_reward() for own in summaries], axis=0)
    if weights > LEAST_SPREAD * rows.weight:
        magnitude = max(magnitude, distances / weights)
    share = magnitude * root_weight / noise
    if 0 < share < 1 / 6 and rows.count * share**2 < 100:
        noise, multiple = 4 * share**2 * noise, min(multiple, 1)

    p = fit.precisions * np.where(_is_scaled(fit, kind), multiple, 1)
    if not kind.is_named:
        # The intercept may only flag the arms played so far, and a constant feature the rest.
        is_unseen = (fit.spreads == 0) & _is_scaled(fit, kind)
        p[is_unseen] = _loosened(p[is_unseen], noise, abs(fit.level) / fit.unit)
    elif fit.intercept is not None and not kind.shared_dim:
        # Each arm's intercept must be free to differ as much as the arms' mean rewards do.
        between = np.mean([(own.mean_reward - fit.level) ** 2 for own in summaries if own.weight])
        p[fit.intercept] = _loosened(p[fit.intercept], noise, math.sqrt(between))

    if kind.samples:
        radius = (0.5 if kind.is_named else 0.8) * noise
    else:
        radius = (0.57 if kind.is_named else 0.9) * math.sqrt(math.log(rows.count + 1000)) * noise
    fit = replace(fit.with_precisions(p, rows), radius=radius)
    return _with_trials(fit, summaries, rows, kind) if kind.is_named else fit


def _with_trials(fit: Fit, summaries: Sequence[Summary], rows: Summary, kind: Kind) -> Fit:
    """Return the fit with a trial: a large radius, which gets each new arm its first rows."""
    share = math.sqrt(rows.count) / len(summaries)
    trials = np.array([min(math.log2(rows.count), 2 * share) * fit.spreads.any(), 3 * share])
    least = 1
    if kind.shared_dim:  # once enough arms have rows, the shared part speaks for a new one
        trials = np.floor(trials)
        least = sum(own.rows > 0 for own in summaries) < kind.shared_dim + 8
    short, long = np.maximum(trials, least)
    low, high = rows.columns()[:2, -1]
    radius = max(3, 2 * math.sqrt(long)) * (high - low) * math.sqrt(rows.mean_weight)
    return replace(
        fit, trial_radius=max(fit.radius, radius), trial_rows=short, long_trial_rows=long
    )


def _for_one_model(fit: Fit, model: Model, multiple: float, noise: float, kind: Kind) -> Any:
    """Return a multiple and a noise that keep one model exploring.

    A model that has long played a few arms knows their directions well. A weaker prior then changes
    no estimate, and only widens the directions that it has never tried.
    """
    step = math.sqrt(2)

    def slopes(at: float) -> Any:
        """Return the slopes of Q and of −log det against the log of the multiple.

        They are the prior's part of Q, and the number of directions that the rows have taught.
        """
        each = np.where(_is_scaled(fit, kind), at * np.array([[1 / step], [1], [step]]), 1)
        taken, log_det = explained(fit, [model], each)
        return np.array([taken[1] - taken[2], log_det[0] - log_det[1]]) / math.log(step)

    penalty, learned = slopes(multiple)
    if learned < 0.01:
        return multiple, noise
    if multiple == 2.0**-19:  # the weakest, as without noise; the prior must still cover θ̂
        noise = max(noise, math.sqrt(max(0, penalty) / learned))
    least = multiple / math.sqrt(model.summary.count / (8 * learned))
    while multiple / step >= least and slopes(multiple / step)[1] <= 1.2 * learned:
        multiple /= step
    return multiple, noise


def _noise_of_arms(fit: Fit, models: Sequence[Model], multiple: float, kind: Kind) -> float:
    """Return the root of the mean of the arms' own variances.

    The pooled noise is that of the arms played most, which may pay more steadily than the rest.
    """
    variances, each = [], np.where(_is_scaled(fit, kind), multiple, 1)[None]
    for model in models:
        if (own := model.summary).count >= 1.9:
            left = max(0, own.squares_about(fit.level) - explained(fit, [model], each)[0].item())
            variances.append(
                min(left / own.count, own.squares_about(own.mean_reward) / (own.count - 1))
            )
    return math.sqrt(np.mean(variances or 0))


def fitted(models: Sequence[Model], dim: int, kind: Kind) -> Fit:
    """Return the fit for models that have one prior, and no shared part."""
    summaries = [model.summary for model in models]
    rows = sum(summaries, Summary.of_none(dim))
    fit = typical_fit(rows)
    total, freedom = squared_errors(rows, fit), freedom_of(rows, fit)
    multiple, squares = best_strength(fit, models, total, freedom, kind)
    noise = math.sqrt(squares / (freedom or 1))
    if noise and kind.is_named:
        noise = max(noise, _noise_of_arms(fit, models, multiple, kind))
    elif noise:
        multiple, noise = _for_one_model(fit, models[0], multiple, noise, kind)
    return completed(fit, summaries, rows, multiple, noise, kind)
