"""`merge` adds observations, and `forget` scales them."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linucb
from policies.table import FIXED, each, policies
from support import close, model_arrays, state, unrelated_copy

PROBE = np.array([0.3, -1, 0.5])
UNDISCOUNTED = policies(rows=[row for row in FIXED if "discount" not in row])


@each(UNDISCOUNTED)
def test_merged_shards_equal_one_fit(rng, case):
    whole, merged = case.new(), case.new()
    for n in (0, 4, 160, 28):
        shard, rows = case.new(), case.rows(rng, n)
        for policy in (whole, shard):
            policy.update(**rows)
        before = state(shard)
        merged.merge(shard)
        assert state(shard) == before
    for name, expected in case.readings(whole).items():
        close(case.readings(merged)[name], expected, 1e-10 if name == "gram" else 1e-12)


def test_a_merge_leaves_the_prior_s_width_where_no_shard_has_seen_a_row(rng, player):
    whole, merged = player.new(ridge=0.3), player.new(ridge=0.3)
    for rounds in (0, 1, 40, 7):
        shard = player.new(ridge=0.3)
        for x in rng.normal(size=(rounds, 4, 3)) * [1, 1, 0]:
            for policy in (whole, shard):
                player.learn(policy, x, x[:, 0] + 1)
        merged.merge(shard)
    close(merged.theta, whole.theta, 1e-12)
    assert_allclose(player.widths(merged, [0, 0, 1]), 0.3**-0.5, rtol=1e-14)


@each(UNDISCOUNTED)
def test_forgetting_is_weighting(rng, case):
    policy, weighted = case.new(), case.new()
    for age in reversed(range(30)):
        rows = case.rows(rng, 4)
        policy.forget(0.8)
        policy.update(**rows)
        weighted.update(**rows | {"weight": rows["weight"] * 0.8**age})
    close(case.readings(policy), case.readings(weighted))


@each(policies(rows=FIXED))
def test_keeping_all_changes_nothing_and_keeping_none_gives_the_prior(rng, case):
    policy, blank, offer = case.trained(), case.new(), case.offer(rng)
    assert (blank.theta == case.settings.get("prior_mean", 0)).all()
    policy.forget(1)
    assert state(policy) == state(case.trained())
    for keep in (1e-30, 0):
        policy = case.trained()
        policy.forget(keep)
        close(policy.theta, blank.theta, 1e-13)
        close(policy.width(**offer), blank.width(**offer), 1e-13)
    for name in ("factors", "thetas", "couplings"):
        assert model_arrays(policy)[name].tobytes() == model_arrays(blank)[name].tobytes()


@each(policies())
def test_forgetting_leaves_an_untrained_model_to_the_bit(case):
    policy = case.new()
    policy.forget(0.3)
    assert state(policy) == state(case.new())


def test_a_merge_takes_the_union_by_label():
    first, second = (
        linucb.DisjointLinUCB(1, ["a", "b"], alpha=1),
        linucb.DisjointLinUCB(1, ["c", "a"], alpha=1),
    )
    first.update(["a", "b"], [[1], [1]], [3, 4])
    second.update(["a", "c"], [[1], [1]], [6, 10])
    first.merge(second)
    assert (first.arms, first.rounds.tolist()) == (["a", "b", "c"], [2, 1, 1])
    close(first.theta, [[3], [2], [5]])


def test_what_falls_idle_returns_to_the_prior_without_denormals(rng, player):
    policy = player.trained(ridge=4)
    rows = rng.normal(size=(100, 4, 3)) * [1, 1, 0]
    for t in range(10_000):
        policy.forget(0.9)
        player.learn(policy, rows[t % 100], rows[t % 100, :, 0], weight=[1, 1, 1, 0])
    assert_allclose(player.widths(policy, [0, 0, 1]), 0.5, rtol=1e-13)
    for sizes in map(np.abs, model_arrays(policy).values()):
        assert ((sizes == 0) | ((sizes > 1e-250) & (sizes < 1e6))).all()


def test_a_million_rounds_of_forgetting(rng):
    policy, rows = linucb.DisjointLinUCB(3, 3, ridge=4), list(rng.normal(size=(100, 3)) * [1, 1, 0])
    policy.update([0, 1], np.ones((2, 3)), [1, 1])  # arm 1 falls idle, and arm 2 is never played
    for t in range(10**6):
        policy.forget(0.9)
        policy.update(0, rows[t % 100], 1.0)
    recent = linucb.reference.LinUCB(3, ridge=4)
    recent.update(rows * 5, np.ones(500), weight=0.9 ** np.arange(500)[::-1])
    close(policy.theta, [recent.theta, np.zeros(3), np.zeros(3)], 1e-12)
    close(policy.width(PROBE), [recent.width(PROBE), *[np.linalg.norm(PROBE) / 2] * 2], 1e-12)


def test_doubling_merges_stop_before_the_count_overflows(player):
    policy = player.new()
    player.learn(policy, np.zeros((4, 3)), np.ones(4))
    most = 4 if player.kind in ("LinUCB", "LinTS", "HybridLinUCB") else 1  # rows in one model
    while most < 2**62:
        policy.merge(unrelated_copy(policy))
        most *= 2
    before = state(policy)
    with pytest.raises(ValueError, match=r"more than 2\*\*62 rows"):
        policy.merge(unrelated_copy(policy))
    assert state(pickle.loads(pickle.dumps(policy))) == before


@pytest.mark.parametrize("kind", ["DisjointLinUCB", "HybridLinUCB"])
def test_merge_can_skip_the_arms_that_it_lacks(rng, kind):
    shared = [rng.normal(size=(30, 2))] * (kind == "HybridLinUCB")
    labels, x, y = rng.choice(list("abc"), 30), rng.normal(size=(30, 3)), rng.normal(size=30)
    thetas = []
    for module in (linucb, linucb.reference):
        own, other = (
            getattr(module, kind)(3, *[2] * len(shared), [*a], alpha=1) for a in ("cdb", "abc")
        )
        other.update(labels, x, *shared, y)
        by_hand = own.copy()
        own.merge(other, add_arms=False)
        by_hand.merge(other)
        by_hand.remove_arm("a")
        assert (own.arms, other.arms) == (list("cdb"), list("abc"))
        close(own.theta, by_hand.theta)
        thetas.append(own.theta)
    close(*thetas)
