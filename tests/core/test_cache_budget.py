"""One budget holds the search state of all policies, and no answer depends on it."""

import gc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linucb
from linucb import ArmSet, Crossed, LinTS, LinUCB, VectorLinUCB, _core
from support import counted, sphere

K, D = 4000, 50


@pytest.fixture
def in_use():
    """The bytes that this test's policies hold. It may set the budget beyond what others do."""
    gc.collect()
    before, others = linucb.get_cache_budget(), _core.cache_bytes()
    yield lambda: _core.cache_bytes() - others
    linucb.set_cache_budget(before)


def allow(more):
    linucb.set_cache_budget(_core.cache_bytes() + more)


def play(policy, arm_set, rounds=3):
    for _ in range(rounds):
        i = policy.select(arm_set)
        assert i == policy.ucb(arm_set).argmax()
        policy.update(arm_set[i], arm_set[i][0])
    return policy


def test_policies_past_the_budget_search_without_state(rng, in_use):
    arm_set = ArmSet(sphere(rng, K, D))
    first = play(LinUCB(D, alpha=1), arm_set)
    each = in_use()
    assert 32 * K < each < 40 * K
    allow(each * 5 // 2)
    policies = [play(LinUCB(D, alpha=1), arm_set) for _ in range(6)]
    assert in_use() == 3 * each
    with counted() as work:
        policies[-1].select(arm_set)
    assert (work.coded, work.caught_up) == (K, 0)

    first.clear_cache()
    play(policies[-1], arm_set, 1)
    assert in_use() == 3 * each
    del policies
    assert in_use() == 0


@pytest.mark.parametrize(
    "offer", [{}, {"among": [3, 7]}, {"available": np.arange(K) < 5}], ids=["all", "among", "mask"]
)
def test_a_lower_budget_takes_effect_at_each_policy_s_next_choice(rng, in_use, offer):
    arm_set = ArmSet(sphere(rng, K, D))
    policy = play(LinUCB(D, alpha=1), arm_set)
    linucb.set_cache_budget(0)
    assert (linucb.get_cache_budget(), in_use() > 0) == (0, True)
    policy.select(arm_set, **offer)
    assert in_use() == 0
    play(policy, arm_set, 30)
    assert in_use() == 0


def test_a_vector_shares_the_budget_between_threads(rng, in_use):
    arms, vector = sphere(rng, K, D), VectorLinUCB(D, 40, alpha=1)
    arm_set = ArmSet(arms)
    allow(1_000_000)
    for _ in range(30):  # in which the members mature, and come to keep state
        best = vector.select(arm_set)
        assert_array_equal(best, vector.ucb(arms).argmax(axis=1))
        vector.update(arms[best], rng.random(40))
    assert 800_000 < in_use() <= 1_000_000


def test_state_is_built_only_for_a_mature_model_that_comes_back(rng, in_use):
    arms, members = sphere(rng, K, D), np.arange(600) % 20
    arm_set, policy, vector = ArmSet(arms), LinUCB(D, alpha=1), VectorLinUCB(D, 21, alpha=1)
    vector.update(arms[:600], arms[:600, 0], members=members)
    vector.update(arms[0], 1, members=20)
    policy.top_k(Crossed(np.ones((30, 1)), arm_set), 10)
    policy.update(arms[0], 1)
    policy.select(arm_set)
    vector.top_k(arm_set, 10)
    vector.top_k(arm_set, 10, members=members)
    for _ in range(20):
        vector.select(arm_set, members=20)
    assert in_use() == 0
    play(policy, arm_set)
    assert in_use() > 0


def test_the_state_for_a_set_that_is_gone_is_freed(rng, in_use):
    policy = play(LinUCB(D, alpha=1), ArmSet(sphere(rng, K, D)))
    each = in_use()
    allow(0)
    for _ in range(3):
        play(policy, ArmSet(sphere(rng, K, D)))
        assert in_use() == each

    kept = ArmSet(sphere(rng, K, D))
    allow(2 * each)
    play(policy, kept)
    play(policy, ArmSet(sphere(rng, K, D)))
    assert in_use() > each
    play(policy, kept, 300)
    assert in_use() == each


@pytest.mark.parametrize(
    ("value", "error"), [(-1, ValueError), (1e9, TypeError), (None, TypeError)]
)
def test_a_bad_budget_is_refused(value, error):
    with pytest.raises(error, match="bytes must be"):
        linucb.set_cache_budget(value)
    assert 0 < linucb.get_cache_budget() <= 2**30


def test_the_leaders_of_thompson_sampling_are_within_the_budget(rng, in_use):
    rows, policy = sphere(rng, K, D), LinTS(D, noise=0.05, ridge=1, seed=0)
    policy.update(rows, rows[:, 0])
    arm_set, poorer = ArmSet(rows), policy.copy()
    chances = policy.probabilities(arm_set)
    assert 10 * K < in_use() < 48 * K
    linucb.set_cache_budget(0)
    assert_array_equal(poorer.probabilities(arm_set), chances)
    policy.select(arm_set)
    assert in_use() == 0
