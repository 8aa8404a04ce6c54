"""`select` and `top_k` on large plain arrays give what scoring every row gives."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from linucb import LinUCB
from support import sphere


def learned(rng, d, scale=1.0, **settings):
    policy, x = LinUCB(d, **settings), sphere(rng, 50 * d, d)
    policy.update(x * scale, x[:, 0] + 0.1 * rng.normal(size=len(x)))
    return policy


def assert_exact(policy, arms, **options):
    order = np.argsort(-policy.ucb(arms), kind="stable")
    order = order[options.get("available", np.ones(len(arms), bool))[order]]
    assert policy.select(arms, **options) == order[0]
    assert_array_equal(policy.top_k(arms, 30, **options), order[:30])


@pytest.mark.parametrize("d", [7, 8, 13, 16, 17, 32, 50])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("alpha", [0, 0.3, 30])
def test_screening_is_exact(d, dtype, alpha):
    rng = np.random.default_rng(d)
    policy = learned(rng, d, alpha=alpha)
    for lengths in (1, rng.lognormal(size=(30_011, 1))):
        arms = (sphere(rng, 30_011, d) * lengths).astype(dtype)
        assert_exact(policy, arms)
        assert_exact(policy, arms[::-2], available=rng.random(15_006) < 0.01)
        assert_exact(policy, arms[np.argsort(policy.ucb(arms))])


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize("scale", [1e-20, 1e-9, 1, 1e9, 1e20])
def test_near_ties_where_the_bound_is_tight(rng, dtype, alpha, scale):
    # With V a multiple of I and equal lengths, only the margin for rounding separates the rows.
    policy = LinUCB(16, alpha=alpha, ridge=scale**2)
    policy.update(np.eye(16) * scale, rng.normal(size=16))
    arms = policy.theta * (1 + np.finfo(dtype).eps * rng.normal(size=(20_000, 16)))
    assert_exact(policy, (arms * scale**2).astype(dtype))


def test_forgetting_and_resetting_void_the_old_bound(rng):
    arms = sphere(rng, 30_000, 16)
    for change in (lambda p: p.forget(1e-4), lambda p: p.reset()):
        policy = learned(rng, 16, scale=3, alpha=5)
        assert_exact(policy, arms)
        change(policy)
        policy.update(arms[:8], np.ones(8))
        assert_exact(policy, arms)
