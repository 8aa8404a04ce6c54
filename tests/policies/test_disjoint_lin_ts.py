import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import linucb
from linucb import DisjointLinTS, DisjointLinUCB
from support import close, prior, state


@pytest.mark.parametrize("per_arm", [False, True])
@pytest.mark.parametrize(("d", "k"), [(1, 2), (7, 9), (3, 300)])
def test_it_matches_the_reference_draw_for_draw(rng, d, k, per_arm):
    settings = {"noise": 0.4, "seed": 9, "discount": 0.99} | prior(rng, d)
    pair = [module.DisjointLinTS(d, k + 1, **settings) for module in (linucb, linucb.reference)]
    for policy in pair:
        policy.remove_arm(1)
    for batch in [(), (5,)] * 4:
        x = rng.normal(size=(*batch, *[k] * per_arm, d))
        mask = rng.random((*batch, k)) < rng.choice([0.02, 0.8])
        mask[..., -1] = True
        options = {"available": mask, "exclude": [0], "per_arm": per_arm}
        assert_array_equal(*(policy.select(x, **options) for policy in pair))
        assert_array_equal(*(policy.top_k(x, 3, fill=-1, **options) for policy in pair))
        close(*(policy.probabilities(x, draws=3, **options) for policy in pair))
        rows = rng.choice(pair[0].arms, 20), rng.normal(size=(20, d)), rng.normal(size=20)
        for policy in pair:
            policy.update(*rows)
        close(*(policy.width(x, per_arm=per_arm) for policy in pair))
    close(*(policy.theta for policy in pair))


def test_scores_follow_the_posterior():
    policy, x = DisjointLinTS(2, ["a", "b"], noise=0.5, seed=0), np.array([1, 0.5])
    policy.update(["a", "a", "b"], [[1, 0], [1, 1], [0, 1]], [1, 0.5, 0])
    (a, b), deviation = policy.mean(x), 0.5 * np.linalg.norm(policy.width(x))
    share = np.mean(policy.select(np.tile(x, (100_000, 1))) == "a")
    close(share, stats.norm.cdf((a - b) / deviation), 0.005)


def test_threads_change_no_choice(rng, threads):
    x, found = rng.normal(size=(3000, 20)), []
    for count in (1, 2):
        threads(count)
        policy = DisjointLinTS(20, 30, seed=0, epsilon=0.1)
        found.append((np.array(policy.choose(x, draws=5)).tolist(), state(policy)))
    assert found[0] == found[1]


def test_it_has_no_upper_bound():
    policy = DisjointLinTS(2, 3)
    assert not any(hasattr(policy, name) for name in ("ucb", "radius", "alpha", "ties"))
    with pytest.raises(TypeError, match="other must be a DisjointLinTS"):
        policy.merge(DisjointLinUCB(2, 3))
