"""Masks, exclusions and ties."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from linucb import LinUCB
from support import sphere, state, trained_pair


@pytest.mark.parametrize("ties", ["first", "random"])
@pytest.mark.parametrize("count", [1, 9, 700])
def test_filters_and_ties_match_the_reference(rng, ties, count):
    policy, reference = trained_pair(rng, 12, ties=ties, seed=3)
    arms = sphere(rng, 6, 12)[rng.integers(6, size=count)]
    for k in [1, 2, 5, 200, 10**12] * 5:
        options = {
            "available": rng.random(count) < rng.choice([0.05, 0.9]),
            "exclude": rng.integers(count, size=rng.integers(4)),
        }
        best = policy.top_k(arms, k, **options)
        assert best.dtype == np.int64
        assert_array_equal(best, reference.top_k(arms, k, **options))
        assert policy.select(arms) == reference.select(arms)


def test_random_ties_are_uniform_and_only_exact():
    policy, arms = LinUCB(1, ties="random", seed=0), np.array([[1], [1 - 1e-15], [1], [1.0]])
    counts = np.bincount([policy.select(arms) for _ in range(6000)])
    assert counts[1] == 0
    assert np.abs(counts[[0, 2, 3]] - 2000).max() < 150


def test_unseeded_policies_differ_but_reset_rewinds():
    first, second = LinUCB(1, ties="random"), LinUCB(1, ties="random")
    order = first.top_k(np.ones((50, 1)), 50)
    assert (order != second.top_k(np.ones((50, 1)), 50)).any()
    first.reset()
    assert_array_equal(first.top_k(np.ones((50, 1)), 50), order)


@pytest.mark.parametrize(
    "exclude", [[0, 1], (1, 0, 0), {0, 1}, range(2), np.array([0, 1], np.uint8), np.arange(2)[::-1]]
)
def test_exclude_takes_any_collection(exclude):
    assert LinUCB(3).select(np.eye(3), exclude=exclude) == 2


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"available": [0, 1, 1]}, TypeError, "available must be booleans"),
        ({"available": [True, False]}, ValueError, "available must have 3 flags"),
        ({"available": []}, ValueError, "available must have 3 flags"),
        ({"available": [[True] * 3]}, ValueError, r"available must have shape \(K,\)"),
        ({"available": [False] * 3}, ValueError, "no arm is left"),
        ({"exclude": [0, 1, 2]}, ValueError, "no arm is left"),
        ({"exclude": [1, 3]}, ValueError, "exclude must hold row numbers from 0 to 2, got 3"),
        ({"exclude": [-1]}, ValueError, "got -1"),
        ({"exclude": [True, False, False]}, TypeError, "exclude must be an integer"),
        ({"exclude": np.array([True, False, False])}, TypeError, "exclude must be an integer"),
        ({"exclude": [1.0]}, TypeError, "exclude must be an integer"),
        ({"exclude": pd.DataFrame([2])}, ValueError, "exclude must have shape"),
        ({"exclude": 1}, TypeError, "exclude must be a collection"),
        ({"exclde": [1]}, TypeError, "unexpected keyword argument 'exclde'"),
    ],
)
def test_bad_filters_are_refused_and_leave_no_trace(options, error, message):
    policy = LinUCB(3, ties="random", seed=1)
    before = state(policy)
    with pytest.raises(error, match=message):
        policy.select(np.eye(3), **options)
    assert state(policy) == before
    assert len(policy.top_k(np.eye(3), 3, exclude=[0])) == 2


def test_no_arms_and_bad_k():
    policy = LinUCB(2)
    assert policy.ucb(np.empty((0, 2))).shape == policy.top_k(np.empty((0, 2)), 3).shape == (0,)
    with pytest.raises(ValueError, match="no arm is left"):
        policy.select(np.empty((0, 2)))
    with pytest.raises(ValueError, match="k must be at least 1, got 0"):
        policy.top_k(np.eye(2), 0)
    with pytest.raises(TypeError, match="k must be an integer"):
        policy.top_k(np.eye(2), 1.5)
