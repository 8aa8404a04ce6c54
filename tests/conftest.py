import os

import numpy as np
import pytest

import linucb
from support import KINDS, Player

os.environ["MPLBACKEND"] = "agg"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=KINDS)
def player(request):
    return Player(request.param)


@pytest.fixture
def threads():
    """Sets the number of threads for one test."""
    before = linucb.get_num_threads()
    yield linucb.set_num_threads
    linucb.set_num_threads(before)
