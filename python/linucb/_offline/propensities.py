"""Tests of a log's propensities that need no judged policy.

With true propensities, the weights of any policy have a mean of at most 1. So a policy that guesses
the logged actions better than that, even one found in hindsight, shows them to be false.
"""

import math

import numpy as np

from .._core import LogError
from .._types import Floats, Ints
from .blocks import LogArray
from .evidence import PROOF, ROUNDING, exceeds_one, has_positive_mean
from .log import Place
from .segments import Segments, own_stream, sampled_rows

FALSE_PROPENSITIES = "the propensities are not the logger's chances"
HOW_TO_LOG = "log what choose returns for the arm that was shown, unrounded, and keep every row"


def rarest_chance(propensities: Floats, arms: int) -> float:
    """Return the chance of the logger's rarest choice, which a short log may never show.

    Beside a favourite of propensity ½ < p < 1, some arm has at most (1 − p)/(K − 1).
    """
    favourite = propensities.max(where=propensities < 1, initial=0)
    implied = (1 - favourite) / max(1, arms - 1) if favourite > 0.5 else 1
    return float(min(propensities.min(), implied))


def require_true_propensities(place: Place, segments: Segments) -> None:
    """Raise a LogError if the logged actions are more predictable than their propensities say."""
    log, p = place.log, place.propensities
    n, k = log.shape
    # A capped weight still has a mean of at most 1. A padded place is no evidence, and gets a
    # weight of nearly 0, by which the tests can still divide.
    inverse = np.where(place.is_shown, 1 / np.maximum(p, 1 / (n * k)), 1e-9)
    actions = place.actions[segments.rows]
    is_uniform = abs(k * p - 1).max() <= ROUNDING
    stacks = [one for one in (log.contexts, log.shared) if one is not None and one.ndim == 3]
    if exceeds_one(inverse / k):
        sign = f"1/propensity averages {inverse.mean():.4g}, although there are only {k} arms"
    elif not place.lists_action_first and _follows_segments(segments, actions, inverse, k):
        sign = "some arms are far more common than they allow, in all contexts or in some"
    elif is_uniform and _follows_contexts(segments.features, actions, k):
        sign = "they are uniform, but the actions follow the contexts"
    elif any(_follows_features(stack, place.actions, inverse) for stack in stacks):
        sign = "the actions follow the arms' features more closely than they allow"
    else:
        return
    raise LogError(
        f"{FALSE_PROPENSITIES}: {sign}; {HOW_TO_LOG}. In a slate, each place has its own chance, "
        "which choose returns if it is given k."
    )


def _follows_segments(segments: Segments, actions: Ints, inverse: Floats, arms: int) -> bool:
    """Test the policy that plays each arm in the segment where that arm is most in excess.

    Where the segments of several arms overlap, the policy splits its chance evenly among them.
    """
    members, inverse = segments.members, inverse[segments.rows]
    is_first = np.diff(actions, prepend=-1) > 0  # the actions are sorted
    arm = np.cumsum(is_first) - 1  # of each row, counting only the arms that appear
    scores = _excess_scores(segments, inverse, starts=np.flatnonzero(is_first))

    # At most Nᵐ/m! policies use m of the N pairs of an arm and a segment, and Σ 1/m! = e. So the
    # union bound costs 1 + m·ln N, and an arm is worth playing only if it scores more than ln N.
    cost = math.log(arms * len(members))
    segment, is_played = scores.argmax(axis=0), scores.max(axis=0) > cost  # for each arm
    used, arms_in_each = np.unique(segment[is_played], return_counts=True)
    guesses = arms_in_each @ members[used]  # the number of arms that are played in each row
    is_right = is_played[arm] & members[segment[arm], np.arange(len(arm))]
    weights = (is_right * inverse)[guesses > 0] / guesses[guesses > 0]
    return exceeds_one(weights, 1 + cost * is_played.sum())


def _excess_scores(segments: Segments, inverse: Floats, starts: Ints) -> Floats:
    """Score each arm's excess in each segment, (segments, arms). Its rows begin at `starts`.

    An arm's 1/p should total the segment's size. The score is Poisson's log likelihood ratio for
    the total, as a count of rows that each have the arm's typical 1/p.
    """
    totals = np.add.reduceat(segments.members * inverse.astype(np.float32), starts, axis=1)
    typical = np.add.reduceat(inverse**2, starts) / np.add.reduceat(inverse, starts)
    sizes = segments.sizes[:, None]
    ratios = np.maximum(totals / np.maximum(sizes, 1), 1)
    scores: Floats = sizes / typical * (ratios * np.log(ratios) - ratios + 1)
    return scores


def _follows_contexts(features: Floats, actions: Ints, arms: int) -> bool:
    """Test a uniform log for a pattern that is spread thinly over many features.

    Half of the rows give each arm's centroid. In the other half, the logged arm's should fit no
    better than a random arm's. The halves are independent, since a uniform logger cannot learn.
    """
    if len(actions) < 2 * arms:
        return False
    rng = own_stream()
    is_fitted = rng.random(len(actions)) < 0.5
    random_arms = rng.integers(arms, size=len(actions))
    leads = np.zeros(len(actions))  # ⟨context, logged arm's centroid − random arm's⟩
    for feature in features:
        centroids = np.bincount(actions, feature * is_fitted, arms)
        leads += feature * (centroids[actions] - centroids[random_arms])
    return has_positive_mean(np.sign(leads[~is_fitted]), PROOF)


def _follows_features(stack: LogArray, actions: Ints, inverse: Floats) -> bool:
    """Test the best of 2d policies, which play the arms that are low, or high, in one feature."""
    rows = sampled_rows(len(actions), math.prod(stack.shape[1:]))
    x = stack[rows].astype(float)
    x -= x.mean(axis=1, keepdims=True)
    is_played = np.concatenate([x < 0, x > 0], axis=2)  # (rows, arms, policies)
    guesses, is_right = is_played.sum(axis=1), is_played[np.arange(len(x)), actions[rows]]
    weights = np.where(guesses, is_right * inverse[rows, None] / np.maximum(guesses, 1), 1)
    z_scores = (weights - 1).sum(axis=0) / np.sqrt(((weights - 1) ** 2).sum(axis=0) + 1)
    return exceeds_one(weights[:, z_scores.argmax()], math.log(len(z_scores)))
