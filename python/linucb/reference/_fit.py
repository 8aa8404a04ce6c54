"""The result of a self-tuned policy's refit, and its first step: a prior in the data's units."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._types import Floats
from ._model import Prior
from ._summary import Summary

_MISFIT = 2.0**12  # a feature that differs from its assumed spread by this factor brings a refit
LEAST_SPREAD = 2.0**-33  # a spread that is a smaller share of its mean is only rounding


@dataclass(frozen=True, eq=False)
class Fit:
    """A prior, a radius, and the conditions for the next refit.

    The prior is d weighted pseudo-observations. Feature j has the unit row eⱼ with the reward 0.
    The intercept, which is a constant feature, has the row `centre` with the reward `level`.
    """

    precisions: Floats  # the weights of the pseudo-observations
    centre: Floats  # the mean row, or 0 without an intercept
    spreads: Floats  # how widely each feature varies, or 0 if it never has
    unit: float  # the spread that is assumed for a feature that has never varied
    intercept: int | None  # the number of that feature
    level: float  # the mean reward, or 0 without an intercept
    radius: float = 0
    trial_radius: float = 0  # of a named arm that is on trial, since it has too few rows
    trial_rows: float = 0  # after which an arm's trial ends
    long_trial_rows: float = 0  # the same, for an arm whose rewards have all been equal
    rows_until_refit: int = 1
    reward_limits: tuple[float, float] = (0, 0)  # a reward outside these brings a refit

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

    For the hybrid's shared features, `beside` is the fit of the arms' own. If that has an
    intercept, the shared features are centred, and have none.
    """
    low, high, mean, magnitude, deviation = rows.columns()[:, :-1]

    # The intercept is the last feature that has always been 1, or else the largest constant one.
    is_constant = deviation <= LEAST_SPREAD * abs(mean)
    merits = np.where(is_constant, np.where(abs(mean - 1) <= LEAST_SPREAD, np.inf, abs(mean)), 0)
    best = len(merits) - 1 - int(merits[::-1].argmax())
    borrows = beside is not None and beside.intercept is not None
    intercept = best if merits[best] >= 1e-50 and not borrows else None
    is_centred = borrows or intercept is not None

    # A spread is a share of the range, and is capped so that outliers do not set it.
    centre, spreads = 0 * mean, np.maximum(high, -low) / 2
    if is_centred:
        centre, spreads = mean, np.minimum((high - low) / 4, 8 * deviation) * ~is_constant
    spreads = np.minimum(spreads, 4 * magnitude)
    sizes = np.where(spreads > 0, spreads, abs(centre))
    unit = float(sizes[sizes > 0].min()) if sizes.any() else 1.0
    if not is_centred and spreads.any():  # raise small spreads towards the geometric mean
        spreads = np.clip(np.exp(np.log(spreads[spreads > 0]).mean()), spreads, 4 * spreads)

    precisions = 0.5 * len(spreads) * np.where(spreads > 0, spreads, unit) ** 2
    if intercept is not None:
        precisions[intercept] = 0.25
    level = 0 if intercept is None else rows.mean_reward
    fit = Fit(precisions, centre, spreads, unit, intercept, level)
    return fit.with_precisions(rows.mean_weight * precisions, rows)
