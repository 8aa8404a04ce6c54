"""With `noise`, a theta_bound that was left out rises when the data refute it."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linucb
from linucb import (
    ArmSet,
    DisjointLinUCB,
    LinearBandit,
    LinTS,
    LinUCB,
    VectorLinUCB,
    reference,
    simulate,
)
from policies.table import each, policies, row_of
from support import close, counted, sphere, state


def taught(policy, rng, theta, rows=300, noise=0.1, scales=1):
    for x in sphere(rng, rows, len(theta)) * scales:
        policy.update(x, x @ theta + noise * rng.normal())
    return policy


@pytest.mark.parametrize("module", [linucb, reference])
@pytest.mark.parametrize("length", [3, 50, 1e5])
def test_it_rises_past_the_truth_and_the_ridge_follows(rng, module, length):
    theta = length * sphere(rng, 4)
    policy = taught(module.LinUCB(4, noise=0.1), rng, theta)
    assert length <= policy.theta_bound <= 8 * length
    assert policy.ridge == pytest.approx(4 * 0.1**2 / policy.theta_bound**2)
    assert policy.contains(theta)
    k = np.log2(policy.theta_bound)
    assert policy.beta == pytest.approx(
        0.01 * (4 + policy.log_det_ratio + 2 * np.log(100 * k * (k + 1)))
    )
    policy.reset()
    assert policy.theta_bound == 1


def test_the_model_is_then_that_of_the_new_ridge(rng):
    x, policy = sphere(rng, 100, 4), LinUCB(4, noise=30)
    y = x @ [200, 0, 0, 0] + 30 * rng.normal(size=100)
    for row, reward in zip(x, y, strict=True):
        policy.update(row, reward)
    assert policy.theta_bound > 100
    assert_allclose(policy.theta, np.linalg.solve(x.T @ x + policy.ridge * np.eye(4), y @ x))


def test_a_bound_or_a_ridge_that_was_given_never_moves(rng):
    theta = 50 * sphere(rng, 4)
    bounded = taught(LinUCB(4, noise=0.1, theta_bound=1), rng, theta)
    assert (bounded.theta_bound, bounded.ridge) == (1, pytest.approx(0.04))
    ridged = taught(LinUCB(4, noise=0.1, ridge=2), rng, theta)
    assert (ridged.theta_bound >= 50, ridged.ridge) == (True, 2)
    assert taught(LinTS(4, noise=0.1, ridge=2), rng, theta).ridge == 2
    assert taught(LinTS(4, noise=0.1), rng, theta).ridge < 0.04 / 50**2


def test_it_bounds_the_distance_from_the_prior_s_mean(rng):
    theta = 50 * sphere(rng, 4)
    assert taught(LinUCB(4, noise=0.1, prior_mean=theta + 0.3), rng, theta).theta_bound == 1


@pytest.mark.parametrize("noise", [0, 0.01, 1, 30])
def test_a_true_bound_is_seldom_refuted(rng, noise):
    vector, theta = VectorLinUCB(3, 300, noise=noise, ridge=1, delta=0.05), sphere(rng, 3)
    for x in sphere(rng, 600, 300, 3):
        vector.update(x, x @ theta + noise * rng.normal(size=300))
    assert np.mean([member.theta_bound > 1 for member in vector]) <= 0.05


def test_a_large_ridge_hides_no_evidence(rng):
    """A tiny feature has a huge weight, and θ̂ stays within the first bound."""
    theta, scales = np.array([0.5, 1e6]), [1, 1e-6]
    assert taught(LinUCB(2, noise=0.1), rng, theta, 127, scales=scales).theta_bound == 1
    assert taught(LinUCB(2, noise=0.1), rng, theta, 128, scales=scales).theta_bound >= 1e6


@pytest.mark.parametrize("module", [linucb, reference])
@pytest.mark.parametrize(("before", "after"), [(2, 3), (5, 6), (16, 24), (1024, 2047), (9, 11)])
def test_it_is_tested_at_each_power_of_two_and_halfway(module, before, after):
    policy = module.LinUCB(2, noise=1)
    policy.update(np.tile([1, 0], (before, 1)), np.zeros(before))
    policy.update(np.tile([0, 1], (after - before, 1)), np.full(after - before, 100))
    assert (policy.theta_bound > 100) == (after != 11)


def test_named_arms_have_one_bound_and_members_each_their_own():
    named, vector = DisjointLinUCB(1, 3, noise=1), VectorLinUCB(1, 3, noise=1)
    named.update(0, [1], 10)
    vector.update(np.ones((3, 1)), [0.5, 10, 500])
    assert named.theta_bound >= 10
    assert named.select([1]) == 1
    assert [member.theta_bound for member in vector] == [1, 16, 1024]
    assert (vector.theta_bound, vector.ridge) == (1024, 1024**-2)


@each(policies(rows=["rising", "rising + prior matrix", "rising + discount 0.99"]))
def test_rows_one_by_one_are_learned_as_the_reference_does(rng, case):
    pair, rows = (case.new(), case.new(reference)), case.rows(rng, 60)
    rows["reward"] *= np.geomspace(0.1, 100, 60)
    for i in range(60):
        for policy in pair:
            policy.update(**row_of(rows, i))
        for name, value in case.readings(pair[1]).items():
            close(case.readings(pair[0])[name], value, 1e-7 * max(1, np.abs(value).max()))
    assert state(pickle.loads(pickle.dumps(pair[0]))) == state(pair[0])


@pytest.mark.parametrize("module", [linucb, reference])
def test_a_merge_takes_the_higher_bound_unless_its_own_was_given(rng, module):
    theta = 50 * sphere(rng, 4)
    risen = taught(module.LinUCB(4, noise=0.1), rng, theta)
    rising, fixed = module.LinUCB(4, noise=0.1), module.LinUCB(4, noise=0.1, theta_bound=1)
    rising.merge(risen)
    fixed.merge(risen)
    assert (rising.theta_bound, fixed.theta_bound) == (risen.theta_bound, 1)
    close(rising.gram, risen.gram)
    close(fixed.gram - 0.04 * np.eye(4), risen.gram - risen.ridge * np.eye(4))


@pytest.mark.parametrize("runs", [1, 16])
def test_a_simulation_reads_it_as_the_reference_does(runs):
    bandit = LinearBandit(
        sphere(np.random.default_rng(0), 9, 3) * np.linspace(0.5, 1, 9)[:, None],
        [9, -4, 2],
        noise=3,
    )
    with counted() as work:
        ours = simulate(LinUCB(3, noise=3), bandit, 200, runs)
    theirs = simulate(reference.LinUCB(3, noise=3), bandit, 200, runs)
    assert (work.interleaved_updates > 0) == (runs > 1)
    for name in ("regret", "potential", "log_det_ratio", "bound", "covered"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-8)


def test_tests_that_the_bound_passes_cost_the_search_nothing(rng):
    arms, theta, work = ArmSet(sphere(rng, 5000, 64)), 0.5 * sphere(rng, 64), []
    for settings in ({}, {"theta_bound": 1}):
        policy = LinUCB(64, noise=0.1, **settings)
        with counted() as counts:
            for _ in range(100):
                x = arms[policy.select(arms)]
                policy.update(x, x @ theta)
        work.append((counts.caught_up, counts.rough, counts.widths))
    assert work[0] == work[1]
    assert work[0][0] > 0
