"""The one test by which a log is refused, and the segments of a log in which it is tried."""

import math

import numpy as np

from .._types import Floats, Ints
from .logs import Log

# Log odds against an honest log. A call makes fewer than ten tests for a proof.
PROOF = math.log(1e7)
SUSPICION = math.log(10)  # which only widens an interval
NEGLIGIBLE = 2e-3  # in a mean weight, as from 0.333 for a third

_STAKES = np.append(0.5 ** np.arange(24, 0, -1), [0.75, 0.95])
_SAMPLE = 2**19  # values of a log's features that are searched for a pattern


def is_positive(gains: Floats, log_odds: float) -> bool:
    """Whether gains of at least −1 are shown to have an expectation above 0.

    If no gain has one, given the rows logged before it, then Π(1 + stake·gain) has a mean of at
    most 1. By Markov's inequality the answer is then true with a chance of at most exp(−log_odds),
    whatever the gains' tails, number and order.
    """
    needed = log_odds + math.log(len(_STAKES))
    for stake in _STAKES[_STAKES * gains.sum() > needed]:
        # The log of the product is concave in the stake, so once below 0 it stays there.
        if not 0 <= (log_wealth := np.log1p(stake * gains).sum()) <= needed:
            return bool(log_wealth > needed)
    return False


def exceeds_one(weights: Floats, log_candidates: float = 0) -> bool:
    """Whether weights are proved to average above 1, although picked from so many candidates."""
    return is_positive(weights / (1 + NEGLIGIBLE) - 1, PROOF + log_candidates)


def falls_short(weights: Floats, mean: float, most: float, log_odds: float) -> bool:
    """Whether weights of at most `most` are shown to average less than `mean`, which is below 1."""
    return is_positive((mean - weights) / (max(1, most) - mean), log_odds)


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
        rows: The rows that were looked at, in the order of their actions.
        features: Their standardised contexts, as columns. A stack of arms has no features here.
        members: Booleans, with a row for each segment and a column for each of `rows`.
        sizes: The number of members of each segment.
    """

    def __init__(self, log: Log) -> None:
        dim = 0 if log.contexts is None or log.is_stacked else log.contexts.shape[1]
        rows = sampled_rows(log.shape[0], dim)
        self.rows = rows[np.argsort(log.actions[rows])]
        x = np.empty((dim, len(rows)))
        if dim:
            x[:] = log.contexts[self.rows].T
        x -= x.mean(axis=1, keepdims=True)
        x /= abs(x).mean(axis=1, keepdims=True) + np.finfo(float).tiny
        self.features = x
        self.members = np.vstack([np.ones(len(rows), bool), x < -1.5, x < 0, x > 0, x > 1.5])
        self.sizes = np.array([np.count_nonzero(segment) for segment in self.members])
