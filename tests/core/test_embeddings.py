"""Wide catalogues, which are searched by codes and gains: exact over whole runs, and for little."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from linucb import ArmSet, LinTS, LinUCB, _core
from support import counted, sphere

K = 2500


def embeddings(rng, n, d):
    """Unit float32 rows with a decaying spectrum."""
    x = rng.normal(size=(n, d)) / np.sqrt(np.arange(3, d + 3))
    return (x / np.linalg.norm(x, axis=1, keepdims=True)).astype(np.float32)


def with_outliers(rng, d):
    arms = embeddings(rng, K, d)
    arms[rng.integers(K, size=5)] *= 1e3
    arms[rng.integers(K, size=5), rng.integers(d, size=5)] = -1e5
    return arms


def near_ties(rng, d, gap):
    return embeddings(rng, 50, d)[rng.integers(50, size=K)] * (1 + gap * rng.normal(size=(K, d)))


CATALOGUES = {
    "float32": lambda rng, d: embeddings(rng, K, d),
    "float64": lambda rng, d: sphere(rng, K, d),
    "scaled columns": lambda rng, d: sphere(rng, K, d) * np.logspace(-7, 5, d),
    "a price": lambda rng, d: np.c_[embeddings(rng, K, d - 1), rng.lognormal(5, 1, K)].astype("f4"),
    "outliers": with_outliers,
    "ties in 8 bits": lambda rng, d: near_ties(rng, d, 1e-3),
    "ties in float32": lambda rng, d: near_ties(rng, d, 1e-8),
    "duplicates": lambda rng, d: embeddings(rng, K // 2, d)[rng.integers(K // 2, size=K)],
    "sparse": lambda rng, d: (rng.random((K, d)) < np.logspace(-4, -0.5, d)).astype("f4"),
    "tiny": lambda rng, d: embeddings(rng, K, d) * np.float32(1e-37),
    "huge": lambda rng, d: sphere(rng, K, d) * 1e20,
}


@pytest.mark.parametrize("d", [25, 67])
@pytest.mark.parametrize("catalogue", CATALOGUES)
@pytest.mark.parametrize("settings", [{"noise": 0.1}, {"alpha": 0.5, "ties": "random", "seed": 2}])
def test_a_whole_run_is_the_plain_array_s(rng, catalogue, d, settings):
    arms = CATALOGUES[catalogue](rng, d)
    arm_set, policy, shown = ArmSet(arms), LinUCB(d, **settings), []
    for t in range(260):
        options = {"exclude": shown[-30:]} if t % 2 else {}
        if t % 7 == 6:
            options["available"] = rng.random(K) < rng.choice([0.02, 0.7])
        k = rng.choice([1, 1, 5])
        expected = policy.copy().top_k(np.asfortranarray(arms), k, **options)  # which is scanned
        assert_array_equal(policy.top_k(arm_set, k, **options), expected)
        shown.append(expected[0])
        rewards = rng.random(k) < np.tanh(arms[expected, 0])
        policy.update(arms[expected], rewards * 1.0, weight=rng.choice([1, 1, 0.1, 10]))
        if t in (60, 61, 150):
            policy.forget(rng.choice([0.99, 0.5, 1e-4]))
        if t == 100:
            other = LinUCB(d, **settings)
            other.update(sphere(rng, 9, d), rng.normal(size=9))
            policy.merge(other)
        if t == 200:
            policy.update(arms[: 4 * d], rng.random(4 * d))
        if t == 240:
            policy.forget(0)


@pytest.mark.parametrize("d", [25, 67])
@pytest.mark.parametrize("catalogue", CATALOGUES)
def test_thompson_sampling_draws_the_plain_array_s_arms(rng, catalogue, d):
    arms = CATALOGUES[catalogue](rng, d)
    arm_set, policy = ArmSet(arms), LinTS(d, noise=0.3, seed=1)
    for t in range(60):
        options = {"available": rng.random(K) < 0.5} if t % 3 == 0 else {}
        expected = policy.copy().top_k(np.asfortranarray(arms), 1 + t % 4, **options)
        assert_array_equal(policy.top_k(arm_set, 1 + t % 4, **options), expected)
        policy.update(arms[expected[0]], rng.random())


def play(policy, arm_set, means, rng, rounds):
    """Return the work of so many rounds, whose last choice is checked."""
    with counted() as work:
        for _ in range(rounds):
            i = policy.select(arm_set)
            policy.update(arm_set[i], means[i] + 0.1 * rng.normal())
    assert policy.copy().select(np.asfortranarray(arm_set)) == policy.select(arm_set)
    return work


@pytest.fixture
def catalogue(rng):
    arms = embeddings(rng, 10_000, 64)
    return ArmSet(arms), arms @ arms[0]


def test_thompson_sampling_reads_codes_and_few_rows(rng, catalogue):
    work = play(LinTS(64, noise=0.3, seed=0), *catalogue, rng, 20)
    assert (work.coded, work.screened) == (20 * 10_000, 0)
    assert 20 <= work.means < 20 * 10_000 / 30


@pytest.mark.parametrize("make", [embeddings, sphere])
@pytest.mark.parametrize("settings", [{"alpha": 0.5}, {"noise": 0.1}])
def test_a_run_starts_without_a_scan(rng, make, settings):
    arms = make(rng, 10_000, 64)
    work = play(LinUCB(64, **settings), ArmSet(arms), arms @ arms[0], rng, 30)
    assert work.caught_up > 0
    assert 0 < work.widths + work.rough < 10_000 / 2
    assert 0 < work.coded < 30 * 10_000


def test_a_blank_policy_scores_a_plain_array_in_linear_time(rng):
    policy, arms = LinUCB(40, ridge=0.3), sphere(rng, 1000, 40)
    with counted() as work:
        best = policy.top_k(arms, 1000)
    assert (work.widths, work.means) == (0, 1000)
    assert_array_equal(best, np.argsort(-policy.ucb(arms), kind="stable"))


@pytest.mark.parametrize("change", ["forget", "merge"])
def test_no_scan_follows_a_change(rng, catalogue, change):
    policy, other = LinUCB(64, noise=0.1), LinUCB(64, noise=0.1)
    play(policy, *catalogue, rng, 500)
    play(other, *catalogue, rng, 20)
    policy.forget(0.95) if change == "forget" else policy.merge(other)
    work = play(policy, *catalogue, rng, 3)
    # The search plans in vector operations, so it renews more widths where vectors are longer.
    lanes = {"avx512": 8, "avx2": 4}.get(_core.instruction_set(), 2)
    assert 0 < (work.widths + work.rough) / lanes < 10_000 / 20
