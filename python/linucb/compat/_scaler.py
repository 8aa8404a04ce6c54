"""A running standardiser for each arm."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from linucb._types import Floats

_LEAST_DEVIATION = 1e-6  # at or below it a feature counts as constant
_CHUNK = 1 << 18  # standardised values held at once


class Moments(NamedTuple):
    """One arm's rows so far. The default leaves contexts as they are."""

    rows: int = 0
    mean: Floats | float = 0.0
    variance: Floats | float = 0.0
    scale: Floats | float = 1.0

    def including(self, x: Floats) -> "Moments":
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


class Scaler:
    """The arms' moments by code, with their means and scales stacked in the model's order."""

    def __init__(self, codes: list[int], dim: int, moments: dict[int, Moments]) -> None:
        self.moments: dict[int, Moments] = {}
        self._positions = {code: i for i, code in enumerate(codes)}
        self._means, self._scales = np.zeros((len(codes), dim)), np.ones((len(codes), dim))
        self.commit({code: moments.get(code, Moments()) for code in codes})

    def training_rows(self, codes: list[int], x: Floats) -> tuple[Floats, dict[int, Moments]]:
        """Return the rows, each standardised by its arm's new moments, and those to `commit`."""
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
        self.moments.update(changed)
        for code, moments in changed.items():
            i = self._positions[code]
            self._means[i], self._scales[i] = moments.mean, moments.scale

    def views(self, x: Floats) -> Iterator[Floats]:
        """Yield the contexts as each arm sees them, (m, K, d), a few rows at a time."""
        step = max(1, _CHUNK // max(1, self._means.size))
        for start in range(0, max(1, len(x)), step):
            yield (x[start : start + step, None] - self._means) / self._scales
