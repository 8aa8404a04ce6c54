"""The weights of the judged policy, and its gap: the share of its choices that the log lacks."""

import math
from typing import NamedTuple

import numpy as np

from .._core import LogError
from .._types import Floats
from .evidence import PROOF, ROUNDING, SUSPICION, exceeds_one, falls_short, has_positive_mean
from .propensities import FALSE_PROPENSITIES, HOW_TO_LOG, rarest_chance, require_true_propensities
from .segments import Segments
from .targets import Choices

_GAP = "the policy wants actions that the logger could not take"
_GAP_CURE = "log with an epsilon, or rule those actions out with available or among"
_MAX_GAP = 0.1  # the largest gap that widens an interval, and is not refused
_MAX_GAP_OF_MODEL = 0.01  # the largest gap that the direct method, with no interval, accepts
_SLATE_ERRORS, _PLACE_ERRORS = 2, 3  # standard errors by which weights must fall short to count


class Weights(NamedTuple):
    """What the estimators need of the policy and the propensities."""

    w: Floats  # π(action | x)/propensity
    unseen: float  # the weight of the intervals' imagined row
    missing: float  # the weight that the log shows signs of lacking, which is at most `unseen`


def require_overlap(choices: Choices) -> None:
    """Raise a LogError if no row shows what the policy would earn."""
    if not choices.logged.any():
        action = (
            f"action of place {choices.place.number}" if choices.place.log.has_slates else "action"
        )
        raise LogError(
            f"no overlap: the policy would not have taken the logged {action} in any of the "
            f"{len(choices.logged):,} rows; log more rows, and explore more with an epsilon"
        )


def require_logged_arms(choices: Choices) -> None:
    """Raise a LogError if the policy wants arms that a log without propensities never shows."""
    share = choices.unlogged.sum() / len(choices.logged)
    _require_at_most(share, _MAX_GAP_OF_MODEL, "are arms that the log never shows")


def weigh(choices: Choices, *, has_interval: bool) -> Weights:
    """Return one place's weights, or raise a LogError if they refute the log."""
    place, segments = choices.place, Segments(choices.place)
    require_true_propensities(place, segments)
    p = np.where(choices.is_filled, place.propensities, 1)
    (n, k), w = place.log.shape, choices.logged / p
    if exceeds_one(w):
        raise LogError(
            f"the weights average {w.mean():.4g}, not 1: {FALSE_PROPENSITIES}, or the policy has "
            f"learned from these rows; {HOW_TO_LOG}"
        )
    rarest = rarest_chance(p, k)
    _require_small_gap(choices, w, p, k, rarest, _MAX_GAP if has_interval else _MAX_GAP_OF_MODEL)

    largest = choices.largest / p.min()  # the largest weight that the propensities allow
    missing = max(
        _on_unlogged_arms(choices, k, rarest, 2 * SUSPICION),
        _on_arms_not_offered(choices, w, p),
        _on_an_unseen_heavy_row(choices.logged, p, w.max()),
        _shortfall(w, largest, segments),
    )

    # IPS would report weights that average above 1 as a lift. Where the weights are nearly equal,
    # even rounded propensities would give one.
    is_rounded = 6 * w.std() / math.sqrt(n) < abs(w.mean() - 1) <= ROUNDING
    if is_rounded or has_positive_mean(w - 1, SUSPICION):
        w /= w.mean()
    unseen = max(1, w.max(), min(n - w.sum(), largest), missing)
    return Weights(w, float(unseen), float(missing))


def in_one_slate(places: list[Weights]) -> list[Weights]:
    """Return the places' weights, with their imagined rows scaled down to one imagined slate.

    Rare heavy rows of different places seldom meet in a slate. So the imagined one weighs as much
    as the heaviest slate in the log, or as all the weight that the places are shown to lack.
    """
    if len(places) == 1:
        return places
    totals = np.sum([place.w for place in places], axis=0)
    lacks = [max(place.missing, _clear_lack(place.w, 1, _PLACE_ERRORS)) for place in places]
    weight = max(totals.max(), sum(lacks), _clear_lack(totals, len(places), _SLATE_ERRORS))
    ratio = min(1, weight / sum(place.unseen for place in places))
    return [
        place._replace(unseen=max(1.0, ratio * place.unseen, min(lack, place.unseen)))
        for place, lack in zip(places, lacks, strict=True)
    ]


def _clear_lack(w: Floats, mean: float, errors: float) -> float:
    """Return n·mean − Σw if that is more than so many standard errors of Σw, and else 0."""
    lack = float(len(w) * mean - w.sum())
    return lack if lack > errors * math.sqrt(len(w)) * w.std() else 0.0


def _require_small_gap(
    choices: Choices, w: Floats, p: Floats, arms: int, rarest: float, limit: float
) -> None:
    """Raise a LogError if a gap of known cause exceeds `limit`, or the weights prove another."""
    unlogged = _on_unlogged_arms(choices, arms, rarest, PROOF) / len(w)
    _require_at_most(unlogged, limit, "are arms that the log never shows")
    overruled = np.where(p == 1, np.maximum(1 - choices.logged, 0), 0)
    if has_positive_mean(overruled / limit - 1, PROOF):
        _require_at_most(overruled.mean(), limit, "differ from an action of propensity 1")

    # A uniform or an ε-greedy logger has two propensities at most. More may be Thompson sampling's
    # shares of its draws, which leave small gaps: an arm that won no draw had no chance.
    has_many_values = ((p.min() < p) & (p < p.max())).any()
    allowed = max(unlogged, overruled.mean()) + (limit if has_many_values else ROUNDING)
    if falls_short(w, of=1 - allowed, largest=choices.largest / rarest, threshold=PROOF):
        raise LogError(
            f"the weights average {w.mean():.4g}, not 1: either {_GAP}, so {_GAP_CURE}; or "
            f"{FALSE_PROPENSITIES}, so {HOW_TO_LOG}"
        )


def _require_at_most(gap: float, limit: float, sign: str) -> None:
    if gap > limit:
        raise LogError(f"{_GAP}: {gap:.0%} of its choices {sign}; {_GAP_CURE}")


# The weights of a log with no gap add up to about n. Each function below returns how much of that
# one sign shows to be missing.


def _on_unlogged_arms(choices: Choices, arms: int, rarest: float, threshold: float) -> float:
    """Return the policy's choices of arms that the log never shows, although it should have.

    An arm that had a chance c in r rows stays out of the log with a chance of at most exp(−c·r).
    """
    is_overdue = rarest * choices.unlogged_rows > threshold + math.log(arms)
    return float(choices.unlogged[is_overdue].sum())


def _on_arms_not_offered(choices: Choices, w: Floats, p: Floats) -> float:
    """Return the weight that is lost if the logger had fewer arms than the policy has.

    E[1/p] is the number of arms that had a chance in a row. Once that shows a gap, whatever the
    weights lack is put down to it. Each absent arm costs at least the policy's least chance.
    """
    n, arms = len(w), np.where(choices.is_filled, choices.place.log.offers.counts[0], 1).mean()
    uniform = 1 / (arms * p)  # the weights of a policy that spreads evenly
    if not falls_short(uniform, of=1 - ROUNDING, largest=uniform.max(), threshold=SUSPICION):
        return 0.0
    return float(max(n - w.sum(), choices.least * (arms - 1 / p).sum()))


def _on_an_unseen_heavy_row(chances: Floats, p: Floats, heaviest: float) -> float:
    """Return the weight of a row that the propensities imply, and that outweighs every row seen.

    In each row, some other arm has a weight of at least (1 − π)/(1 − p), which is infinite for
    p = 1. Such rows cannot hide more weight than the policy gives to their other arms.
    """
    is_heavier = 1 - chances > (1 + ROUNDING) * heaviest * (1 - p)
    policy_rest, logger_rest = 1 - chances[is_heavier], 1 - p[is_heavier]
    with np.errstate(divide="ignore"):
        return float(min((policy_rest / logger_rest).max(initial=0), policy_rest.sum()))


def _shortfall(w: Floats, largest: float, segments: Segments) -> float:
    """Return what the weights lack of a mean of 1, in the log or a segment, if that is suspect."""
    n, sampled, lack = len(w), w[segments.rows], 0.0
    lacks = segments.members @ (1 - np.minimum(sampled, n)).astype(np.float32)
    worst = (lacks / np.sqrt(segments.sizes + 1)).argmax()
    in_worst, threshold = sampled[segments.members[worst]], SUSPICION + math.log(len(lacks))
    if falls_short(in_worst, of=1 - ROUNDING, largest=largest, threshold=threshold):
        lack = lacks[worst] * n / len(sampled)
    if falls_short(w, of=1 - ROUNDING, largest=largest, threshold=SUSPICION):
        lack = max(lack, n - w.sum())
    return float(lack)
