"""The betting test of a mean, on which every statistical claim about a log rests.

A gambler stakes a fixed share of their wealth on each row's gain. If no gain has a positive
expectation given the earlier rows, then the wealth Π(1 + stake·gain) has a mean of at most 1. By
Markov's inequality it exceeds 1/α with a chance of at most α. The gains may have any tails, number
and order. docs/mathematics.md lists the tests.
"""

import math

import numpy as np

from .._types import Floats

# Thresholds on the log of the wealth, ln(1/α). A call makes fewer than ten tests that can refuse.
PROOF = math.log(1e7)  # a test that passes this refuses the log
SUSPICION = math.log(10)  # a test that passes this only widens an interval

ROUNDING = 2e-3  # the error in a mean weight that rounded propensities explain, as 0.333 for ⅓

_STAKES = np.append(0.5 ** np.arange(24, 0, -1), [0.75, 0.95])  # in rising order


def has_positive_mean(gains: Floats, threshold: float) -> bool:
    """Whether gains of at least −1 are shown to have a positive mean, at α = exp(−threshold)."""
    needed = threshold + math.log(len(_STAKES))  # α is divided among the stakes
    # Since ln(1 + t) ≤ t, a stake cannot win unless stake·Σgain does.
    for stake in _STAKES[_STAKES * gains.sum() > needed]:
        log_wealth = np.log1p(stake * gains).sum()
        if log_wealth > needed:
            return True
        if log_wealth < 0:  # it is concave in the stake, so every larger stake loses too
            break
    return False


def exceeds_one(weights: Floats, log_candidates: float = 0) -> bool:
    """Whether weights are proved to average above 1.

    For a policy that was picked in hindsight from N candidates, `log_candidates` is ln N.
    """
    return has_positive_mean(weights / (1 + ROUNDING) - 1, PROOF + log_candidates)


def falls_short(weights: Floats, *, of: float, largest: float, threshold: float) -> bool:
    """Whether weights that cannot exceed `largest` are shown to average less than `of` < 1."""
    return has_positive_mean((of - weights) / (max(1, largest) - of), threshold)
