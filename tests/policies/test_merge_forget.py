import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import linucb
from support import RADII, Player, close, state, trained_pair

PROBE = np.array([0.3, -1, 0.5])


def test_merged_shards_equal_one_fit(rng, player):
    whole, merged = player.new(ridge=0.3), player.new(ridge=0.3)
    for rounds in (0, 1, 40, 7):
        shard = player.new(ridge=0.3)
        for x in rng.normal(size=(rounds, 4, 3)) * [1, 1, 0]:  # no shard sees the last feature
            for policy in (whole, shard):
                player.learn(policy, x, x[:, 0] + 1)
        before = state(shard)
        merged.merge(shard)
        assert state(shard) == before
    close(merged.theta, whole.theta, 1e-12)
    assert_array_equal(merged.rounds, whole.rounds)
    close(player.widths(merged, PROBE), player.widths(whole, PROBE), 1e-12)
    assert_allclose(player.widths(merged, [0, 0, 1]), 0.3**-0.5, rtol=1e-14)


@pytest.mark.parametrize("settings", RADII)
@pytest.mark.parametrize("d", [1, 9, 40])
def test_they_match_the_reference(rng, settings, d):
    pair, others = trained_pair(rng, d, **settings), trained_pair(rng, d, 200, **settings)
    for keep in (1, 0.9, 1e-3, 1e-300, 0):
        for policy, other in zip(pair, others, strict=True):
            policy.merge(other)
            policy.forget(keep)
        for name in ("theta", "gram", "radius", "log_det_ratio", "rounds"):
            close(*(getattr(policy, name) for policy in pair), 1e-9)


def test_a_merge_takes_the_union_by_label():
    first, second = linucb.DisjointLinUCB(1, ["a", "b"]), linucb.DisjointLinUCB(1, ["c", "a"])
    first.update(["a", "b"], [[1], [1]], [3, 4])
    second.update(["a", "c"], [[1], [1]], [6, 10])
    first.merge(second)
    assert (first.arms, first.rounds.tolist()) == (["a", "b", "c"], [2, 1, 1])
    close(first.theta, [[3], [2], [5]])


def test_bad_calls_lose_nothing(player):
    policy = player.trained()
    before, wider = state(policy), type(policy)(4, *player.sizes[1:])
    stranger = Player("LinTS" if player.kind == "LinUCB" else "LinUCB").new()
    for other, error, message in [
        (policy, ValueError, "itself"),
        (wider, ValueError, "other must have dim=3, got 4"),
        (player.new(ridge=2), ValueError, "same ridge"),
        (stranger, TypeError, f"other must be a {player.kind}"),
    ]:
        with pytest.raises(error, match=message):
            policy.merge(other)
    for keep in (-0.1, 1.1, np.nan):
        with pytest.raises(ValueError, match="keep must be between 0 and 1"):
            policy.forget(keep)
    policy.forget(1)
    assert state(policy) == before


def test_forgetting_is_weighting_and_zero_gives_the_prior(rng, player):
    policy, weighted = player.new(), player.new()
    for age, x in reversed(list(enumerate(rng.normal(size=(30, 4, 3))))):
        policy.forget(0.8)
        player.learn(policy, x, x[:, 0])
        player.learn(weighted, x, x[:, 0], weight=0.8**age)
    close(policy.theta, weighted.theta)
    close(player.widths(policy, PROBE), player.widths(weighted, PROBE))
    policy.forget(0)
    for name in ("factors", "thetas", "couplings"):
        assert state(policy)[name] == state(player.new())[name]


def test_what_falls_idle_returns_to_the_prior_without_denormals(rng, player):
    policy = player.trained(ridge=4)
    rows = rng.normal(size=(100, 4, 3)) * [1, 1, 0]
    for t in range(10_000):
        policy.forget(0.9)
        player.learn(policy, rows[t % 100], rows[t % 100, :, 0], weight=[1, 1, 1, 0])
    assert_allclose(player.widths(policy, [0, 0, 1]), 0.5, rtol=1e-13)
    for name in ("factors", "thetas", "totals", "couplings"):
        sizes = np.abs(policy._snapshot()[name])
        assert ((sizes == 0) | ((sizes > 1e-250) & (sizes < 1e6))).all()


def test_forgetting_leaves_an_untrained_model_to_the_bit(player):
    policy = player.new(ridge=3)
    policy.forget(0.3)
    assert state(policy) == state(player.new(ridge=3))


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
        policy.merge(policy.copy())
        most *= 2
    before = state(policy)
    with pytest.raises(ValueError, match=r"more than 2\*\*62 rows"):
        policy.merge(policy.copy())
    assert state(pickle.loads(pickle.dumps(policy))) == before
