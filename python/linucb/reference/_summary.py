"""Where the features and the reward lie, and how widely they vary."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._types import Floats


@dataclass(frozen=True, eq=False)
class Summary:
    """Of the rows with a weight above 0. Each array has the features, and then the reward."""

    low: Floats
    high: Floats
    sums: Floats  # three rows: Σcv, Σc|v|, and Σc where v is not 0
    rows: int = 0
    count: float = 0  # what forgetting has left of the rows
    weight: float = 0
    mean_reward: float = 0
    squares: float = 0  # Σc(y − mean_reward)²

    @staticmethod
    def of_none(dim: int) -> Summary:
        """Return the summary of no rows."""
        return Summary(np.full(dim + 1, np.inf), np.full(dim + 1, -np.inf), np.zeros((3, dim + 1)))

    @staticmethod
    def of_row(x: Floats, reward: float, weight: float) -> Summary:
        """Return the summary of one row."""
        if weight == 0:
            return Summary.of_none(len(x))
        v = np.append(x, reward)
        return Summary(v, v, weight * np.array([v, abs(v), v != 0]), 1, 1, weight, reward)

    def __add__(self, other: Summary) -> Summary:
        weight, step = self.weight + other.weight, other.mean_reward - self.mean_reward
        share = other.weight / weight if weight else 0
        return Summary(
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.sums + other.sums,
            self.rows + other.rows,
            self.count + other.count,
            weight,
            self.mean_reward + share * step,
            self.squares + other.squares + self.weight * share * step**2,
        )

    def scaled(self, keep: float) -> Summary:
        """Return what forgetting leaves. The ranges stay, unless nothing is kept."""
        if keep == 0:
            return Summary.of_none(len(self.low) - 1)
        keep *= keep * self.weight >= 1e-200  # so that nothing becomes a denormal
        left = keep * self.count, keep * self.weight, self.mean_reward, keep * self.squares
        return Summary(self.low, self.high, keep * self.sums, self.rows, *left)

    @property
    def mean_weight(self) -> float:
        """The weight of an average row."""
        return self.weight / self.count if self.weight else 1.0

    def columns(self) -> Any:
        """Return each one's lowest, highest and mean value, and its mean size where it is not 0."""
        if not self.weight:
            return np.zeros((4, len(self.low)))
        total, size, nonzero = self.sums
        mean = np.clip(total / self.weight, self.low, self.high)
        return np.array([self.low, self.high, mean, size / np.where(nonzero > 0, nonzero, 1)])
