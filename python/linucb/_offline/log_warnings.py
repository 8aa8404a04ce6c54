"""The warning for an answer that is right but says little."""

import warnings

import numpy as np

from .._types import Floats
from .estimators import Estimate, Interval

_MIN_ROWS = 20


class LogWarning(UserWarning):
    """The answer of `evaluate` or `replay` is right, but says little.

    It rests on fewer than 20 effective rows, or its interval is wider than that of 20 rows of the
    policy's own would be. Pass the logger's filters, log more rows, or explore more.
    """


def warn_if_vague(
    rows: float,
    value: float,
    interval: Interval | None,
    rewards: Floats,
    level: float = 0.95,
    places: int = 1,
) -> None:
    """Warn of too few effective rows, or of an interval that so few would have matched.

    `value` and `interval` are of one place's mean reward, in slates of this many `places`.
    """
    if rows < _MIN_ROWS:
        fault = f"too few effective rows: the answer rests on {rows:.3g}, and needs {_MIN_ROWS}"
    elif interval and np.ptp(interval) > np.ptp(_of_few_rows(value, rewards).interval(level)):
        low, high = (places * end for end in interval)
        fault = (
            f"the interval, {low:.3g} to {high:.3g}, says less than {_MIN_ROWS} "
            "rows would: the logger seldom or never took some of the policy's actions"
        )
    else:
        return
    cure = "pass the logger's filters if it had any, or else log more rows or explore more"
    warnings.warn(f"{fault}; {cure}", LogWarning, stacklevel=3)


def _of_few_rows(value: float, rewards: Floats) -> Estimate:
    """Return this mean of _MIN_ROWS rows, with the most variance that the rewards' range allows."""
    ends = np.array([rewards.min(), rewards.max()])
    variance = max(0, (value - ends[0]) * (ends[1] - value))
    errors = np.full(_MIN_ROWS, np.sqrt(variance) / _MIN_ROWS)
    return Estimate(value, errors, ends, 1 / _MIN_ROWS)
