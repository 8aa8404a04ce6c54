"""Copies and pickles continue bit for bit, and `reset` returns to the state at construction."""

import copy
import io
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linucb
from linucb import LinTS, LinUCB, VectorLinUCB
from policies.table import EVERYTHING, KEYWORDS, NAMED, VECTOR, each, policies
from support import sphere, state


def reloaded(policy):
    policy.save(buffer := io.BytesIO())
    return linucb.load(buffer)


def unpickled(policy):
    return pickle.loads(pickle.dumps(policy))


WAYS = [lambda policy: policy.copy(), copy.copy, copy.deepcopy, unpickled, reloaded]


@each(policies())
def test_a_copy_continues_bit_for_bit_and_shares_nothing(case):
    policy = case.trained(seed=None)
    case.play(policy, 3)
    twins, before = [way(policy) for way in WAYS], state(policy)
    slates = case.play(policy, 10)
    for twin in twins:
        assert (type(twin), state(twin)) == (type(policy), before)
        assert case.play(twin, 10) == slates
        assert state(twin) == state(policy)


@each(policies(rows=["epsilon", "epsilon + random ties"]))
def test_a_copy_with_a_seed_starts_that_seed_s_stream(case):
    policy = case.trained(seed=None)
    policy.select(**case.fixed_offer)
    slates = case.play(policy.copy(seed=1), 20)
    assert slates == case.play(case.trained(seed=1), 20) != case.play(policy, 20)


@each(policies())
@pytest.mark.parametrize("way", [lambda policy: policy, unpickled], ids=["itself", "unpickled"])
def test_reset_returns_to_construction(case, way):
    policy = case.trained()
    case.play(policy, 3)
    policy.epsilon = 0.9
    if "alpha" in KEYWORDS[case.kind] and "noise" not in case.settings:
        policy.alpha = 0.1
    if case.kind in NAMED:
        policy.add_arm("new")
        policy.remove_arm(0)
    if case.kind in VECTOR:
        policy.grow(2)
    policy = way(policy)
    policy.reset()
    assert state(policy) == state(case.new())
    assert case.play(policy, 3) == case.play(case.new(), 3)


@each(policies(rows=[EVERYTHING]))
def test_the_arrays_that_it_hands_out_are_copies(case):
    policy = case.trained()
    before = state(policy)
    for value in case.readings(policy).values():
        if isinstance(value, np.ndarray):
            value[...] = 9
    assert state(policy) == before


def test_unseeded_policies_differ_but_reset_rewinds():
    first, second = LinUCB(1, ties="random"), LinUCB(1, ties="random")
    order = first.top_k(np.ones((50, 1)), 50)
    assert (order != second.top_k(np.ones((50, 1)), 50)).any()
    first.reset()
    assert_array_equal(first.top_k(np.ones((50, 1)), 50), order)


@pytest.mark.parametrize(
    "make", [lambda: LinUCB(1), lambda: VectorLinUCB(1, 2), lambda: VectorLinUCB(1, 2)[1]]
)
@pytest.mark.parametrize("again", [copy.copy, unpickled])
def test_unseeded_policies_explore_differently_after_an_assignment(make, again):
    first = make()
    second = again(first)
    first.epsilon = second.epsilon = 1
    assert not np.array_equal(*(p.top_k(np.ones((50, 1)), 50) for p in (first, second)))


def test_a_copy_s_samples_continue_or_start_a_new_stream(rng):
    policy = LinTS(4)
    policy.select(sphere(rng, 3, 4))
    same, reseeded = policy.copy(), policy.copy(seed=1)
    assert_array_equal(same.sample(), policy.sample())
    assert_array_equal(reseeded.sample(), LinTS(4, seed=1).sample())
