import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

from linucb import ArmSet, LinTS
from support import close, sphere, trained_pair


@pytest.mark.parametrize(("d", "count"), [(1, 5), (7, 30), (20, 2000)])
def test_it_matches_the_reference_draw_for_draw(rng, d, count):
    policy, reference = trained_pair(rng, d, kind="LinTS", noise=0.4, ridge=2.0, seed=9)
    arms = rng.normal(size=(count, d))
    for t in range(30):
        close(policy.sample(), reference.sample())
        assert_array_equal(
            policy.top_k(arms, 3, exclude=[0]), reference.top_k(arms, 3, exclude=[0])
        )
        i = policy.select(ArmSet(arms) if t % 2 else arms)
        assert i == reference.select(arms)
        for each in (policy, reference):
            each.update(arms[i], arms[i, 0])
    close(policy.width(arms), reference.width(arms))


def test_draws_follow_the_posterior(rng):
    policy, _ = trained_pair(rng, 3, kind="LinTS", noise=0.5, seed=0)
    draws = np.array([policy.sample() for _ in range(20_000)])
    white = (draws - policy.theta) @ policy.cholesky / 0.5
    close(np.cov(white.T), np.eye(3), 0.04)
    assert stats.kstest(white.ravel(), "norm").pvalue > 0.01


def test_a_copy_continues_or_starts_a_new_stream(rng):
    policy = LinTS(4)
    policy.select(sphere(rng, 3, 4))
    same, reseeded = policy.copy(), policy.copy(seed=1)
    assert_array_equal(same.sample(), policy.sample())
    assert_array_equal(reseeded.sample(), LinTS(4, seed=1).sample())
    with pytest.raises(ValueError, match="noise must be"):
        LinTS(4, noise=-1)
