"""From each row's weight and reward to a policy's value. docs/mathematics.md has the formulas."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .. import _core
from .._types import Floats

Interval = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    """A value, and what its interval needs.

    The interval imagines one more row, with an extreme reward, that the log may have missed.

    Attributes:
        value: The estimate.
        errors: Each row's part in the value's error, (n,). Their squares add up to its variance.
        rewards: What a row can earn, in multiples of `unit`.
        unseen: The imagined row's share of the weight.
        replaced: Bounds on the mean reward of the rows from which the imagined row takes its
            weight. By default both are the value.
        unit: The scale of `rewards`: 1, or for plain inverse propensity scoring the largest weight.
        stretch: A margin, added to the interval's low end if negative, and else to its high end.
    """

    value: float
    errors: Floats
    rewards: Floats
    unseen: float
    replaced: Interval | None = None
    unit: float = 1.0
    stretch: float = 0.0

    @property
    def variance(self) -> float:
        """The variance of the value."""
        return float(self.errors @ self.errors)

    def interval(self, level: float) -> Interval:
        """Return the confidence interval."""
        mean, variance = self.value / self.unit, self.variance / self.unit**2
        low, high = _core.interval(self.rewards, level, mean, variance, self.unseen, self.replaced)
        low, high = low * self.unit + min(0, self.stretch), high * self.unit + max(0, self.stretch)
        # Only plain inverse propensity scoring can pass 1 for rewards that lie in [0, 1].
        is_ips = self.unit != 1 or self.stretch != 0
        if is_ips and self.rewards.min() >= 0 and self.rewards.max() <= 1:
            return min(low, 1 - self.unseen), min(high, 1.0)
        return low, high


def mean_of_places(places: list[Estimate]) -> Estimate:
    """Return the mean reward of a place. The slate is the independent unit, so its errors add."""
    if len(places) == 1:
        return places[0]

    def mean(values: Iterable[float]) -> float:
        return float(np.mean(list(values)))

    lows, highs = zip(*(one.replaced or (one.value, one.value) for one in places), strict=True)
    return Estimate(
        mean(one.value for one in places),
        np.mean([one.errors for one in places], axis=0),
        np.concatenate([one.rewards for one in places]),
        mean(one.unseen for one in places),
        (mean(lows), mean(highs)) if any(one.replaced for one in places) else None,
        mean(one.unit for one in places),
        mean(one.stretch for one in places),
    )


def effective_rows(w: Floats) -> float:
    """Return (Σw)²/Σw²."""
    return float(w.sum() ** 2 / (w @ w)) if w.any() else 0.0


def plain_mean(y: Floats) -> Estimate:
    """Return the log's own mean reward."""
    return Estimate(float(y.mean()), (y - y.mean()) / len(y), y, 1 / (len(y) + 1))


def ips(w: Floats, y: Floats, unseen: float) -> Estimate:
    """Return the mean of w·y. A row adds 0, or at most its reward times the largest weight."""
    terms = plain_mean(w * y)
    # Weight that the log lacks counts as earning 0. Unless that is the least reward, as it is for
    # clicks, a small gap could flatter the policy, so the interval allows for the mean reward too.
    stretch = terms.value * max(0, 1 / float(w.mean()) - 1) if y.min() != 0 else 0.0
    rewards = np.append(y, 0)
    return Estimate(terms.value, terms.errors, rewards, terms.unseen, unit=unseen, stretch=stretch)


def snips(w: Floats, y: Floats, unseen: float) -> Estimate:
    """Return Σwy/Σw."""
    total = w.sum()
    shares = w / total
    value = float(shares @ y)
    return Estimate(value, shares * (y - value), y, unseen / (total + unseen))


def _weight_variation(w: Floats) -> float:
    """Return Σ(w − 1)², with a floor for weights that are nearly equal but not 1.

    Those come from rounded propensities. Without the floor they would seem to explain all the
    noise of the rewards.
    """
    excess = w - 1
    return float(max(excess @ excess, abs(excess.sum()) * max(1, w.mean()), 1))


def _calibration(w: Floats) -> Floats:
    """Return the factors g that are nearest to 1 with Σg·(w − 1) = 0, as honest weights promise."""
    return 1 - (w - 1) * float((w - 1).sum()) / _weight_variation(w)


def doubly_robust(
    w: Floats, y: Floats, unseen: float, missing: float, expected: Floats, predicted: Floats
) -> Estimate:
    """Return the mean of expected + w·(y − predicted), for Σₐπ(a|x)m(x, a) and m(x, action).

    m is first raised by the constant that gives the least variance. That is its mean error in the
    rows of large weight, where the logger seldom went and the model is at its worst.
    """
    n, excess = len(w), w - 1
    shift = float((excess * w) @ (y - predicted)) / _weight_variation(w)
    terms = expected + shift + w * (y - predicted - shift)
    errors = _calibration(w) * (terms - terms.mean()) / n

    # The imagined row takes its weight from the heavy rows. What is `missing` keeps its full share.
    share = unseen * _calibration(np.append(w, unseen))[-1] / (n + 1)
    share = np.clip(share, max(1 / (n + 1), missing / (n + missing)), 1)
    replaced = _heavy_reward(w, y, unseen, expected, shift)
    return Estimate(float(terms.mean()), errors, y, float(share), replaced)


def _heavy_reward(
    w: Floats, y: Floats, unseen: float, expected: Floats, shift: float
) -> Interval | None:
    """Return bounds on the mean reward of the weight above 1, or None if there is none."""
    # A heavy row is one with w > 1. Where the log has too few, their reward may be either extreme.
    heaviness = w * np.maximum(w - 1, 0)
    lacking = max(0, unseen * (unseen - 1) - heaviness.sum())
    total = heaviness.sum() + lacking
    if not total:
        return None
    ends = y.min(), y.max()
    means = [(heaviness @ y + lacking * end) / total for end in ends]

    # A few heavy rows may all miss the contexts in which the model is wrong, so its predictions
    # give bounds too, each weighted by its distance from the imagined reward. They are taken from
    # the rows with w < 1, which lie in the same contexts as the heavy ones, since E[w | x] = 1.
    lightness = np.maximum(1 - w, 0)
    for end in ends:
        weights = lightness * abs(expected - end)
        if weights.any():
            means.append(np.clip(np.average(expected, weights=weights) + shift, *ends))
    return float(min(means)), float(max(means))


def lift_interval(policy: Estimate, interval: Interval, logger: Estimate, level: float) -> Interval:
    """Return an interval for the lift, from the policy's `interval` and the logger's.

    The distances to the ends are added as correlated errors are (Zou and Donner's MOVER).
    """
    # The imagined row adds to the policy's variance, and nothing to the covariance.
    imagined = policy.unseen * policy.unit * np.ptp(policy.rewards)
    deviations = np.sqrt(policy.variance + imagined**2) * np.sqrt(logger.variance)
    correlation = policy.errors @ logger.errors / deviations if deviations else 0.0

    def combined(a: float, b: float) -> float:
        return float(np.sqrt(max(0, a * a + b * b - 2 * correlation * a * b)))

    (low, high), (logger_low, logger_high) = interval, logger.interval(level)
    value = min(max(policy.value, low), high)  # an estimate of a rate may lie above 1
    lift = value - logger.value
    return (
        lift - combined(value - low, logger_high - logger.value),
        lift + combined(high - value, logger.value - logger_low),
    )
