"""Where two arguments carry labels along one axis, they agree, or are aligned, or are refused."""

import copy
import itertools
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from linucb import (
    ArmSet,
    Crossed,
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
BY_ROW = [
    *((kind, "update", {"x": X} | OUTCOME) for kind in ("LinUCB", "LinTS", "VectorLinUCB")),
    ("VectorLinUCB", "update", {"x": X, "reward": Y, "members": pd.Series([1, 0, 1, 2], IDS)}),
    ("DisjointLinUCB", "update", {"arm": LOGGED, "context": X} | OUTCOME),
    ("HybridLinUCB", "update", {"arm": LOGGED, "context": X, "shared": SHARED} | OUTCOME),
    ("DisjointLinUCB", "select", {"context": X, "available": MASKS}),
]
OTHER_LABELS = {
    "reversed": lambda value: value[::-1],
    "one differs": lambda value: value.rename({20: 50}),
    "none is shared": lambda value: value.set_axis(value.index + 1),
    "default": lambda value: value.reset_index(drop=True),
}


@pytest.mark.parametrize("change", OTHER_LABELS.values(), ids=OTHER_LABELS)
@pytest.mark.parametrize(("kind", "call", "indexed"), BY_ROW)
def test_any_two_arguments_must_have_the_same_rows(kind, call, indexed, change):
    policy, twin = Player(kind).trained(), Player(kind).trained()
    plain = {name: value.to_numpy() for name, value in indexed.items()}
    for first, second in itertools.combinations(indexed, 2):
        given = plain | {first: indexed[first], second: change(indexed[second])}
        with pytest.raises(ValueError, match=f"({first} and {second}|{second} and {first}) must"):
            getattr(policy, call)(**given)
    assert state(policy) == state(twin)
    assert_array_equal(getattr(policy, call)(**indexed), getattr(twin, call)(**plain))
    assert_array_equal(policy.theta, twin.theta)


def test_a_refusal_names_the_labels_and_both_cures():
    cures = "by label, reindex reward, and to pair them by position, pass it as a plain array"
    with pytest.raises(ValueError, match=f"got 10 and 40 at position 1; to pair them {cures}"):
        LinUCB(3).update(X, Y.iloc[[0, 2, 1, 3]])


def test_default_labels_do_not_hide_a_conflict_between_two_others():
    named = Y.set_axis(list("pqrs"))
    with pytest.raises(ValueError, match="reward and weight must"):
        LinUCB(3).update(X.reset_index(drop=True), named, weight=named[::-1])


@pytest.mark.parametrize("judge", [replay, evaluate])
@pytest.mark.parametrize("name", ["contexts", "actions", "rewards", "propensities"])
def test_a_log(name, judge):
    x, y = (pd.concat([part] * 6, ignore_index=True) for part in (X, Y))
    actions = pd.Series("a", x.index)
    log = {"contexts": x, "actions": actions, "rewards": y, "propensities": y * 0 + 1}
    judge(DisjointLinUCB(3, ["a"], alpha=1), **log)
    with pytest.raises(ValueError, match=f"{name} .*must have the same labels"):
        judge(DisjointLinUCB(3, ["a"], alpha=1), **log | {name: log[name][::-1]})


def offered(policy, arms, available, **options):
    return sorted(policy.top_k(arms, 9, available=available, **options).ravel().tolist())


def pickled(value):
    return pickle.loads(pickle.dumps(value))


OFFERS = {
    "frame": lambda x: x,
    "set": ArmSet,
    "set of a set": lambda x: ArmSet(ArmSet(x)),
    "copied": lambda x: copy.copy(ArmSet(x)),
    "pickled": lambda x: pickled(ArmSet(x)),
    "without": lambda x: ArmSet(x).without([]),
    "extended": lambda x: pickled(ArmSet(x[:1]).extended(x[1:3]).extended(ArmSet(x[3:]))),
    "crossed": lambda x: Crossed([1], x),
    "crossed set": lambda x: pickled(Crossed([1], ArmSet(x))),
}


@pytest.mark.parametrize("labels", [IDS, list("pqrs"), pd.MultiIndex.from_arrays([IDS, ARMS])])
@pytest.mark.parametrize("form", OFFERS.values(), ids=OFFERS)
def test_a_mask_is_read_by_the_labels_of_the_offer(form, labels):
    arms, mask = form(X.set_axis(labels)), MASK.set_axis(labels)
    masks = pd.DataFrame([mask[::-1]])
    for policy in LinUCB(3, alpha=1), LinTS(3, ridge=1), VectorLinUCB(3, 1, alpha=1):
        assert offered(policy, arms, mask) == offered(policy, arms, mask[::-1]) == [0, 2, 3]
    assert VectorLinUCB(3, 1, alpha=1).probabilities(arms, available=~masks).tolist() == [
        [0, 1, 0, 0]
    ]
    assert offered(LinUCB(3, alpha=1), form(X.set_axis(labels).iloc[[3, 1, 0, 0]]), mask) == [
        0,
        2,
        3,
    ]
    for wrong in mask.iloc[[0, 1, 2, 2]], mask.set_axis([5, 6, 7, 8]):
        with pytest.raises(ValueError, match="arms and available must have the same labels"):
            LinUCB(3, alpha=1).select(arms, available=wrong)


def test_a_mask_may_cover_a_whole_catalogue():
    assert offered(LinUCB(3), X.loc[[20, 10]], MASK) == [0]


def test_rows_that_are_added_without_labels_agree_with_any():
    plain, mask = X.to_numpy(), MASK.set_axis(MASK.index + 2**60)
    x = X.set_axis(mask.index)
    for arms in ArmSet(x[:2]).extended(plain[2:]), ArmSet(plain[:2]).extended(x[2:]):
        assert offered(LinUCB(3, alpha=1), arms, mask) == [0, 2, 3]
        with pytest.raises(ValueError, match="same labels"):
            LinUCB(3, alpha=1).select(arms, available=mask.iloc[[1, 0, 3, 2]])


def test_a_default_index_goes_on_counting():
    x, mask = X.reset_index(drop=True), MASK.reset_index(drop=True)
    arms = ArmSet(x[:2]).extended(x[:1]).extended(x[:1].to_numpy())
    assert offered(LinUCB(3, alpha=1), arms, mask) == [0, 2, 3]
    with pytest.raises(ValueError, match="same labels"):
        LinUCB(3, alpha=1).select(arms, available=mask[::-1])


def test_an_index_is_not_taken_for_row_numbers():
    x = X.set_axis([3, 2, 1, 0])
    for call in (
        lambda rows: LinUCB(3, alpha=1).select(x, exclude=rows),
        ArmSet(x).without,
        ArmSet(x).__getitem__,
    ):
        with pytest.raises(ValueError, match="must hold row numbers, got a pandas Index"):
            call(x.index[:1])
    x = x.sort_index()
    assert ArmSet(x).without(x.index[:1]).retired.tolist() == [0]


def test_a_mask_that_picks_rows_must_agree_too():
    for arms in ArmSet(X), Crossed([1], X):
        assert_array_equal(arms[MASK], X[MASK])
        assert_array_equal(arms[MASK, 1:], X[MASK].iloc[:, 1:])
        for subscript in MASK[::-1], (MASK[::-1], slice(None)), (MASK[::-1], 0), (MASK[::-1], ...):
            with pytest.raises(ValueError, match="same labels"):
                arms[subscript]
    with pytest.raises(ValueError, match="same labels"):
        Crossed(np.ones((2, 1)), X)[:, MASK[::-1], 0]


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
def test_only_default_labels_agree_with_others_and_never_with_numbers(kind):
    x, numbers = X.set_axis(INDEXES[kind]), {"integers", "nullable", "repeats", "floats"}
    for other, index in INDEXES.items():
        y = Y.set_axis(index.copy(deep=True))
        pair = {kind, other}
        is_same = len(pair) == 1 or pair == {"integers", "nullable"}  # but for a missing label
        if is_same or ("range" in pair and not pair & numbers):
            LinUCB(3).update(x, y)
        else:
            with pytest.raises(ValueError, match="x and reward"):
                LinUCB(3).update(x, y)
    with pytest.raises(ValueError, match="x and reward"):
        LinUCB(3).update(x, Y.set_axis(x.index[::-1]))


@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]", "category", "u8", float, object, str])
def test_the_dtype_of_an_index_does_not_matter(dtype):
    y = Y.set_axis(Y.index.astype(dtype))
    LinUCB(3).update(X, y)
    with pytest.raises(ValueError, match="x and reward"):
        LinUCB(3).update(X, y[::-1])


def test_features_and_decisions_are_not_compared_with_arms():
    policy, mask = DisjointLinUCB(3, list("wvu"), alpha=1), pd.Series(True, list("wvu"))
    policy.select(X.iloc[0], available=mask)
    policy.select(X[:3].set_axis(list("uvw")), available=mask)
    policy.select([X.iloc[0], X.iloc[1], X.iloc[2]], per_arm=True)


@pytest.mark.parametrize("arms", [ARMS, IDS, list("pqrs")])
@pytest.mark.parametrize("call", ["probabilities", "ucb", "mean", "width"])
def test_rows_for_each_arm_are_read_by_label(arms, call):
    x, shared, policy = X.set_axis(arms), SHARED.set_axis(arms), HybridLinUCB(3, 2, arms, alpha=1)
    policy.update(arms, X, SHARED, Y)
    method = getattr(policy, call)
    expected = method(X.to_numpy(), SHARED.to_numpy(), per_arm=True)
    assert_array_equal(method(x[::-1], shared.iloc[[1, 2, 3, 0]], per_arm=True), expected)
    assert_array_equal(method([x.to_numpy(), x], [shared] * 2, per_arm=True), [expected] * 2)
    with pytest.raises(ValueError, match="`arms` and context must have the same labels"):
        method([x.to_numpy(), x[::-1]], [shared] * 2, per_arm=True)
    with pytest.raises(ValueError, match="`arms` and shared must have the same labels"):
        method(x, shared.rename({arms[3]: "other"}), per_arm=True)


def test_available_is_read_by_the_labels_of_named_arms():
    policy, x = DisjointLinUCB(3, [2, 0, 1], alpha=1), np.ones((1, 3))
    mask = pd.Series([False, False, True], [1, 0, 2])
    text = pd.DataFrame([mask]).rename(columns=str)
    for given in mask, [mask], text, pa.Table.from_pandas(text, preserve_index=False):
        assert policy.select(x, available=given).tolist() == [2]
    with pytest.raises(ValueError, match="`arms` and available must have the same labels"):
        policy.select(x, available=mask.sort_index())  # 0, 1, 2 may be labels or positions


@pytest.mark.parametrize("arms", [list("xyz"), [0, 1, 2]])
@pytest.mark.parametrize("gone", [0, 2])
def test_a_mask_from_before_the_arms_changed_is_refused(arms, gone):
    policy, mask = DisjointLinUCB(1, arms, alpha=1), pd.Series([True, False, True], arms)
    policy.remove_arm(arms[gone])
    policy.add_arm(3)
    with pytest.raises(ValueError, match="`arms` and available must have the same labels"):
        policy.select([1], available=mask)


@pytest.mark.parametrize("arms", [list("xyz"), [101, 205, 2]])
def test_default_labels_on_one_side_are_positions(arms):
    flags = [False, True, False]
    assert DisjointLinUCB(1, arms, alpha=1).select([1], available=pd.Series(flags)) == arms[1]
    assert DisjointLinUCB(1, 3, alpha=1).select([1], available=pd.Series(flags, arms)) == 1


def test_numbered_arms_leave_two_other_sets_of_labels_to_agree():
    with pytest.raises(ValueError, match="available and context must have the same labels"):
        DisjointLinUCB(3, 4, alpha=1).select(X, available=MASK[::-1], per_arm=True)


def test_each_decision_of_a_batch_may_have_other_arms():
    policy, tables, masks = LinUCB(3, alpha=1), [X, X[::-1]], [~MASK, ~MASK[::-1]]
    assert policy.select(tables, available=masks).tolist() == [1, 2]
    assert policy.select(np.array(tables), available=masks).tolist() == [1, 2]
    assert policy.select([X, X], available=~MASK).tolist() == [1, 1]
    for wrong in MASK, masks[::-1]:
        with pytest.raises(ValueError, match="arms and available must have the same labels"):
            policy.select(tables, available=wrong)
    with pytest.raises(ValueError, match="the entries of available must have the same labels"):
        VectorLinUCB(3, 2, alpha=1).select(X.to_numpy(), available=masks)


def test_a_named_tuple_is_a_row_with_column_names():
    frame, policy = pd.DataFrame(np.eye(2), columns=["u", "v"]), LinUCB(2, alpha=1)
    policy.update(next(frame.itertuples(index=False)), 1)
    assert policy.mean(list(frame.itertuples(index=False))) == pytest.approx([0.5, 0])
    with pytest.raises(ValueError, match="put them in that order"):
        policy.mean(next(frame[["v", "u"]].itertuples(index=False)))


def test_fields_that_pandas_has_renamed_are_no_names():
    frame, policy = pd.DataFrame(np.eye(2), columns=["age", "net pay"]), LinUCB(2, alpha=1)
    policy.update(frame, [1, 0])
    assert policy.mean(next(frame.itertuples(index=False))) == pytest.approx(0.5)


def test_a_stored_index_of_text_is_refused_by_name():
    with pytest.raises(TypeError, match="string column '__index_level_0__'"):
        LinUCB(1, alpha=1).select(pa.table(pd.DataFrame({"u": [1, 2]}, index=["hat", "cap"])))


def test_integer_labels_are_not_made_strings():
    arms = range(10**18, 10**18 + 20_000)
    policy, mask = DisjointLinUCB(1, arms, alpha=1), pd.Series(True, arms)
    tracemalloc.start()
    try:
        policy.select([1], available=mask)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 130 * len(arms)  # two lists of integers; each list of strings would add 76
