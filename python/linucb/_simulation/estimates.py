"""Means over the runs, and how well they are known."""

from dataclasses import dataclass

import numpy as np

from .. import _core
from .._types import Floats


@dataclass(frozen=True)
class Difference:
    """What `Comparison.difference` found.

    Attributes:
        value: The mean over the runs of the first policy's regret less the second's. It is
            negative if the first did better.
        interval: A paired 95% interval for `value`, `(low, high)`, or `None` for one run.
    """

    value: float
    interval: tuple[float, float] | None


def mean_interval(values: Floats) -> tuple[Floats, Floats]:
    """Return Student's 95% interval, (low, high), for the mean of two or more runs, one a row."""
    runs, mean = len(values), values.mean(axis=0)
    error = values.std(axis=0, ddof=1) / np.sqrt(runs)
    reach = _core.student_quantile(runs - 1, 0.95) * error
    return mean - reach, mean + reach
