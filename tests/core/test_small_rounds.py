"""The shortcuts of a small round run, and give the bits of the full route."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from linucb import ArmSet, DisjointLinTS, DisjointLinUCB, LinearBandit, LinTS, LinUCB, simulate
from studies import assert_same_readings
from support import counted, sphere

DIMS = [*range(1, 11), 16, 19, 24, 33, 40]
LINEAR = {
    "textbook": lambda d: LinUCB(d, alpha=1),
    "greedy": lambda d: LinUCB(d, alpha=0),
    "random ties": lambda d: LinUCB(d, noise=0.3, ties="random", seed=0),
    "self-tuned": lambda d: LinUCB(d, seed=0),
    "Thompson": lambda d: LinTS(d, noise=0.3, seed=0),
}
NAMED = {
    "textbook": lambda d, k: DisjointLinUCB(d, k, noise=0.3),
    "self-tuned": lambda d, k: DisjointLinUCB(d, k, seed=0),
    "Thompson": lambda d, k: DisjointLinTS(d, k, noise=0.3, seed=0),
}


def choose_both_ways(policy, twin, offer):
    """Returns the policy's arm, and whether it took a shortcut. A slate takes the full route."""
    with counted() as work:
        arm = policy.select(offer)
    with counted() as full:
        assert [arm] == twin.top_k(offer, 1).tolist()
    assert full.batch_choices == 0
    return arm, work.batch_choices


@pytest.mark.parametrize("kind", LINEAR)
@pytest.mark.parametrize("d", DIMS)
def test_one_choice_among_feature_vectors(rng, kind, d):
    for k in 1, 2, 7, 13, 25, 240, 900:
        rows = rng.normal(size=(k, d)).astype(rng.choice(["f4", "f8"]))
        for offer in [ArmSet(rows)] + [rows, np.asfortranarray(rows)] * (k <= 240):
            policy, twin, shortcuts = LINEAR[kind](d), LINEAR[kind](d), 0
            for _ in range(8):
                arm, taken = choose_both_ways(policy, twin, offer)
                shortcuts += taken
                for each in policy, twin:
                    each.update(rows[arm], np.tanh(rows[arm, 0]))
            assert shortcuts == 8


@pytest.mark.parametrize("kind", LINEAR)
def test_equal_arms_are_told_apart_as_on_the_full_route(rng, kind):
    rows = sphere(rng, 3, 5)[np.arange(600) % 3]
    for offer in rows[:12], ArmSet(rows[:12]), ArmSet(rows).without([0, 1]):
        policy, twin, chosen = LINEAR[kind](5), LINEAR[kind](5), set()
        for _ in range(40):
            arm, taken = choose_both_ways(policy, twin, offer)
            assert taken
            chosen.add(arm)
            for each in policy, twin:
                each.update(rows[arm], rows[arm, 0])
        assert (len(chosen) > 3) == (getattr(policy, "ties", None) == "random")


@pytest.mark.parametrize("kind", NAMED)
@pytest.mark.parametrize("d", DIMS)
def test_one_context_among_named_arms(rng, kind, d):
    for k in 1, 3, 4, 9, 26:
        policy, twin, shortcuts = NAMED[kind](d, k), NAMED[kind](d, k), 0
        contexts = rng.normal(size=(2 * k + 10, d))
        for x in contexts:
            if kind != "Thompson":  # a batch is scored by another kernel
                assert_array_equal(policy.ucb(x), policy.ucb(np.tile(x, (8, 1)))[0])
            arm, taken = choose_both_ways(policy, twin, x)
            shortcuts += taken
            for each in policy, twin:
                each.update(arm, x, x[0] * np.cos(arm))
        assert shortcuts == len(contexts)


def test_a_lone_row_is_learned_without_planning(rng):
    alone, in_batch = LinUCB(6, noise=0.3, theta_bound=1), LinUCB(6, noise=0.3, theta_bound=1)
    x, weights = rng.normal(size=(20, 6)), rng.uniform(0.5, 2, 20)
    with counted() as work:
        for row, weight in zip(x, weights, strict=True):
            alone.update(row, row[0], weight=weight)
    with counted() as planned:
        in_batch.update(x, x[:, 0], weight=weights)
    assert (work.plain_rows, planned.plain_rows) == (20, 0)
    assert_array_equal(alone.theta, in_batch.theta)
    assert alone.radius == in_batch.radius


@pytest.mark.parametrize("d", [*range(1, 11), 16, 19, 24])
@pytest.mark.parametrize("noise", [0.3, None])
def test_thompson_runs_step_together_and_draw_as_they_would_alone(d, noise):
    policy = LinTS(d, noise=noise) if noise else LinTS(d, ridge=2)
    bandit = LinearBandit.random(2 * d + 1, d, noise=0.3, delay=d % 3)
    with counted() as together:
        abreast = simulate(policy, bandit, 60, runs=21)
    with counted() as apart:
        alone = simulate(policy, lambda run: bandit, 60, runs=21)
    assert_same_readings(abreast, alone)
    assert together.interleaved_choices >= 21 * 60
    assert (apart.interleaved_choices, apart.batch_choices) == (0, 21 * 60)


@pytest.mark.parametrize("runs", range(2, 12))
def test_thompson_runs_draw_the_same_however_the_threads_group_them(threads, runs):
    policy, bandit = LinTS(5, noise=0.3), LinearBandit.random(10, 5, noise=0.3)
    alone = simulate(policy, lambda run: bandit, 2000, runs=runs)
    for count in 2, 3:
        threads(count)
        assert_same_readings(simulate(policy, bandit, 2000, runs=runs), alone)
