"""Thompson sampling draws from the posterior."""

import gc

import numpy as np
import pytest
from scipy import stats

from linucb import ArmSet, DisjointLinTS, LinearBandit, LinTS, _core, reference, simulate
from support import close, sphere, trained_pair


def test_draws_follow_the_posterior(rng):
    policy, _ = trained_pair(rng, 3, kind="LinTS", noise=0.5, seed=0)
    draws = np.array([policy.sample() for _ in range(20_000)])
    white = (draws - policy.theta) @ policy.cholesky / 0.5
    close(np.cov(white.T), np.eye(3), 0.04)
    assert stats.kstest(white.ravel(), "norm").pvalue > 0.01


def test_the_normals_are_normal_far_into_the_tails():
    blank = LinTS(500, noise=1, ridge=1, seed=0)
    normals = np.array([blank.sample() for _ in range(10_000)]).ravel()
    tail = [3.3, 3.65, 3.8, 4, 4.3, np.inf]  # the ziggurat's lowest layer ends at 3.654
    edges = np.r_[np.negative(tail[::-1]), np.linspace(-3, 3, 241), tail]
    expected = len(normals) * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(np.histogram(normals, edges)[0], expected).pvalue > 0.01
    assert abs(np.corrcoef(normals[1:], normals[:-1])[0, 1]) < 0.002

    plain = reference.LinTS(500, noise=1, ridge=1, seed=0)
    first = np.array([plain.sample() for _ in range(40)]).ravel()
    assert np.abs(first).max() > 3.7
    close(normals[: len(first)], first, 1e-12)


def test_the_scores_of_named_arms_follow_the_posterior():
    policy, x = DisjointLinTS(2, ["a", "b"], noise=0.5, seed=0), np.array([1, 0.5])
    policy.update(["a", "a", "b"], [[1, 0], [1, 1], [0, 1]], [1, 0.5, 0])
    (a, b), deviation = policy.mean(x), 0.5 * np.linalg.norm(policy.width(x))
    share = np.mean(policy.select(np.tile(x, (100_000, 1))) == "a")
    close(share, stats.norm.cdf((a - b) / deviation), 0.005)


@pytest.mark.parametrize("make", [LinTS, reference.LinTS, lambda d, **s: DisjointLinTS(d, 2, **s)])
def test_the_default_ridge_follows_a_noise_that_is_given(make):
    settings = [
        {"prior_mean": np.zeros(8)},
        {"noise": 1},
        {"noise": 0.5},
        {"noise": 0.5, "ridge": 3},
    ]
    assert [make(8, **given).ridge for given in settings] == [1, 8, 2, 3]
    with pytest.raises(ValueError, match="ridge"):
        make(8, noise=0)


def test_with_the_true_noise_alone_it_keeps_learning():
    def bandit(run):
        return LinearBandit.random(100, 8, noise=0.01, seed=run)

    assert simulate(LinTS(8, noise=0.01), bandit, 1000, 10).regret[:, -1].mean() < 10


@pytest.mark.parametrize("policy", [LinTS(2), DisjointLinTS(2, 3)], ids=["LinTS", "DisjointLinTS"])
def test_it_has_no_upper_bound(policy):
    assert not any(hasattr(policy, name) for name in ("ucb", "radius", "beta", "alpha", "ties"))


def test_clear_cache_frees_the_search_state(rng):
    rows, policy = sphere(rng, 4000, 50), LinTS(50, noise=0.05, ridge=1, seed=0)
    policy.update(rows, rows[:, 0])
    gc.collect()
    arm_set, others = ArmSet(rows), _core.cache_bytes()
    chances = policy.probabilities(arm_set)
    assert _core.cache_bytes() > others
    policy.clear_cache()
    assert _core.cache_bytes() == others
    close(policy.probabilities(arm_set), chances, 0)
