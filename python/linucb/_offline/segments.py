"""The parts of a log in which its tests look for a pattern."""

from __future__ import annotations  # or else importing linucb would load numpy.random

import numpy as np

from .._types import Ints
from .log import Place

_SAMPLE = 2**19  # values of a log's features that are searched
_FAR = 1.5  # mean absolute deviations, beyond which a feature is very low or very high


def own_stream() -> np.random.Generator:
    """Return fixed random numbers, other than those from which a log may have been simulated."""
    return np.random.default_rng(np.random.SeedSequence(0, spawn_key=(2**31,)))


def sampled_rows(n: int, width: int) -> Ints:
    """Return all n rows of `width` values each, or as many as are worth searching, at random."""
    size = 100 + _SAMPLE // max(1, width)
    return np.arange(n) if n <= size else own_stream().choice(n, size, replace=False)


class Segments:
    """Sets of a log's rows: all, and those in which a feature is very low, low, high or very high.

    Attributes:
        rows: The m rows that were sampled, sorted by action.
        features: Their standardised contexts, (d, m). For a stack of arms d is 0.
        members: Whether each segment has each row, (1 + 4d, m).
        sizes: The number of rows in each segment.
    """

    def __init__(self, place: Place) -> None:
        log = place.log
        dim = 0 if log.is_stacked else log.contexts.shape[1]
        rows = sampled_rows(log.shape[0], dim)
        self.rows = rows[np.argsort(place.actions[rows])]
        x = np.empty((dim, len(rows)))
        if dim:
            x[:] = log.contexts[self.rows].T
        x -= x.mean(axis=1, keepdims=True)
        x /= abs(x).mean(axis=1, keepdims=True) + np.finfo(float).tiny
        self.features = x
        self.members = np.vstack([np.ones(len(rows), bool), x < -_FAR, x < 0, x > 0, x > _FAR])
        self.sizes = np.array([np.count_nonzero(segment) for segment in self.members])
