"""A call on a few arms scores only those, and gives the answer of the call on all of them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linucb
from linucb import ArmSet, DisjointLinUCB, LinTS, LinUCB
from linucb.compat.river import LinUCBDisjoint
from support import close, counted, sphere, state

K, D = 2000, 6


def few_of(rng, *shape):
    """A mask that allows 10 arms in each decision."""
    return rng.permuted(np.broadcast_to(np.arange(shape[-1]) < 10, shape), axis=-1)


def ranked(scores, mask, k):
    return np.argsort(np.where(mask, -scores, np.inf), kind="stable")[..., :k]


def per_arm(rng, hybrid, module=linucb, arms=K):
    """A policy in which each arm has learned three rows."""
    sizes = [D, 3] if hybrid else [D]
    policy = getattr(module, "HybridLinUCB" if hybrid else "DisjointLinUCB")(*sizes, arms, alpha=1)
    features = [sphere(rng, 3 * arms, size) for size in sizes]
    policy.update(np.arange(3 * arms) % arms, *features, rng.normal(size=3 * arms))
    return policy


@pytest.mark.parametrize(
    ("cls", "wrap"), [(LinUCB, np.asarray), (LinUCB, np.float32), (LinUCB, ArmSet), (LinTS, ArmSet)]
)
def test_a_mask_on_rows(rng, cls, wrap):
    d = 200  # so that a score costs more than the check for NaN, which every plain row gets
    policy, arms = cls(d, seed=0), wrap(sphere(rng, K, d))
    policy.update(sphere(rng, 50, d), rng.normal(size=50))
    mask = few_of(rng, K)
    scores = np.asarray(arms) @ policy.copy().sample() if cls is LinTS else policy.ucb(arms)
    with counted() as work:
        assert_array_equal(policy.top_k(arms, 3, available=mask), ranked(scores, mask, 3))
    assert work.widths + work.means == 10


@pytest.mark.parametrize("own_features", [False, True])
@pytest.mark.parametrize(("batch", "masks"), [((), ()), ((7,), ()), ((7,), (7,))])
@pytest.mark.parametrize("hybrid", [False, True])
def test_a_mask_on_models(rng, hybrid, batch, masks, own_features):
    policy, mask = per_arm(rng, hybrid), few_of(rng, *masks, K)
    features = [sphere(rng, *batch, *[K] * own_features, D)]
    features += [sphere(rng, *batch, K, 3)] * hybrid
    expected = ranked(policy.ucb(*features, per_arm=own_features), mask, 3)
    with counted() as work:
        best = policy.top_k(*features, 3, available=mask, per_arm=own_features)
    assert_array_equal(best, expected)
    assert 0 < work.widths <= (1 + hybrid) * 10 * np.prod(batch)


def test_a_bad_row_is_an_error_even_if_its_arm_is_not_available(rng):
    arms, mask = sphere(rng, K, D), np.arange(K) < 10
    arms[-1, 0] = np.nan
    with pytest.raises(ValueError, match=f"row {K - 1}"):
        LinUCB(D, alpha=1).select(arms, available=mask)
    with pytest.raises(ValueError, match="finite"):
        DisjointLinUCB(D, K, alpha=1).select(arms, available=mask, per_arm=True)


def test_river_scores_only_a_short_offer(rng):
    policy, context = LinUCBDisjoint(seed=0), {"a": 1.0, "b": -0.5}
    for arm in range(200):
        policy.update(arm, {"a": rng.normal(), "b": rng.normal()}, rng.normal())
    everyone = policy._bounds([*range(200), "new"], context)
    with counted() as work:
        assert_array_equal(policy._bounds([7, "new", 3], context), everyone[[7, -1, 3]])
    assert work.widths == 3


@pytest.mark.parametrize("hybrid", [False, True])
def test_removed_arms_leave_no_trace(rng, hybrid):
    """Among many arms, a removal leaves a vacant slot until a call visits them all."""
    policy, reference = (
        per_arm(np.random.default_rng(1), hybrid, module, 120)
        for module in (linucb, linucb.reference)
    )
    for step in range(100):
        gone, taught = (int(arm) for arm in rng.choice(reference.arms, 2, replace=False))
        row = [sphere(rng, D)] + [sphere(rng, 3)] * hybrid
        for each in (policy, reference):
            each.remove_arm(gone)
            each.update(taught, *row, 1.0)
            if step % 3 == 0:
                each.add_arm(gone)
        k = len(reference.arms)
        features = [sphere(rng, D)] + [sphere(rng, k, 3)] * hybrid
        options = {"available": rng.permutation(k) < 4, "exclude": [taught]}
        assert policy.select(*features, **options) == reference.select(*features, **options)
        if step % 20 == 19:
            assert policy.copy().arms == reference.arms
    close(policy.theta, reference.theta)


def test_merging_beside_vacant_slots(rng):
    policy, other = per_arm(rng, False), DisjointLinUCB(D, [5, "new", 9], alpha=1)
    other.update([5, "new", 9], sphere(rng, 3, D), np.ones(3))
    twin = policy.copy()
    for each in (policy, twin):
        each.remove_arm(5)
        each.remove_arm(2)
    assert len(twin.arms) == K - 2
    twin.select(np.ones(D))  # a decision among all the arms erases the vacant slots
    for each in (policy, twin):
        each.merge(other)
    assert state(policy) == state(twin)
    assert policy.arms[-2:] == [5, "new"]


def test_a_short_batch_among_many_arms_equals_its_rows(rng):
    batch, arms, x = per_arm(rng, False), [900, 3, 900, 41], sphere(rng, 4, D)
    rows = batch.copy()
    batch.update(arms, x, x[:, 0])
    for arm, row in zip(arms, x, strict=True):
        rows.update(arm, row, row[0])
    assert_array_equal(batch.theta, rows.theta)
