"""The proof of the regret bound, link by link, on simulated runs."""

import numpy as np
import pytest
from scipy.optimize import minimize

from linucb import LinearBandit, LinUCB, simulate, theory
from support import close, sphere, trained_pair

RULES = ["mixture", "log_det", "worst_case"]
MODEL = {"dim": 4, "ridge": 1.0, "noise": 0.5, "theta_bound": 1.0, "arm_bound": 1.0}


def test_the_ucb_is_the_maximum_over_the_ellipsoid(rng):
    policy, _ = trained_pair(rng, 4, noise=0.5)
    gram, centre = policy.gram, policy.theta
    inside = {"type": "ineq", "fun": lambda t: policy.beta - (t - centre) @ gram @ (t - centre)}
    for x in sphere(rng, 5, 4):
        best = minimize(lambda t, x=x: -x @ t, centre + 0.01, constraints=inside, tol=1e-12)
        close(policy.ucb(x), -best.fun, 1e-6)
        close(policy.ucb(x), x @ policy.optimistic_theta(x))


@pytest.mark.parametrize("rule", RULES)
def test_the_truth_stays_inside_and_too_small_a_radius_is_caught(rule):
    bandit = LinearBandit.random(20, 2, noise=1.0)
    honest = simulate(LinUCB(2, noise=1.0, rule=rule, delta=0.1), bandit, 500, runs=1000)
    small = simulate(LinUCB(2, noise=0.3, rule=rule, delta=0.1), bandit, 500, runs=1000)
    assert honest.covered.mean() >= 0.9
    assert small.covered.mean() < 0.5


@pytest.mark.parametrize("rule", RULES)
def test_each_round_and_then_the_whole_run_is_bounded(rng, rule):
    arms, theta = sphere(rng, 50, 4), sphere(rng, 4)
    means, policy = arms @ theta, LinUCB(4, noise=0.5, ridge=1.0, rule=rule)
    regret, potential, gap = 0, 0, np.ptp(means)
    for t in range(1, 601):
        assert policy.contains(theta)
        i = policy.select(arms)
        assert means.max() - means[i] <= 2 * policy.radius * policy.width(arms[i])
        regret += means.max() - means[i]
        potential += min(1, policy.width(arms[i]) ** 2)
        policy.update(arms[i], means[i] + 0.5 * rng.normal())
        assert potential <= 2 * policy.log_det_ratio
        assert 2 * policy.log_det_ratio <= theory.potential_bound(t, dim=4, ridge=1.0)
        own = theory.realized_regret_bound(t, policy.radius, policy.log_det_ratio, max_gap=gap)
        assert regret <= own <= theory.regret_bound(t, **MODEL, delta=0.01, max_gap=gap)


def test_each_rule_is_at_most_the_next(rng):
    policies = [LinUCB(4, noise=0.5, ridge=1.0, rule=rule) for rule in RULES]
    for t, x in enumerate(sphere(rng, 100, 4), 1):
        for policy in policies:
            policy.update(x, 0)
        assert policies[0].radius < policies[1].radius <= policies[2].radius
        close(policies[2].radius, theory.radius(t, **MODEL, delta=0.01))


def test_the_formulas():
    t = np.array([[1, 100], [10**4, 10**6]])
    growth = np.log(1 + t / 4)
    beta = (1 + 0.5 * np.sqrt(2 * np.log(20) + 4 * growth)) ** 2
    close(theory.potential_bound(t, dim=4, ridge=1, arm_bound=1), 8 * growth)
    bound = theory.regret_bound(t, **MODEL, delta=0.05, max_gap=1)
    close(bound, np.sqrt(8 * 4 * t * beta * growth), 1e-8)
    expected = theory.expected_regret_bound(100, **MODEL, max_gap=2)
    close(expected, theory.regret_bound(100, **MODEL, delta=0.01, max_gap=2) + 2)
    assert theory.realized_regret_bound(8, 0.1, 1, max_gap=3) == 12
    assert np.isfinite(theory.expected_regret_bound([0, 1], **MODEL, max_gap=1)).all()


@pytest.mark.parametrize("bad", [{"rounds": -1}, {"ridge": 0}, {"delta": 1}, {"noise": np.nan}])
def test_bad_arguments(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        theory.radius(**{"rounds": 1} | MODEL | bad)
