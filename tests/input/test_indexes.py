"""Rows are paired by position, with a warning where pandas indexes would pair them otherwise."""

import copy
import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from linucb import (
    ArmSet,
    DisjointLinUCB,
    HybridLinUCB,
    LinTS,
    LinUCB,
    VectorLinUCB,
    evaluate,
    replay,
)
from support import Player, state

ARMS, IDS = ["a", 7, "é", -1], [30, 10, 40, 20]
X = pd.DataFrame(np.sin(np.arange(12) ** 2).reshape(4, 3), IDS, list("uvw"))
Y = pd.Series([0.1, 0.4, 0.3, 0.2], IDS)
LOGGED, MASK = pd.Series(ARMS, IDS), pd.Series([True, False, True, True], IDS)
SHARED, MASKS = X[["v", "w"]], pd.DataFrame(np.eye(4) == 0, IDS, ARMS)
OUTCOME = {"reward": Y, "weight": Y}
CALLS = [
    *(
        (kind, call, {"arms": X, "available": MASK}, more)
        for kind in ("LinUCB", "LinTS")
        for call, more in [("select", {}), ("top_k", {"k": 2})]
    ),
    *((kind, "update", {"x": X} | OUTCOME, {}) for kind in ("LinUCB", "LinTS", "VectorLinUCB")),
    ("DisjointLinUCB", "update", {"arm": LOGGED, "context": X} | OUTCOME, {}),
    ("HybridLinUCB", "update", {"arm": LOGGED, "context": X, "shared": SHARED} | OUTCOME, {}),
    ("DisjointLinUCB", "select", {"context": X, "available": MASKS}, {}),
    ("DisjointLinUCB", "top_k", {"context": X, "available": MASK}, {"k": 2, "per_arm": True}),
    ("HybridLinUCB", "select", {"shared": SHARED, "available": MASK}, {"context": X.iloc[0]}),
    ("HybridLinUCB", "mean", {"context": X, "shared": SHARED}, {"per_arm": True}),
]


@pytest.mark.parametrize(("kind", "call", "indexed", "more"), CALLS)
def test_any_two_arguments_are_compared(kind, call, indexed, more):
    getattr(Player(kind).trained(), call)(**indexed, **more)
    for first, second in itertools.combinations(indexed, 2):
        policy, twin = Player(kind).trained(), Player(kind).trained()
        given = {name: value.to_numpy() for name, value in indexed.items()}
        given |= {first: indexed[first], second: indexed[second][::-1]}
        with pytest.raises(UserWarning, match=f"{first} and {second}|{second} and {first}"):
            getattr(policy, call)(**given, **more)
        assert state(policy) == state(twin)
        with pytest.warns(UserWarning, match="different orders") as caught:
            answer = getattr(policy, call)(**given, **more)
        assert [warning.filename for warning in caught] == [__file__]
        plain = {name: np.asarray(value) for name, value in given.items()}
        assert_array_equal(answer, getattr(twin, call)(**plain, **more))
        assert_array_equal(policy.theta, twin.theta)


@pytest.mark.parametrize("judge", [replay, evaluate])
@pytest.mark.parametrize("name", ["contexts", "actions", "rewards", "propensities"])
def test_a_log(name, judge):
    x, y = (pd.concat([part] * 6, ignore_index=True) for part in (X, Y))
    actions = pd.Series("a", x.index)
    log = {"contexts": x, "actions": actions, "rewards": y, "propensities": y * 0 + 1}
    judge(DisjointLinUCB(3, ["a"]), **log)
    with pytest.warns(UserWarning, match=name) as caught:
        judge(DisjointLinUCB(3, ["a"]), **log | {name: log[name][::-1]})
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("again", [lambda arms: arms, ArmSet, copy.copy, copy.deepcopy])
def test_an_arm_set_keeps_its_index(again):
    arms = again(ArmSet(X))
    LinUCB(3).select(arms, available=MASK)
    for policy in LinUCB(3), LinTS(3):
        with pytest.raises(UserWarning, match="arms and available"):
            policy.select(arms, available=MASK[::-1])


INDEXES = {
    "range": pd.RangeIndex(4),
    "integers": pd.Index(IDS),
    "nullable": pd.Index([30, 10, None, 20], dtype="Int64"),
    "repeats": pd.Index([1, 1, 2, 2]),
    "floats": pd.Index([0.5, np.nan, 1, 2]),
    "strings": pd.Index(list("pqrs")),
    "mixed": pd.Index(["p", 1, pd.NA, (2, 3)], tupleize_cols=False),
    "categories": pd.CategoricalIndex(list("wxyz")),
    "dates": pd.date_range("2020", periods=4),
    "zoned": pd.date_range("2021", periods=4, tz="UTC"),
    "intervals": pd.interval_range(0, 4),
    "pairs": pd.MultiIndex.from_product([[0, 1], ["p", "q"]]),
}


@pytest.mark.parametrize("kind", INDEXES)
def test_only_the_same_labels_in_another_order_warn(kind):
    x = X.set_axis(INDEXES[kind])
    for other in INDEXES.values():
        LinUCB(3).update(x, Y.set_axis(other.copy(deep=True)))
    DisjointLinUCB(3, ARMS).select(x, per_arm=True, available=MASK.set_axis(x.index))
    with pytest.raises(UserWarning, match="x and reward"):
        LinUCB(3).update(x, Y.set_axis(x.index[::-1]))


@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]", "category", float, object])
def test_the_dtype_of_an_index_does_not_matter(dtype):
    y = Y.set_axis(Y.index.astype(dtype))
    LinUCB(3).update(X, y)
    with pytest.raises(UserWarning, match="x and reward"):
        LinUCB(3).update(X, y[::-1])


def test_features_and_decisions_are_not_compared_with_arms():
    policy, mask = DisjointLinUCB(3, list("wvu")), pd.Series(True, list("wvu"))
    policy.select(X.iloc[0], available=mask)
    policy.select(X[:3].set_axis(list("uvw")), available=mask)
    policy.select([X.iloc[0], X.iloc[1], X.iloc[2]], per_arm=True)


@pytest.mark.parametrize("arms", [ARMS, IDS, list("pqrs")])
@pytest.mark.parametrize("batch", [lambda frame: frame, lambda frame: [frame.to_numpy(), frame]])
@pytest.mark.parametrize("call", ["select", "ucb", "mean", "width"])
def test_rows_for_each_arm_are_compared_with_the_arms(arms, batch, call):
    x, shared = X.set_axis(arms), SHARED.set_axis(arms)
    disjoint, hybrid = (
        getattr(DisjointLinUCB(3, arms), call),
        getattr(HybridLinUCB(3, 2, arms), call),
    )
    hybrid(batch(x), batch(shared), per_arm=True)
    with pytest.raises(UserWarning, match="context is labelled with the arms"):
        disjoint(batch(x[::-1]), per_arm=True)
    with pytest.raises(UserWarning, match="shared is labelled with the arms"):
        hybrid(np.asarray(batch(x)), batch(shared[::-1]), per_arm=True)


def test_available_is_compared_with_the_arms():
    policy, x = DisjointLinUCB(3, [2, 0, 1]), np.ones((1, 3))
    mask = pd.Series([True, False, False], [2, 0, 1])
    text = pd.DataFrame([mask]).rename(columns=str)
    for right in mask, [mask], text, pa.Table.from_pandas(text, preserve_index=False):
        assert policy.select(x, available=right).tolist() == [2]
    text = text.iloc[:, ::-1]
    for wrong in mask[::-1], [mask[::-1]], text, pa.Table.from_pandas(text, preserve_index=False):
        with pytest.raises(ValueError, match="order of `arms`"):
            policy.select(x, available=wrong)
    with pytest.raises(UserWarning, match="order of `arms`"):
        policy.select(x, available=mask.sort_index())  # 0, 1, 2 may be positions


def test_a_mask_is_compared_with_each_table_of_a_batch():
    policy, tables = LinUCB(3), [X, X[::-1]]
    policy.select(tables)  # each decision may have its own order
    policy.select([X, X], available=MASK)
    with pytest.warns(UserWarning, match="available and arms have the same index labels"):
        policy.select(tables, available=MASK)


def test_integer_labels_are_not_made_strings():
    arms = range(10**18, 10**18 + 20_000)
    policy, mask = DisjointLinUCB(1, arms), pd.Series(True, arms)
    tracemalloc.start()
    try:
        policy.select([1], available=mask)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 130 * len(arms)  # two lists of integers; each list of strings would add 76


def test_a_table_of_masks_is_compared_with_the_items():
    items = pd.DataFrame(np.eye(3), index=list("abc"))
    masks, vector = pd.DataFrame([[True, False, False]], columns=list("cba")), VectorLinUCB(3, 1)
    assert vector.select(items, available=masks[list("abc")]) == [2]
    for arms in (items, ArmSet(items)):
        for given in (masks, [masks.iloc[0]]):
            with pytest.warns(UserWarning, match="different orders"):
                vector.select(arms, available=given)
