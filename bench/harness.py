"""Timing, test data and the report. Import it before NumPy: it gives BLAS one thread."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
for _name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # where set, these slow NumPy down
    os.environ.pop(_name, None)

import contextlib
import ctypes
import functools
import platform
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import linucb

Array = NDArray[Any]
Rng = np.random.Generator
Run = Callable[[], object]


class Row(NamedTuple):
    """One line of a report: seconds for linucb and for its rival."""

    name: str
    ours: float
    theirs: float
    note: str = ""

    def __str__(self) -> str:
        times = f"{duration(self.ours):>10} {duration(self.theirs):>10}"
        return f"{self.name:46} {times} {self.theirs / self.ours:8.2f}x  {self.note}".rstrip()


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"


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


def sphere(rng: Rng, n: int, d: int) -> Array:
    x = rng.normal(size=(n, d))
    x /= np.sqrt(np.einsum("ij,ij->i", x, x))[:, None]
    return x


@functools.cache
def fma_loop() -> tuple[Run, float] | None:
    """A loop at the FMA peak of the instruction set in use, and its count of multiply-adds."""
    flags = {"avx512": ["-mavx512f", "-DBYTES=64"], "avx2": ["-mavx2", "-mfma", "-DBYTES=32"]}
    command = [os.environ.get("CXX", "c++"), "-O2", "-ffp-contract=fast", "-shared", "-fPIC"]
    command += flags.get(linucb._core.instruction_set(), ["-DBYTES=16"])
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "peak.so")
        try:
            subprocess.run(
                [*command, Path(__file__).with_name("peak.cpp"), "-o", library], check=True
            )
        except (OSError, subprocess.CalledProcessError):
            return None
        spin = ctypes.CDLL(str(library)).spin
    spin.restype = ctypes.c_double
    run = functools.partial(spin, ctypes.c_long(10**6), (ctypes.c_double * 2)(1, 0.5))
    return run, run()


def describe_machine() -> None:
    cpu = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, StopIteration), open("/proc/cpuinfo") as file:
        cpu = next(line.split(":")[1].strip() for line in file if line.startswith("model name"))
    print(f"{'CPU':16} {cpu}, {os.cpu_count()} logical cores")
    linucb.show_config()
