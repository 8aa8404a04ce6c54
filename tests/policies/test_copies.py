"""Copies, pickles and `reset`: with a seed they repeat its draws, and without one they never do."""

import copy
import io
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linucb
from linucb import LinTS
from policies.table import EVERYTHING, KEYWORDS, NAMED, VECTOR, each, policies
from support import close, posix_only, run_python, sphere, state


def reloaded(policy):
    policy.save(buffer := io.BytesIO())
    return linucb.load(buffer)


def unpickled(policy):
    return pickle.loads(pickle.dumps(policy))


WAYS = [lambda policy: policy.copy(), copy.copy, copy.deepcopy, unpickled, reloaded]


@each(policies())
def test_a_seeded_copy_continues_bit_for_bit_and_shares_nothing(case):
    policy = case.trained()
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


def after_reset(policy):
    policy.reset()
    return policy


def draws(case, policy):
    """Thirty uniform choices, which two streams share by a chance below 1e-20."""
    return str([policy.select(**case.fixed_offer) for _ in range(30)])


@each(policies(rows=["epsilon"]))
@pytest.mark.parametrize("module", [linucb, linucb.reference])
def test_no_copy_of_an_unseeded_policy_repeats_its_draws(case, module):
    policy = case.trained(module, seed=None, epsilon=1)
    ways = [way for way in [*WAYS, after_reset] if module is linucb or way is not reloaded]
    seen = [draws(case, policy)]
    seen += [draws(case, way(policy)) for way in ways * 2]
    assert len(set(seen)) == len(seen)


@posix_only("fork")
@pytest.mark.parametrize("module", ["linucb", "linucb.reference"])
def test_a_forked_child_repeats_the_draws_of_a_seeded_policy_alone(module):
    code = f"""
        import multiprocessing, linucb
        policies = [{module}.LinTS(1, seed=seed) for seed in (None, 1)]
        def sample(_):
            return [policy.sample()[0] for policy in policies]
        sample(0)
        with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
            samples = pool.map(sample, range(3), chunksize=1)
        print(*(len(set(each)) for each in zip(*samples, sample(0))))
    """
    assert run_python(code).split() == ["4", "1"]


def test_a_service_that_loads_for_each_request_explores_as_it_states():
    policy = linucb.DisjointLinUCB(1, 5, alpha=1, epsilon=0.5)
    arms, chances = np.transpose([reloaded(policy).choose([1]) for _ in range(500)])
    assert_array_equal(chances, np.where(arms == 0, 0.6, 0.1))
    close(np.bincount(arms.astype(int)) / 500, [0.6, 0.1, 0.1, 0.1, 0.1], 0.12)


@each(policies(["LinTS", "DisjointLinTS"], ["ridge"]))
def test_unseeded_chances_are_those_of_the_next_choice(case):
    policy = case.new(seed=None).copy()
    for _ in range(20):
        chances = policy.probabilities(**case.fixed_offer, draws=1)
        assert chances[policy.select(**case.fixed_offer)] == 1


def test_a_copy_s_samples_continue_or_start_a_new_stream(rng):
    policy = LinTS(4, seed=0)
    policy.select(sphere(rng, 3, 4))
    same, reseeded = policy.copy(), policy.copy(seed=1)
    assert_array_equal(same.sample(), policy.sample())
    assert_array_equal(reseeded.sample(), LinTS(4, seed=1).sample())
