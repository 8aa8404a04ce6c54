"""A vector without `n`, whose members are IDs."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import linucb
from linucb import ArmSet, LinUCB, VectorLinUCB, reference
from support import close, refused, rewritten, sphere, state

IDS = ["u0", 1, "1", 2**64 - 1, -5, "é", *(f"user-{i}" for i in range(34))]
SETTINGS = [
    {"alpha": 0.5, "epsilon": 0.3, "ties": "random"},
    {"noise": 0.05, "discount": 0.9},
    {"epsilon": 0.2},
]


def reloaded(policy):
    policy.save(file := io.BytesIO())
    return linucb.load(file)


def some(rng, count):
    return [IDS[i] for i in rng.integers(len(IDS), size=count)]


@pytest.mark.parametrize("settings", SETTINGS, ids=["alpha", "rising", "tuned"])
@pytest.mark.parametrize("dim", [3, 33])
def test_members_come_and_go_as_in_the_reference(rng, settings, dim):
    pair = [module.VectorLinUCB(dim, seed=4, **settings) for module in (linucb, reference)]
    arms = rng.normal(size=(9, dim))
    for step in range(40):
        members, x, y = some(rng, 6), sphere(rng, 6, dim), rng.normal(size=6)
        gone = [member for member in pair[0].members if rng.random() < 0.03]
        for i, policy in enumerate(pair):
            policy.remove(gone)
            policy.update(x, y, members=members[0] if step % 4 == 0 else members)
            if step % 9 == 5:
                shard = type(policy)(dim, **settings)
                shard.update(x[::-1], y, members=[*members[:4], "new", step])
                policy.merge(shard)
            if step % 13 == 7:
                policy.forget(0.8)
                pair[i] = policy.copy(seed=step)
        if step % 5 == 2:
            pair[0] = reloaded(pair[0]) if step % 2 else pickle.loads(pickle.dumps(pair[0]))
        assert pair[0].members == pair[1].members
        for name in ("theta", "rounds", "radius", "ridge"):
            close(*(getattr(policy, name) for policy in pair), 1e-7)
        for asked in (some(rng, 8), IDS[step], None):
            close(*(policy.mean(arms, members=asked) for policy in pair), 1e-7)
            assert_array_equal(*(policy.top_k(arms, 3, members=asked) for policy in pair))


def test_an_unknown_id_is_blank_and_joins_only_by_learning(rng):
    users, arms = VectorLinUCB(4, alpha=1), ArmSet(sphere(rng, 50, 4), ids=range(100, 150))
    before = state(users)
    assert_array_equal(users.top_k(arms, 3, members="u"), LinUCB(4, alpha=1).top_k(arms, 3))
    assert users.ucb(arms, members=range(1000)).shape == (1000, 50)
    users.update(np.empty((0, 4)), [], members="u")
    assert (state(users), users.members, len(users), users["u"].rounds) == (before, [], 0, 0)
    assert (users.theta.shape, users.select(arms).shape, users.ridge) == ((0, 4), (0,), 1)

    users.update(arms[[100, 101, 102]], [1, 0, 1], members=pd.Series(["b", "a", "b"]))
    assert (users.members, users.rounds.tolist(), users.n) == (["b", "a"], [2, 1], 2)
    assert ("a" in users, "u" in users, [one.rounds for one in users]) == (True, False, [2, 1])
    users.update(arms[[100, 101]], [1, 1])
    users.remove(["b"])
    assert (users.members, users.rounds.tolist(), users["b"].rounds) == (["a"], [2], 0)
    users.reset()
    assert state(users) == before


def test_a_removed_member_leaves_nothing_in_a_file(rng):
    x = sphere(rng, 40, 32)
    users, others = VectorLinUCB(32, alpha=1), VectorLinUCB(32, alpha=1)
    users.update(x, x[:, 0], members=range(40))
    others.update(x[1:], x[1:, 0], members=range(1, 40))
    users.remove([0])
    assert state(users) == state(others)


def test_members_that_take_the_same_slot_draw_other_numbers():
    users, slates = VectorLinUCB(1, alpha=0, epsilon=1, seed=0), set()
    for name in "abcdef":
        users.update([1], 0, members=name)
        slates.add(tuple(users.top_k(np.ones((99, 1)), 5, members=name)))
        users.remove([name])
    assert len(slates) == 6


def test_the_copy_of_a_member_keeps_its_lineage_when_others_go():
    users = VectorLinUCB(1, alpha=1)
    users.update([[1], [1]], [1, 0], members=["a", "b"])
    first, second = users["a"].copy(), users["b"].copy()
    users.remove(["a"])
    first.merge(users["b"])
    with pytest.raises(ValueError, match="shares rows"):
        second.merge(users["b"])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda v: v.update([[1, 0], [np.nan, 0]], [1, 1], members=["new", "a"]),
            ValueError,
            "row 1",
        ),
        (lambda v: v.update(np.eye(2), [1, 1], members=["x", "y", "z"]), ValueError, "3 rows"),
        (lambda v: v.update([1e200, 0], 1, members="new"), ValueError, "overflow|too large"),
        (lambda v: v.update(np.eye(2), [1, 1], members=["new", None]), ValueError, "missing"),
        (lambda v: v.select(np.eye(2), members=1.0), TypeError, "a string or an integer"),
        (lambda v: v.remove(["a", "z"]), KeyError, "no member 'z'"),
        (lambda v: v.remove(["a", "a"]), ValueError, "'a' is repeated"),
        (lambda v: v.remove("a"), TypeError, "a collection"),
        (lambda v: v.grow(1), ValueError, "members are IDs"),
        (lambda v: v.merge(VectorLinUCB(2, 1, alpha=1)), ValueError, "IDs, or of neither"),
        (lambda v: v.merge(v.copy()), ValueError, "shares rows"),
        (lambda v: VectorLinUCB(2, 3).remove([1]), ValueError, "members are numbered"),
        (lambda v: VectorLinUCB(2, 3).select(np.eye(2), members=-1), ValueError, "got -1"),
        (lambda v: VectorLinUCB(2, ["a"]), TypeError, "n must be an integer"),
    ],
)
def test_a_bad_call_adds_and_loses_no_member(call, error, message):
    users = VectorLinUCB(2, alpha=1, seed=0)
    users.update([1, 0], 1, members="a")
    with refused(users, error, message):
        call(users)


@pytest.mark.parametrize(("ids", "message"), [(["a", "a"], "distinct"), (["a"], "shapes disagree")])
def test_a_file_with_other_ids_than_models_is_refused(tmp_path, ids, message):
    users = VectorLinUCB(2, alpha=1)
    users.update(np.eye(2), [1, 1], members=["a", "b"])
    users.save(path := tmp_path / "users.npz")
    rewritten(path, lambda members: members["header"]["sizes"].update(n=ids))
    with pytest.raises(ValueError, match=message):
        linucb.load(path)
