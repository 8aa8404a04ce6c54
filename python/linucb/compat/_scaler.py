"""A running standardiser for each arm."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._types import Floats

_LEAST_DEVIATION = 1e-6  # a feature that varies no more counts as constant
_CHUNK = 1 << 18  # how many standardised values a prediction holds at once


class Moments(NamedTuple):
    """One arm's rows so far. The default leaves contexts as they are."""

    rows: int = 0
    mean: Floats | float = 0.0
    variance: Floats | float = 0.0
    scale: Floats | float = 1.0

    def including(self, x: Floats) -> Moments:
        """Return the moments with the rows `x` pooled in."""
        n, rows = len(x), self.rows + len(x)
        with np.errstate(over="ignore", invalid="ignore"):
            centre = x.sum(axis=0) / n
            shift = centre - self.mean
            squares = np.square(x - centre).sum(axis=0) + shift**2 * (self.rows * n / rows)
            variance = (self.rows * self.variance + squares) / rows
        if not np.isfinite(variance).all():
            raise ValueError("contexts are too large to standardise: their variance overflows")
        mean = self.mean + shift * (n / rows)
        deviation = np.sqrt(variance)
        # The second bound is what rounding alone can leave in a constant feature.
        varies = deviation > np.maximum(_LEAST_DEVIATION, rows * 2.0**-52 * np.abs(mean))
        return Moments(rows, mean, variance * varies, np.where(varies, deviation, 1.0))


_NO_ROWS = Moments()


class Scaler:
    """The arms' moments by code, in the model's order.

    Their means and scales are stacked for the first prediction after the arms change.
    """

    def __init__(self, codes: list[int], dim: int) -> None:
        self.moments = dict.fromkeys(codes, _NO_ROWS)
        self._means, self._scales = np.zeros((0, dim)), np.ones((0, dim))
        self._positions: dict[int, int] | None = None  # each code's row; None until restacked

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Stack anew, since `commit` writes to the stacks, and joblib may load them read-only."""
        vars(self).update(state, _positions=None)

    def add(self, code: int) -> None:
        self._positions = None
        self.moments[code] = _NO_ROWS

    def remove(self, code: int) -> None:
        self._positions = None
        del self.moments[code]

    def training_rows(self, codes: list[int], x: Floats) -> tuple[Floats, dict[int, Moments]]:
        """Return the rows, each standardised by its arm's new moments, and those moments."""
        groups: dict[int, list[int]] = {}
        for i, code in enumerate(codes):
            groups.setdefault(code, []).append(i)
        scaled, changed = np.empty(x.shape), {}
        for code, picks in groups.items():
            own = x[picks]
            changed[code] = moments = self.moments[code].including(own)
            scaled[picks] = (own - moments.mean) / moments.scale
        return scaled, changed

    def commit(self, changed: dict[int, Moments]) -> None:
        """Keep new moments, once the model has learned their rows."""
        self.moments.update(changed)
        if self._positions is not None:
            for code, moments in changed.items():
                i = self._positions[code]
                self._means[i], self._scales[i] = moments.mean, moments.scale

    def _stack(self) -> None:
        means, scales = np.empty((2, len(self.moments), self._means.shape[1]))
        for i, moments in enumerate(self.moments.values()):
            means[i], scales[i] = moments.mean, moments.scale
        self._means, self._scales = means, scales
        self._positions = {code: i for i, code in enumerate(self.moments)}

    def blocks_by_arm(self, x: Floats) -> Iterator[Floats]:
        """Yield the contexts as each arm sees them, (m, K, d), a few rows at a time."""
        if self._positions is None:
            self._stack()
        step = max(1, _CHUNK // max(1, self._means.size))
        for start in range(0, max(1, len(x)), step):
            yield (x[start : start + step, None] - self._means) / self._scales
