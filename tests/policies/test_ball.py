"""`best_direction` maximises the UCB over a ball."""

import numpy as np
import pytest

from linucb import LinUCB
from support import close, sphere, trained_pair


def ascended(policy, x):
    """Alternating maximisation over x and θ, which never lowers the UCB."""
    for _ in range(200):
        theta = policy.optimistic_theta(x)
        x = theta / np.linalg.norm(theta)
    return x


def assert_best(policy, rng):
    best = policy.best_direction()
    close(np.linalg.norm(best), 1)
    rivals = [ascended(policy, x) for x in [best, *sphere(rng, 5, policy.dim)]]
    assert policy.ucb(best) >= policy.ucb(rivals).max() * (1 - 1e-10)


@pytest.mark.parametrize("d", [1, 2, 5, 17])
@pytest.mark.parametrize("rows", [0, 1, 3, 100])
@pytest.mark.parametrize("alpha", [1e-9, 0.3, 50])
def test_no_direction_is_better(rng, d, rows, alpha):
    policy, reference = trained_pair(rng, d, rows, alpha=alpha)
    assert_best(policy, rng)
    close(
        policy.ucb(policy.best_direction(2.5)), reference.ucb(reference.best_direction(2.5)), 1e-8
    )


@pytest.mark.parametrize("nudge", [0, 1e-300, 1e-14, 1e-7])
def test_the_hard_case_and_its_neighbours(rng, nudge):
    policy = LinUCB(2, alpha=1)
    policy.update(np.diag([np.sqrt(3), 1e-9]), [0.4 / np.sqrt(3), nudge * 1e9])
    assert_best(policy, rng)
    # V = diag(4, 1) and θ̂ = (0.1, 0): the longest θ has ‖θ‖² = 1 + 0.1²·4/3.
    close(policy.ucb(policy.best_direction()), np.sqrt(1 + 0.04 / 3), 2e-7)


def test_collinear_data_and_no_radius(rng):
    pairs = 1e4 * rng.normal(size=(50, 2))
    policy = LinUCB(3, ridge=1e-6)
    policy.update(np.c_[pairs, pairs.sum(axis=1)], rng.normal(size=50))
    assert_best(policy, rng)
    policy.alpha = 0
    close(policy.best_direction(), policy.theta / np.linalg.norm(policy.theta))
    assert np.linalg.norm(LinUCB(3, alpha=0).best_direction()) == 1
    with pytest.raises(ValueError, match="norm must be"):
        policy.best_direction(-1)
