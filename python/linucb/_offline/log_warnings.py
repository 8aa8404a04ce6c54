"""Signs that a log cannot support an answer. At most one honest log in 1,000 shows each."""

import numpy as np

from .. import _core, _input
from .._types import Floats, Ints
from .logs import Log

_MIN_ROWS = 20
_LEVEL = 0.9995  # of the tests on a mean
_ROUNDING = 1.01  # by which a propensity may have been rounded up
_NEGLIGIBLE = 2e-3  # in the mean weight, as from 0.333 for a third
_WRONG = "the propensities are not the logger's chances, or were rounded"
_CANNOT_TAKE = "the policy wants actions that the logger could not take"


class LogWarning(UserWarning):
    """A log cannot support the answer that `evaluate` or `replay` gave."""


def _warn(message: str) -> None:
    _input.warn(message, LogWarning)


def _could_average(expected: float, mean: float, variance: float, n: int) -> bool:
    """Whether n values in [0, 1], with this mean and variance, could have that expectation."""
    low, high = _core.interval(np.array([0.0, 1.0]), _LEVEL, mean, variance / n, 1 / (n + 1), None)
    return bool(low <= expected <= high)


def check_rows(count: float, kind: str) -> None:
    """Warn if an estimate rests on too few rows of this kind."""
    if count < _MIN_ROWS:
        _warn(
            f"too few effective rows: the answer rests on {count:.3g} {kind}, and needs at least "
            f"{_MIN_ROWS}; log more rows, or explore more"
        )


def check_weights(weights: Floats, least: float) -> bool:
    """Return whether weights of at most 1/least could average 1, as they must, and else warn."""
    n, scaled, mean = len(weights), weights * least, weights.mean()
    if abs(mean - 1) <= _NEGLIGIBLE or _could_average(least, scaled.mean(), scaled.var(), n):
        return True
    cause = f"{_CANNOT_TAKE}, or the propensities are wrong or rounded" if mean < 1 else _WRONG
    _warn(f"the weights average {mean:.4g}, not 1: {cause}")
    return False


def check_unlogged(share: float, allowed: float) -> None:
    """Warn if too large a share of a policy's choices is of arms that are nowhere in the log."""
    if share > allowed:
        _warn(f"{_CANNOT_TAKE}: {share:.0%} of its choices are arms that the log never shows")


def _could_be_uniform(actions: Ints, arms: int) -> bool:
    """Whether the actions pass Pearson's test: P(χ² > ν + 2√(νx) + 2x) ≤ e⁻ˣ, at x = 10."""
    expected, freedom = len(actions) / arms, arms - 1
    statistic = (np.bincount(actions) ** 2.0).sum() / expected - len(actions)
    return bool(expected < 1 or statistic <= freedom + 2 * np.sqrt(10 * freedom) + 20)


def check_replay(log: Log, arms: int, kept: int) -> None:
    """Warn of what biases a replay that kept so many rows.

    Whatever the policy picks, a row of an honest log is kept with the chance of the rarest choice.
    """
    n, least = len(log.actions), 1 / arms if log.propensities is None else log.min_propensity
    fits = _could_average(least, kept / n, kept / n * (1 - kept / n), n)
    counts = f"{kept:,} rows were kept, where {n * least:,.0f} were to be expected"
    if log.propensities is None:
        if not (fits and _could_be_uniform(log.actions, arms)):
            sign = "some arms are far more common than others" if fits else counts
            _warn(f"the log is not uniform, but has no propensities: {sign}; pass the propensities")
    elif least * arms > _ROUNDING:
        _warn(
            f"min_propensity is {least:.4g}, above 1/K = {1 / arms:.4g}, so it cannot be the "
            f"chance of the rarest of the {arms} arms: the logger could not take some actions, "
            "the propensities were rounded up, or min_propensity must be lower"
        )
    if log.propensities is not None and not fits:
        cause = f"{_CANNOT_TAKE}, or min_propensity is too high"
        _warn(
            f"the weights average {kept / (n * least):.4g}, not 1, since {counts}: "
            + (cause if kept < n * least else _WRONG)
        )
    check_rows(kept, "kept rows")
