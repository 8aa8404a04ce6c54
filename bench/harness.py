"""Timing, and the rows of a table. Import it before NumPy: it gives every library one thread."""

import os

for _name in ("OPENBLAS", "MKL", "OMP", "LINUCB"):
    os.environ[f"{_name}_NUM_THREADS"] = "1"
for _name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # where set, these slow NumPy down
    os.environ.pop(_name, None)

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import linucb

Array = NDArray[Any]
Rng = np.random.Generator
Run = Callable[[], object]
Row = dict[str, str]  # one line of a table: the text under each column's heading


def duration(seconds: float) -> str:
    """A time to three significant figures."""
    rounded = float(f"{seconds:.3g}")
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if rounded >= size:
            return f"{rounded / size:g} {unit}"
    return f"{rounded / 1e-9:g} ns"


def ratio(value: float) -> str:
    """A ratio to one decimal, or from 10 on to two significant figures."""
    rounded = float(f"{value:.2g}")
    return f"{value:.1f}×" if rounded < 10 else f"{rounded:,.0f}×"


def speed_up(job: str, ours: float, theirs: float, rival: str = "NumPy") -> Row:
    """A row for linucb's seconds beside a rival's."""
    return {
        "Job": job,
        "linucb": duration(ours),
        "Rival": rival,
        "Its time": duration(theirs),
        "Speed-up": ratio(theirs / ours),
    }


def overhead(job: str, seconds: float, plain_seconds: float, plain_job: str) -> Row:
    """A row for a job's seconds beside those of a plainer job in linucb."""
    return {
        "Job": job,
        "Time": duration(seconds),
        "Plainer job": plain_job,
        "Its time": duration(plain_seconds),
        "Times as long": ratio(seconds / plain_seconds),
    }


def timed(run: Run) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def best_times(*runs: Run, repeats: int = 7) -> list[float]:
    """The best of several times for each, interleaved so that all meet the same noise."""
    return np.min([[timed(run) for run in runs] for _ in range(repeats)], axis=0).tolist()


def race(ours: Run, *rivals: Run, repeats: int = 7, per: int = 1) -> tuple[float, float]:
    """Our seconds and the fastest rival's, for each of `per` operations."""
    first, *others = best_times(ours, *rivals, repeats=repeats)
    return first / per, min(others) / per


@contextlib.contextmanager
def threads(n: int) -> Iterator[None]:
    before = linucb.get_num_threads()
    linucb.set_num_threads(n)
    try:
        yield
    finally:
        linucb.set_num_threads(before)
