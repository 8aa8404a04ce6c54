import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from linucb import ArmSet, LinUCB, VectorLinUCB
from support import RADII, sphere, state


@pytest.mark.parametrize("settings", RADII)
@pytest.mark.parametrize(("n", "count", "d"), [(1, 1, 1), (5, 2, 3), (7, 27, 9), (70, 300, 16)])
def test_it_equals_separate_policies(rng, settings, n, count, d):
    vector, singles = VectorLinUCB(d, n, **settings), [LinUCB(d, **settings) for _ in range(n)]
    common = sphere(rng, count, d)
    arm_set = ArmSet(common)
    for t in range(24):
        stacked = np.asarray(sphere(rng, n, count, d), order="CF"[t % 2])
        arms = [stacked, common, arm_set][t % 3]
        each = stacked if t % 3 == 0 else np.broadcast_to(common, stacked.shape)
        chosen = vector.select(arms)
        assert chosen.tolist() == [p.select(a) for p, a in zip(singles, each, strict=True)]
        assert_array_equal(vector.ucb(arms), [p.ucb(a) for p, a in zip(singles, each, strict=True)])
        x, y, weights = each[np.arange(n), chosen], rng.normal(size=n), rng.choice([0, 1, 2], n)
        vector.update(x, y, weight=weights)
        for i, policy in enumerate(singles):
            policy.update(x[i], y[i], weight=weights[i])
    for name in ("theta", "radius", "rounds"):
        assert_array_equal(getattr(vector, name), [getattr(policy, name) for policy in singles])
    assert_array_equal(vector[-1].gram, singles[-1].gram)


@pytest.mark.parametrize("settings", RADII)
@pytest.mark.parametrize("d", [1, 3, 8, 9, 20])
def test_small_policies_on_common_arms_equal_separate_ones(rng, settings, d):
    vector, singles = VectorLinUCB(d, 19, **settings), [LinUCB(d, **settings) for _ in range(19)]
    for t in range(1, 40):
        arms = np.tile(sphere(rng, t, d), (2, 1)).astype("fd"[t % 2])
        chosen, y = vector.select(arms), rng.normal(size=19)
        assert chosen.tolist() == [policy.select(arms) for policy in singles]
        with pytest.raises(ValueError, match="NaN in row 18"):
            vector.update(arms[chosen], np.r_[y[1:], np.nan])
        vector.update(arms[chosen], y)
        for i, policy in enumerate(singles):
            policy.update(arms[chosen[i]], y[i])
        assert_array_equal(vector.ucb(arms), [policy.ucb(arms) for policy in singles])
        if t % 10 == 0:
            vector = pickle.loads(pickle.dumps(vector))
        if t % 10 == 5:
            for policy in (vector, *singles):
                policy.merge(policy.copy())
                policy.forget(0.5)
    for name in ("theta", "radius", "rounds"):
        assert_array_equal(getattr(vector, name), [getattr(policy, name) for policy in singles])
    with pytest.raises(ValueError, match="NaN in row 1"):
        vector.select(np.full((2, d), [[0], [np.nan]]))
    vector.select(arms)
    vector.reset()
    assert state(vector) == state(VectorLinUCB(d, 19, **settings))


def test_members_are_copies_with_their_own_streams():
    vector = VectorLinUCB(1, 40, ties="random", seed=2)
    members, arms = list(vector), np.ones((10, 1))
    chosen = vector.select(arms)
    assert len(vector) == len(members) == 40
    assert len(set(chosen)) > 5
    assert chosen.tolist() == [member.select(arms) for member in members]
    members[0].update([1], 1)
    assert type(members[0]) is LinUCB
    assert vector.rounds.sum() == 0


def test_errors_lose_nothing():
    vector = VectorLinUCB(2, 3, ties="random", seed=0)
    before, arms = state(vector), np.ones((3, 4, 2))
    arms[2, 1, 0] = np.nan
    for call, message in [
        (lambda: vector.select(arms), "NaN in row 2, arm 1, column 0"),
        (lambda: vector.select(np.ones((6, 2, 2))), r"\(3, K, d\)"),
        (lambda: vector.select(np.ones((0, 2))), "no arm is left"),
        (lambda: vector.update(np.ones((2, 2)), np.ones(2)), "x must have 3 rows"),
        (lambda: vector.merge(VectorLinUCB(2, 4)), "other must have 3 policies"),
        (lambda: VectorLinUCB(2, 0), "n must be at least 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert state(vector) == before
