"""What a self-tuned policy makes of its rows at a refit, and a typical prior in their units."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._types import Floats
from ._model import Prior
from ._summary import Summary

_MISFIT = 2.0**12  # a feature over its assumed spread, or the reverse, that brings a refit
LEAST_SPREAD = 2.0**-33  # as a share of a mean. Less is rounding.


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
    long_trial_rows: float = 0  # for an arm whose rewards have all been equal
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
        steps[is_new & (steps <= 8 * LEAST_SPREAD * abs(self.centre))] = 0
        is_huge = steps > _MISFIT * np.where(is_new, self.unit, self.spreads)
        is_tiny = is_new & (steps > 0) & (steps * _MISFIT < self.unit)
        has_moved = self.intercept is not None and steps[self.intercept] > 0
        return bool(has_moved or is_huge.any() or is_tiny.any())

    def radius_for(self, own: Summary) -> float:
        """Return the radius of a model with these rows."""
        rows = self.trial_rows if own.low[-1] < own.high[-1] else self.long_trial_rows
        return self.trial_radius if own.rows < rows else self.radius

    def with_precisions(self, precisions: Floats, rows: Summary) -> Fit:
        """Return this fit, with no slope so free that the rounding of x − centre would matter."""
        is_slope = np.arange(len(precisions)) != self.intercept
        least = rows.mean_weight * (LEAST_SPREAD * self.centre * is_slope) ** 2
        return replace(self, precisions=np.clip(np.maximum(precisions, least), 1e-100, 1e100))


def typical_fit(rows: Summary, beside: Fit | None = None) -> Fit:
    """Return a prior of typical strength in the units of these rows.

    The hybrid's shared features are centred on the intercept of the arms' own, if those have one.
    """
    low, high, mean, magnitude, deviation = rows.columns()[:, :-1]
    is_constant = deviation <= LEAST_SPREAD * abs(mean)
    merits = np.where(is_constant, np.where(abs(mean - 1) <= LEAST_SPREAD, np.inf, abs(mean)), 0)
    best = len(merits) - 1 - int(merits[::-1].argmax())
    borrows = beside is not None and beside.intercept is not None
    intercept = best if merits[best] >= 1e-50 and not borrows else None
    is_centred = borrows or intercept is not None

    centre, spreads = 0 * mean, np.maximum(high, -low) / 2
    if is_centred:
        centre, spreads = mean, np.minimum((high - low) / 4, 8 * deviation) * ~is_constant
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
