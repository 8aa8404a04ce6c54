"""The copies of an adapter draw alike only if it has a seed."""

import copy
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from linucb.compat import coba, contextualbandits, mabwiser, river

ARMS, X = list(range(10)), np.ones((40, 1))


def mab(policy, seed):
    adapter = mabwiser.MAB(ARMS, policy, seed=seed)
    adapter.fit([0], [0], [[1]])
    return adapter


def online(cls, seed, trained):
    return cls(ARMS, random_state=seed).fit(X[:trained], ARMS[:trained], [0] * trained)


def predictions(adapter):
    return list(adapter.predict(X))


# How each adapter is made from a seed, and how it makes 40 random choices.
CASES = {
    "MAB LinTS": (lambda seed: mab(mabwiser.LearningPolicy.LinTS(), seed), predictions),
    "MAB LinGreedy": (lambda seed: mab(mabwiser.LearningPolicy.LinGreedy(1), seed), predictions),
    "online unfitted": (lambda seed: online(contextualbandits.LinUCB, seed, 0), predictions),
    "online LinUCB": (lambda seed: online(contextualbandits.LinUCB, seed, 1), predictions),
    "online LinTS": (lambda seed: online(contextualbandits.LinTS, seed, 10), predictions),
    "River": (
        lambda seed: river.LinUCBDisjoint(seed=seed),
        lambda adapter: [adapter.pull(ARMS, {"u": 1}) for _ in X],
    ),
    "Coba": (
        lambda seed: coba.LinUCBLearner(seed=seed),
        lambda adapter: [adapter.predict(None, list("abcdefghij"))[0] for _ in X],
    ),
}

FORKS = """
import os
from linucb.compat.contextualbandits import LinUCB

policy = LinUCB(10)
policy.predict([[1]])
for _ in range(3):
    if not os.fork():
        print(*policy.predict([[1]] * 40), sep="", flush=True)
        os._exit(0)
    os.wait()
"""


@pytest.mark.parametrize(("seed", "streams"), [(None, 5), (0, 1)])
@pytest.mark.parametrize(("make", "choices"), CASES.values(), ids=CASES)
def test_copies_share_a_stream_only_with_a_seed(make, choices, seed, streams):
    adapter = make(seed)
    choices(adapter)
    saved = pickle.dumps(adapter)
    twins = [adapter, *map(copy.deepcopy, [adapter] * 2), *map(pickle.loads, [saved] * 2)]
    assert len({tuple(choices(twin)) for twin in twins}) == streams


@pytest.mark.parametrize("name", ["River", "Coba"])
def test_ties_without_a_seed_are_uniform(name):
    make, choices = CASES[name]
    _, counts = np.unique([choices(make(None)) for _ in range(50)], return_counts=True)
    assert counts == pytest.approx([200] * 10, abs=90)  # 6.7 deviations


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows has no fork")
def test_forks_without_a_seed_draw_apart():
    assert len(set(subprocess.check_output([sys.executable, "-c", FORKS]).split())) == 3
