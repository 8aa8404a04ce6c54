"""The weights of the judged policy, and how much of its choices the log lacks."""

import math
from typing import NamedTuple

import numpy as np

from .. import _input
from .._core import LogError
from .._types import Floats
from .blocks import Rows
from .evidence import NEGLIGIBLE, PROOF, SUSPICION, Segments, exceeds_one, falls_short, is_positive
from .logs import Log
from .propensities import CURE, FALSE, rarest_chance, require_true_propensities
from .targets import Target

_GAP = "the policy wants actions that the logger could not take"
_GAP_CURE = "log with an epsilon, or judge a policy that lacks those actions"
_MAX_GAP = 0.1  # the share of the policy's choices that an interval may be widened for
_MAX_GAP_OF_MODEL = 0.01  # and the share for the direct method, which has no interval


class Choices:
    """A target that takes note of its probabilities. Each row must be asked for once.

    Attributes:
        logged: π(action | x) for each row.
        least: The least π(a | x).
        largest: The largest π(a | x).
        unlogged: Σπ(a | x) over the rows, for each arm that the log never shows.
        unlogged_rows: For each of those arms, the number of rows with π(a | x) > 0.
    """

    def __init__(self, target: Target, log: Log) -> None:
        self._target, self._actions = target, log.actions
        self._arms = np.flatnonzero(np.bincount(log.actions, minlength=log.shape[1]) == 0)
        self.logged, self.least, self.largest = np.empty(log.shape[0]), 1.0, 0.0
        self.unlogged, self.unlogged_rows = np.zeros((2, len(self._arms)))

    def __call__(self, rows: Rows) -> _input.Array:
        pi = self._target(rows)
        self.logged[rows] = pi[np.arange(len(pi)), self._actions[rows]]
        self.least = self.least and min(self.least, float(pi.min()))
        self.largest = max(self.largest, float(pi.max()))
        self.unlogged += pi[:, self._arms].sum(axis=0)
        self.unlogged_rows += (pi[:, self._arms] > 0).sum(axis=0)
        return pi


class Weights(NamedTuple):
    """What the estimators need of the policy and the propensities."""

    w: Floats  # π(action | x)/propensity
    unseen: float  # the weight of the intervals' imagined row
    missing: float  # the weight that the log shows signs of lacking, which is at most `unseen`


def require_overlap(choices: Choices) -> None:
    """Raise a LogError if no row shows what the policy would earn."""
    if not choices.logged.any():
        raise LogError(
            "no overlap: the policy would not have taken the logged action in any of the "
            f"{len(choices.logged):,} rows; log more rows, and explore more with an epsilon"
        )


def require_logged_arms(choices: Choices) -> None:
    """Raise a LogError if the policy wants arms that a log without propensities never shows."""
    share = choices.unlogged.sum() / len(choices.logged)
    _require_small_gap(share, _MAX_GAP_OF_MODEL, "are arms that the log never shows")


def weigh(choices: Choices, log: Log, *, has_interval: bool) -> Weights:
    """Return the weights, or raise a LogError if they refute the log."""
    p = log.propensities
    assert p is not None
    (n, k), w, segments = log.shape, choices.logged / p, Segments(log)
    require_true_propensities(log, p, segments)
    if exceeds_one(w):
        raise LogError(
            f"the weights average {w.mean():.4g}, not 1: {FALSE}, or the policy has learned from "
            f"these rows; {CURE}"
        )

    # An arm that had a chance c in r rows stays out of the log with a chance of at most exp(−c·r).
    rarest, limit = rarest_chance(p, k), _MAX_GAP if has_interval else _MAX_GAP_OF_MODEL
    log_odds = rarest * choices.unlogged_rows - math.log(k)
    unlogged = choices.unlogged[log_odds > PROOF].sum() / n
    certain = np.where(p == 1, np.maximum(1 - choices.logged, 0), 0)
    _require_small_gap(unlogged, limit, "are arms that the log never shows")
    if is_positive(certain / limit - 1, PROOF):
        _require_small_gap(certain.mean(), limit, "differ from an action of propensity 1")

    # A uniform or an ε-greedy logger has two propensities at most. More may be Thompson sampling's
    # shares of its draws, which leave small gaps: an arm that won no draw had no chance.
    slack = limit if ((p.min() < p) & (p < p.max())).any() else NEGLIGIBLE
    if falls_short(w, 1 - slack - max(unlogged, certain.mean()), choices.largest / rarest, PROOF):
        raise LogError(
            f"the weights average {w.mean():.4g}, not 1: either {_GAP}, so {_GAP_CURE}; or "
            f"{FALSE}, so {CURE}"
        )

    most = choices.largest / p.min()
    missing = max(
        choices.unlogged[log_odds > 2 * SUSPICION].sum(),
        _beyond_the_weights_seen(choices.logged, p, w.max()),
        _shortfall(w, most, segments),
        choices.least and choices.least * _arms_without_a_chance(p, k),
    )

    # IPS would turn an excess into a lift, and for nearly equal weights even a rounding error.
    is_rounded = 6 * w.std() / math.sqrt(n) < abs(w.mean() - 1) <= NEGLIGIBLE
    if is_rounded or is_positive(w - 1, SUSPICION):
        w /= w.mean()
    return Weights(w, float(max(1, w.max(), min(n - w.sum(), most), missing)), float(missing))


def _require_small_gap(share: float, limit: float, sign: str) -> None:
    if share > limit:
        raise LogError(f"{_GAP}: {share:.0%} of its choices {sign}; {_GAP_CURE}")


def _beyond_the_weights_seen(chances: Floats, p: Floats, heaviest: float) -> float:
    """Return the weight of a row that the propensities imply, and that outweighs every row seen.

    In each row, some other arm has a weight of at least (1 − π)/(1 − p), which is infinite for
    p = 1. Such rows cannot hide more weight than the policy gives to their other arms.
    """
    is_beyond = 1 - chances > (1 + NEGLIGIBLE) * heaviest * (1 - p)
    others, room = 1 - chances[is_beyond], 1 - p[is_beyond]
    return float((others / np.maximum(room, others / others.sum())).max(initial=0))


def _arms_without_a_chance(p: Floats, arms: int) -> float:
    """Count the arms that had no chance, over the rows. A row has E[1/p] arms that had one."""
    is_suspect = falls_short(1 / (arms * p), 1 - NEGLIGIBLE, 1 / (arms * p.min()), SUSPICION)
    return float((arms - 1 / p).sum()) if is_suspect else 0.0


def _shortfall(w: Floats, most: float, segments: Segments) -> float:
    """Return what the weights lack of a mean of 1, in the log or a segment, if that is suspect."""
    mean, members, sampled = 1 - NEGLIGIBLE, segments.members, w[segments.rows]
    lacks = members @ (1 - np.minimum(sampled, len(w))).astype(np.float32)
    worst = (lacks / np.sqrt(segments.sizes + 1)).argmax()
    lack = 0.0
    if falls_short(sampled[members[worst]], mean, most, SUSPICION + math.log(len(lacks))):
        lack = lacks[worst] * len(w) / len(sampled)
    return float(max(lack, len(w) - w.sum()) if falls_short(w, mean, most, SUSPICION) else lack)
