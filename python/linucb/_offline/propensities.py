"""Tests of a log's propensities that need no judged policy.

With true propensities, the weights of any policy have a mean of at most 1. So a policy that guesses
the logged actions better than that, even one found in hindsight, shows them to be false.
"""

import math

import numpy as np

from .._core import LogError
from .._types import Floats, Ints
from .blocks import LogArray
from .evidence import (
    NEGLIGIBLE,
    PROOF,
    Segments,
    exceeds_one,
    is_positive,
    own_stream,
    sampled_rows,
)
from .logs import Log

FALSE = "the propensities are not the logger's chances"
CURE = "log what choose returns for the arm that was shown, unrounded, and keep every row"


def rarest_chance(propensities: Floats, arms: int) -> float:
    """Return the chance of the logger's rarest choice, which a short log may never show.

    Beside a favourite of propensity p < 1, some arm has at most (1 − p)/(K − 1).
    """
    most = propensities.max(where=propensities < 1, initial=0)
    return float(min(propensities.min(), (1 - most) / max(1, arms - 1) if most > 0.5 else 1))


def require_true_propensities(log: Log, propensities: Floats, segments: Segments) -> None:
    """Raise a LogError if the logged actions are more predictable than their propensities say."""
    n, k = log.shape
    inverse = 1 / np.maximum(propensities, 1 / (n * k))  # a smaller weight is as valid a test
    actions, is_uniform = log.actions[segments.rows], abs(k * propensities - 1).max() <= NEGLIGIBLE
    stacks = [one for one in (log.contexts, log.shared) if one is not None and one.ndim == 3]
    if exceeds_one(inverse / k):
        sign = f"1/propensity averages {inverse.mean():.4g}, although there are only {k} arms"
    elif _follows_segments(segments, actions, inverse[segments.rows], k):
        sign = "some arms are far more common than they allow, in all contexts or in some"
    elif is_uniform and _follows_contexts(segments.features, actions, k):
        sign = "they are uniform, but the actions follow the contexts"
    elif any(_follows_features(stack, log.actions, inverse) for stack in stacks):
        sign = "the actions follow the arms' features more closely than they allow"
    else:
        return
    raise LogError(f"{FALSE}: {sign}; {CURE}. In a slate, each place has its own chance.")


def _follows_segments(segments: Segments, actions: Ints, inverse: Floats, arms: int) -> bool:
    """Test the policy that plays each arm in the segment where it is most in excess, if any."""
    members, is_first = segments.members, np.diff(actions, prepend=-1) > 0
    starts, arm = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    totals = np.add.reduceat(members * inverse.astype(np.float32), starts, axis=1)
    # An arm's weights should total a segment's size. As a count of rows of the arm's typical
    # weight, an excess has Poisson's log likelihood ratio.
    typical = np.add.reduceat(inverse**2, starts) / np.add.reduceat(inverse, starts)
    sizes = segments.sizes[:, None]
    ratios = np.maximum(totals / np.maximum(sizes, 1), 1)
    evidence = sizes / typical * (ratios * np.log(ratios) - ratios + 1)

    # Each arm that takes part pays for the choice of an arm and a segment.
    price = math.log(arms * len(members))
    best, takes_part = evidence.argmax(axis=0), evidence.max(axis=0) > price
    used, counts = np.unique(best[takes_part], return_counts=True)
    rivals = counts @ members[used]
    is_guessed = takes_part[arm] & members[best[arm], np.arange(len(arm))]
    weights = (is_guessed * inverse)[rivals > 0] / rivals[rivals > 0]
    return exceeds_one(weights, 1 + price * takes_part.sum())


def _follows_contexts(features: Floats, actions: Ints, arms: int) -> bool:
    """Test a uniform log for a pattern that is spread thinly over many features.

    Half of the rows give each arm's typical context. In the other half, the logged arm's should fit
    no better than a random arm's. The halves are independent, since a uniform logger cannot learn.
    """
    if len(actions) < 2 * arms:
        return False
    rng = own_stream()
    is_seen, others = rng.random(len(actions)) < 0.5, rng.integers(arms, size=len(actions))
    leads = np.zeros(len(actions))
    for feature in features:
        typical = np.bincount(actions, feature * is_seen, arms)
        leads += feature * (typical[actions] - typical[others])
    return is_positive(np.sign(leads[~is_seen]), PROOF)


def _follows_features(stack: LogArray, actions: Ints, inverse: Floats) -> bool:
    """Test the best of the policies that play any arm with a high, or a low, value of a feature."""
    rows = sampled_rows(len(actions), math.prod(stack.shape[1:]))
    x = stack[rows].astype(float)
    x -= x.mean(axis=1, keepdims=True)
    guessed = np.concatenate([x < 0, x > 0], axis=2)
    rivals, is_guessed = guessed.sum(axis=1), guessed[np.arange(len(x)), actions[rows]]
    weights = np.where(rivals, is_guessed * inverse[rows, None] / np.maximum(rivals, 1), 1)
    excess = (weights - 1).sum(axis=0) / np.sqrt(((weights - 1) ** 2).sum(axis=0) + 1)
    return exceeds_one(weights[:, excess.argmax()], math.log(len(excess)))
