"""The random numbers of adapters that have no seed."""

import functools
import os

import numpy as np


def generator() -> np.random.Generator:
    """Return this process's generator. No adapter holds it, so no copy or fork repeats a draw."""
    return _generator_of(os.getpid())


@functools.lru_cache(1)
def _generator_of(_process: int) -> np.random.Generator:
    return np.random.default_rng()
