"""Where the features and the reward lie, and how widely they vary."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._types import Floats


@dataclass(frozen=True, eq=False)
class Summary:
    """Statistics of the rows with a weight c > 0, for each feature v and then for the reward."""

    low: Floats
    high: Floats
    mean: Floats
    sums: Floats  # three rows: Σc(v − mean)², Σc|v|, and Σc where v is not 0
    extremes: Floats  # the weights of the rows with the lowest reward, and with the highest
    rows: int = 0
    count: float = 0  # the number of rows, scaled by each forgetting
    weight: float = 0  # Σc

    @staticmethod
    def of_none(dim: int) -> Summary:
        """Return the summary of no rows."""
        zeros = np.zeros(dim + 1)
        return Summary(zeros + np.inf, zeros - np.inf, zeros, np.zeros((3, dim + 1)), np.zeros(2))

    @staticmethod
    def of_row(x: Floats, reward: float, weight: float) -> Summary:
        """Return the summary of one row."""
        if weight == 0:
            return Summary.of_none(len(x))
        v = np.append(x, reward)
        sums = weight * np.array([0 * v, abs(v), v != 0])
        return Summary(v, v, v, sums, np.full(2, weight), 1, 1, weight)

    def __add__(self, other: Summary) -> Summary:
        weight, step = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight if weight else 0
        sums = self.sums + other.sums
        sums[0] += self.weight * share * step**2
        ranges = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        rows, count = self.rows + other.rows, self.count + other.count
        ends = np.array(ranges)[:, -1]  # the lowest and the highest reward of all
        own, theirs = (
            part.extremes * (ends == [part.low[-1], part.high[-1]]) for part in (self, other)
        )
        return Summary(*ranges, self.mean + share * step, sums, own + theirs, rows, count, weight)

    def scaled(self, keep: float) -> Summary:
        """Return what forgetting leaves. The ranges stay, unless nothing is kept."""
        if keep == 0:
            return Summary.of_none(len(self.low) - 1)
        keep *= keep * self.weight >= 1e-200  # so that nothing becomes a denormal
        return replace(
            self,
            sums=keep * self.sums,
            extremes=keep * self.extremes,
            count=keep * self.count,
            weight=keep * self.weight,
        )

    @property
    def mean_weight(self) -> float:
        """The weight of an average row."""
        return self.weight / self.count if self.weight else 1.0

    @property
    def mean_reward(self) -> float:
        """The weighted mean of the rewards."""
        return float(self.mean[-1])

    def squares_about(self, level: float) -> float:
        """Return Σc(y − level)²."""
        return float(self.sums[0, -1] + self.weight * (self.mean_reward - level) ** 2)

    def beside_usual_reward(self) -> tuple[float, float]:
        """If most rows have one extreme reward, return the rest's Σc and Σc|y − that reward|."""
        for weight, reward in zip(self.extremes, (self.low[-1], self.high[-1]), strict=True):
            if weight > 0.6 * self.weight:
                return max(0, self.weight - weight), self.weight * abs(self.mean_reward - reward)
        return 0, 0

    def columns(self) -> Any:
        """Return five rows: each value's lowest, highest, mean, magnitude and deviation.

        The magnitude is Σc|v|/w and the deviation is √(Σc(v − mean)²/w), where w is the weight of
        the rows in which v is not 0.
        """
        squares, sizes, nonzero = self.sums
        share = 1 / np.where(nonzero > 0, nonzero, 1)
        each = [self.low, self.high, self.mean, sizes * share, np.sqrt(squares * share)]
        return np.where(nonzero > 0, each, 0)
