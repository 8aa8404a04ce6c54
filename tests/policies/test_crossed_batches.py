"""Many users on one catalogue, and the pairs of a user and an item that a policy learns from."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import linucb
from linucb import ArmSet, Crossed, HybridLinUCB, LinUCB, VectorLinUCB
from policies.table import EVERYTHING, LINEAR, VECTOR, each, policies
from support import close, refused, state

USERS = pd.DataFrame([[1.0, 0.5], [1.0, -2.0]], index=["ann", "bo"], columns=["one", "age"])
ITEMS = pd.DataFrame([[1.0, 0], [0, 1], [1, 1]], index=["x", "y", "z"], columns=["p", "q"])


def formed(users, items):
    return np.array([np.kron(u, a) for u, a in zip(users, items, strict=True)], float)


@pytest.mark.parametrize("held_as", [np.asarray, ArmSet, lambda x: ArmSet(x[:2]).extended(x[2:])])
@pytest.mark.parametrize(
    "index",
    [
        1,
        -1,
        slice(1, 3),
        [2, 0],
        slice(0),
        (1, 4),
        (range(3), [4, 0, 2]),
        (..., 1),
        (0, 1, 2),
        ...,
        (0, ...),
        (1, 4, slice(None)),
        (slice(None), 2),
        (),
    ],
    ids=str,
)
def test_it_is_indexed_as_the_formed_array_is(rng, held_as, index):
    users, items = rng.normal(size=(3, 2)), rng.normal(size=(5, 4))
    offer, stack = Crossed(users, held_as(items)), np.kron(users[:, None], items)
    assert (offer.shape, len(offer)) == ((3, 5, 8), 3)
    assert_array_equal(offer[index], stack[index], strict=True)
    assert_array_equal(np.asarray(linucb.reference.Crossed(users, items)), stack, strict=True)


def test_retired_items_are_offered_to_no_user():
    offer = Crossed(np.ones((2, 1)), ArmSet([[3.0], [2.0], [1.0]]).without([0]))
    assert LinUCB(1, alpha=1).top_k(pickle.loads(pickle.dumps(offer)), 3).tolist() == [
        [1, 2],
        [1, 2],
    ]
    assert repr(offer) == "<Crossed of 2 users and 3 arms, dim=1×1>"


@pytest.mark.parametrize(
    ("policy", "users", "message"),
    [
        (
            LinUCB(4, alpha=1),
            [[1, 2], [3, np.nan]],
            "users must be finite, got NaN in row 1, column 1",
        ),
        (LinUCB(4, alpha=1), [[1, 2], [3, 1e50]], "too large"),
        (LinUCB(6, alpha=1), [[1, 2], [3, 4]], "must have 6 features, got 4"),
        (VectorLinUCB(4, 3, alpha=1), [[1, 2], [3, 4]], "users must have 3 rows"),
    ],
)
def test_users_that_do_not_fit_are_refused(policy, users, message):
    with refused(policy, ValueError, message):
        policy.select(Crossed(users, np.eye(2)))


def test_the_labels_of_users_and_items_count():
    policy, offer = VectorLinUCB(4, 2, alpha=1), Crossed(USERS, ITEMS)
    in_stock = pd.DataFrame([[1, 0, 0], [0, 1, 0]], USERS.index, ["z", "y", "x"]).astype(bool)
    best = policy.select(offer, available=in_stock)
    assert best.tolist() == [2, 1]
    for others in ({"available": in_stock[::-1]}, {"members": pd.Series({"bo": 1, "ann": 0})}):
        with pytest.raises(ValueError, match="same labels"):
            policy.select(offer, **others)
    policy.update(offer[range(2), best], [1, 0])
    with pytest.raises(ValueError, match="columns"):
        policy.select(Crossed(USERS[["age", "one"]], ITEMS))


def test_a_subscript_s_labels_count_on_both_axes():
    offer = Crossed(USERS, ITEMS)
    assert_array_equal(offer[pd.Series({"ann": False, "bo": True})], offer[[1]])
    for index in [pd.Series({"bo": True, "ann": False}), (0, ITEMS.p[::-1] > 0)]:
        with pytest.raises(ValueError, match="same labels"):
            offer[index]


def test_as_shared_features_it_is_read_by_its_labels(rng):
    policy = HybridLinUCB(2, 4, ["x", "y", "z"])
    policy.update("x", [1, 2], rng.normal(size=4), 1)
    expected = policy.ucb(USERS, np.asarray(Crossed(USERS, ITEMS)))
    assert_array_equal(policy.ucb(USERS, Crossed(USERS, ITEMS[::-1])), expected)
    with pytest.raises(ValueError, match="same labels"):
        policy.ucb(USERS, Crossed(USERS[::-1], ITEMS))


def test_a_log_takes_the_users_and_the_items_apart():
    items = ArmSet(ITEMS).without([0])
    for contexts, cause in (
        (Crossed(USERS, items), "as arms"),
        ([Crossed([1, 2], items)] * 2, "retired"),
    ):
        with pytest.raises(ValueError, match=cause):
            linucb.evaluate(LinUCB(4, alpha=1), contexts, [1, 2], [0, 1], 1 / 3)


@each(policies(LINEAR + VECTOR, ["alpha", EVERYTHING], dim=6))
@pytest.mark.parametrize("n", [0, 1, 7, 900])
def test_pairs_teach_the_bits_of_the_formed_rows(rng, case, n):
    users, items = rng.normal(size=(n, 2)).astype("f4"), rng.normal(size=(n, 6))[:, ::2]
    rows, (policy, expected) = case.rows(rng, n), (case.trained(), case.trained())
    pairs = pickle.loads(pickle.dumps(Crossed.pairs(users, items)))
    policy.update(**rows | {"x": Crossed.pairs(users, items)})
    expected.update(**rows | {"x": linucb.reference.Crossed.pairs(users, items)})
    assert state(policy) == state(expected)
    assert_array_equal(pairs, formed(users, items).reshape(n, 6), strict=True)


@pytest.mark.parametrize("settings", [{"alpha": 1}, {"noise": 0.1}, {}])
def test_each_member_learns_its_own_pair(rng, settings):
    policy, expected = VectorLinUCB(4, 16, **settings), VectorLinUCB(4, 16, **settings)
    units = np.geomspace(1e3, 1e-9, 16)[:, None]  # so that each must be tuned on its own rows
    for _ in range(5):
        users, items = units * rng.normal(size=(16, 2)), rng.normal(size=(16, 2))
        y = rng.normal(size=16)
        policy.select(np.eye(4))  # which interleaves them, unless they tune themselves
        policy.update(Crossed.pairs(users, items), y)
        expected.update(formed(users, items), y)
        close(policy.theta, expected.theta, 0)


def test_pairs_are_never_formed_whole(rng):
    users, items, y = rng.normal(size=(20_000, 8)), rng.normal(size=(20_000, 8)), np.ones(20_000)
    policy = LinUCB(64)
    tracemalloc.start()
    policy.update(Crossed.pairs(users, items), y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert policy.rounds == 20_000
    assert peak < users.nbytes / 10


def test_pairs_that_do_not_fit_are_refused():
    policy = LinUCB(4)
    with pytest.raises(ValueError, match="items must have 2 rows, one for each of users"):
        Crossed.pairs(np.ones((2, 2)), np.ones((3, 2)))
    with pytest.raises(ValueError, match=r"users must have shape \(n, p\)"):
        Crossed.pairs(np.ones(2), np.ones((2, 2)))
    for items, message in [(np.ones((2, 3)), "4 features"), ([[1, 1], [1, np.inf]], "in row 1")]:
        with refused(policy, ValueError, message):
            policy.update(Crossed.pairs(np.ones((2, 2)), items), [1, 1])


def test_pairs_keep_their_labels():
    shown, clicks = ITEMS[:2].set_axis(USERS.index), pd.Series({"ann": 1, "bo": 0})
    policy, pairs = LinUCB(4, alpha=1), pickle.loads(pickle.dumps(Crossed.pairs(USERS, shown)))
    with refused(policy, ValueError, "same labels"):
        policy.update(pairs, clicks[::-1])
    with refused(policy, ValueError, "same labels"):
        policy.update(Crossed.pairs(USERS.reset_index(drop=True), shown), clicks[::-1])
    with pytest.raises(ValueError, match="set_axis"):
        Crossed.pairs(USERS, shown[::-1])
    policy.update(pairs, clicks)
    assert policy.mean(Crossed(USERS, ITEMS)).shape == (2, 3)
    with pytest.raises(ValueError, match="columns"):
        policy.select(Crossed(USERS, ITEMS[["q", "p"]]))
