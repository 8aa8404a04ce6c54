"""The rule by which a policy with no settings fits its prior and its radius.

docs/tuning.md states it, with the reason for each step.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._types import Floats
from ._model import Model, Prior
from ._summary import Summary

_MISFIT = 2.0**12  # a feature over its assumed spread, or the reverse, that brings a refit
_LEAST_SPREAD = 2.0**-33  # as a share of a mean. Less is rounding.
_LEAST_SHARE = 2.0**-40  # of the squared rewards that is noise, and of a precision that is loosened


class Kind(NamedTuple):
    """What the rule must know of a policy."""

    is_named: bool
    is_hybrid: bool
    samples: bool
    has_discount: bool


@dataclass(frozen=True, eq=False)
class Fit:
    """A prior of d rows, with a radius and the signs that the next refit is due.

    Feature j has the unit row eⱼ with the reward 0. The intercept has `centre`, with `level`.
    """

    precisions: Floats  # the weights of those rows
    centre: Floats
    spreads: Floats  # 0 for a feature that has never varied, whose spread is taken to be `unit`
    unit: float
    intercept: int | None
    level: float
    radius: float = 0
    trial_radius: float = 0
    trial_rows: float = 0
    due: float = 1  # the number of rows at the next refit
    reward_limits: tuple[float, float] = (0, 0)

    @property
    def root(self) -> Floats:
        """A, with P = AᵀA."""
        rows = np.eye(len(self.centre))
        if self.intercept is not None:
            rows[self.intercept] = self.centre
        return np.sqrt(self.precisions)[:, None] * rows

    def prior(self) -> Prior:
        """Return the prior as μ and P."""
        mean = np.zeros(len(self.centre))
        if self.intercept is not None:
            mean[self.intercept] = self.level / self.centre[self.intercept]
        return Prior(mean, self.root.T @ self.root, fit=self)

    def is_refuted_by(self, x: Floats) -> bool:
        """Return whether a row shows that the features' units are not what they seemed."""
        steps, is_new = abs(x - self.centre), self.spreads == 0
        is_huge = steps > _MISFIT * np.where(is_new, self.unit, self.spreads)
        is_tiny = is_new & (steps > 0) & (steps * _MISFIT < self.unit)
        has_moved = self.intercept is not None and steps[self.intercept] > 0
        return bool(has_moved or is_huge.any() or is_tiny.any())

    def with_precisions(self, precisions: Floats, rows: Summary) -> Fit:
        """Return this fit, with no slope so free that the rounding of x − centre would matter."""
        is_slope = np.arange(len(precisions)) != self.intercept
        least = rows.mean_weight * (_LEAST_SPREAD * self.centre * is_slope) ** 2
        return replace(self, precisions=np.clip(np.maximum(precisions, least), 1e-100, 1e100))


def typical_fit(rows: Summary, centred_by: Fit | None = None) -> Fit:
    """Return a prior of typical strength in the units of these rows.

    The hybrid's shared features have no intercept, and are centred if the arms' own are.
    """
    low, high, mean, magnitude = rows.columns()[:, :-1]
    merits = np.where(low == high, np.where(low == 1, np.inf, abs(low)), 0)
    best = len(merits) - 1 - int(merits[::-1].argmax())
    intercept = best if merits[best] >= 1e-50 and centred_by is None else None
    is_centred = (intercept if centred_by is None else centred_by.intercept) is not None

    centre = mean if is_centred else 0 * mean
    spreads = (high - low) / 4 if is_centred else np.maximum(high, -low) / 2
    spreads = np.minimum(spreads, 4 * magnitude)
    sizes = np.where(spreads > 0, spreads, abs(centre))
    unit = float(sizes[sizes > 0].min()) if sizes.any() else 1.0
    if not is_centred and spreads.any():
        spreads = np.clip(np.exp(np.log(spreads[spreads > 0]).mean()), spreads, 4 * spreads)

    precisions = 0.5 * len(spreads) * np.where(spreads > 0, spreads, unit) ** 2
    if intercept is not None:
        precisions[intercept] = 0.25
    fit = Fit(
        precisions, centre, spreads, unit, intercept, 0 if intercept is None else rows.mean_reward
    )
    return fit.with_precisions(rows.mean_weight * precisions, rows)


def squared_errors(rows: Summary, fit: Fit) -> float:
    """Return Σc(y − level)², or 0 if that is only rounding."""
    total = rows.squares + rows.weight * (rows.mean_reward - fit.level) ** 2
    return total if total > rows.weight * (_LEAST_SPREAD * fit.level) ** 2 else 0


def freedom_of(rows: Summary, fit: Fit) -> float:
    """Return the degrees of freedom that these rows leave for the noise."""
    return rows.count if fit.intercept is None else max(rows.count - 1, rows.count / 2)


def explained(fit: Fit, models: Sequence[Model], multiples: Floats) -> tuple[Any, Any]:
    """Return the squared errors that the models explain, and their Σ log det V − log det P.

    `multiples` scale the fit's precisions. Each of its rows is one case.
    """
    whiten, prior = np.linalg.inv(fit.root).T, fit.prior()
    squares, log_det = np.zeros((2, len(multiples)))
    for model in models:
        pull = whiten @ model.under(prior).pull
        grams = whiten @ model.moments @ whiten.T + multiples[:, None] * np.eye(len(pull))
        squares += np.linalg.solve(grams, pull[None, :, None])[..., 0] @ pull
        log_det += np.linalg.slogdet(grams)[1] - np.log(multiples).sum(axis=1)
    return squares, log_det


def best_strength(
    fit: Fit, models: Sequence[Model], total: float, freedom: float, kind: Kind
) -> tuple[float, float]:
    """Return the multiple of a typical fit that makes the rewards most likely, and its Q.

    `total` is the sum of the squared errors of the prior's mean.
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
    return (np.arange(len(fit.centre)) != fit.intercept) | kind.is_hybrid


def _loosened(precisions: Any, noise: float, deviation: float) -> Any:
    wanted = (noise / deviation) ** 2 if deviation else np.inf
    return np.clip(wanted, _LEAST_SHARE * precisions, precisions)


def completed(
    fit: Fit, each: Sequence[Summary], rows: Summary, multiple: float, noise: float, kind: Kind
) -> Fit:
    """Return the whole fit for models with `each` of these summaries, which add up to `rows`."""
    low, high, _, magnitude = rows.columns()[:, -1]
    count = math.floor(rows.count + 0.5)
    wait = max(count, 1) if kind.has_discount else 2 ** count.bit_length() - count
    fit = replace(
        fit, due=rows.rows + wait, reward_limits=(low - (high - low), high + (high - low))
    )
    if not rows.weight:
        return replace(fit, radius=float(kind.samples))

    root_weight = math.sqrt(rows.mean_weight)
    noise = noise or (abs(fit.level) or 1) * root_weight  # while the rewards have not varied
    if noise > (usual := 2 * magnitude * root_weight) > 0:  # a few huge rewards make up the noise
        noise, multiple = usual**2 / noise, min(multiple, 1)

    p = fit.precisions * np.where(_is_scaled(fit, kind), multiple, 1)
    if not kind.is_named:
        is_unseen = (fit.spreads == 0) & _is_scaled(fit, kind)
        p[is_unseen] = _loosened(p[is_unseen], noise, abs(fit.level) / fit.unit)
    elif fit.intercept is not None and not kind.is_hybrid:
        between = np.mean([(own.mean_reward - fit.level) ** 2 for own in each if own.weight])
        p[fit.intercept] = _loosened(p[fit.intercept], noise, math.sqrt(between))

    if kind.samples:
        radius = (0.5 if kind.is_named else 0.8) * noise
    else:
        radius = (0.57 if kind.is_named else 0.95) * math.sqrt(math.log(rows.count + 1000)) * noise
    fit = replace(fit.with_precisions(p, rows), radius=radius)
    if not kind.is_named:
        return fit
    trial = min(math.log2(rows.count), 2 * math.sqrt(rows.count) / len(each))
    trial = math.floor(trial) if kind.is_hybrid else max(1, trial * fit.spreads.any())
    return replace(fit, trial_radius=max(radius, 3 * (high - low) * root_weight), trial_rows=trial)


def fitted(models: Sequence[Model], dim: int, kind: Kind) -> Fit:
    """Return the fit for models that have one prior, and no shared part."""
    each = [model.summary for model in models]
    rows = sum(each, Summary.of_none(dim))
    fit = typical_fit(rows)
    total, freedom = squared_errors(rows, fit), freedom_of(rows, fit)
    multiple, squares = best_strength(fit, models, total, freedom, kind)
    return completed(fit, each, rows, multiple, math.sqrt(squares / (freedom or 1)), kind)
