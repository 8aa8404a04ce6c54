"""The readings of many runs, while they are being played and gathered."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Traces = dict[str, NDArray[Any]]  # each reading, with a first axis for the runs
Progress = Callable[[int], object]  # is told how many more rounds have been played


def no_progress(rounds: int) -> None:
    """Ignore the rounds that have been played."""


def store(whole: Traces, runs: range, piece: range, part: Traces) -> None:
    """Copy the traces of a piece of the runs into those of all. The first call allocates them.

    A trace that some piece lacks is dropped.
    """
    if not whole:
        for name, trace in part.items():
            whole[name] = np.zeros((len(runs), *trace.shape[1:]), trace.dtype)
    for name in whole.keys() - part.keys():
        del whole[name]
    for name, trace in whole.items():
        # A Python policy may give integers in one run and floats in the next.
        whole[name] = trace.astype(np.result_type(trace, part[name]), copy=False)
        whole[name][piece.start - runs.start : piece.stop - runs.start] = part[name]
