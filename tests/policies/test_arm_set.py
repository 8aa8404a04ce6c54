"""An ArmSet is immutable, reads as an array, and gives new sets by `extended` and `without`."""

import contextlib
import copy
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from linucb import ArmSet, LinearBandit, LinTS, LinUCB, VectorLinUCB, reference, simulate
from support import counted, sphere


def grown(arms, first, step=1):
    arm_set = ArmSet(arms[:first])
    for start in range(first, len(arms), step):
        arm_set = arm_set.extended(arms[start : start + step])
    return arm_set


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_it_is_an_immutable_copy(rng, dtype):
    arms = sphere(rng, 10, 3).astype(dtype)
    arm_set, original = ArmSet(arms), arms.copy()
    arms[:] = 0
    for same in (arm_set, pickle.loads(pickle.dumps(arm_set)), copy.deepcopy(arm_set)):
        assert (len(same), same.shape, same[0].dtype) == (10, (10, 3), dtype)
        assert_array_equal(same[[4, -1]], original[[4, -1]])
        assert_array_equal(np.asarray(same), original)
    row = ArmSet(original)[2]
    assert_array_equal(row, original[2])
    with pytest.raises(ValueError, match="read-only"):
        row[0] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        row.flags.writeable = True
    with pytest.raises(ValueError, match="arms must have 4 features, got 3"):
        LinUCB(4, alpha=1).select(arm_set)
    with pytest.raises(ValueError, match="no arm is left"):
        LinUCB(3, alpha=1).select(ArmSet(original[:0]))


VIEWS = {
    "asarray": np.asarray,
    "__array__": lambda arms: arms.__array__(),
    "no copy": lambda arms: arms.__array__(np.float64, copy=False),
    "ellipsis": lambda arms: arms[...],
    "row": lambda arms: arms[0],
    "iteration": lambda arms: next(iter(arms)),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize(
    "change",
    [
        lambda array: setattr(array, "shape", (1, -1)),
        lambda array: setattr(array, "dtype", np.int64),
        lambda array: (array.setflags(write=True), array.fill(0)),
    ],
    ids=["shape", "dtype", "writeable"],
)
@pytest.mark.filterwarnings("ignore:Setting the (shape|dtype):DeprecationWarning")  # NumPy's own
def test_no_view_changes_it(rng, view, change):
    arms = sphere(rng, 4, 3)
    arm_set = ArmSet(arms)
    array = view(arm_set)
    while isinstance(array, np.ndarray):
        with contextlib.suppress(ValueError):
            change(array)
        array = array.base
    assert arm_set.shape == (4, 3)
    assert_array_equal(np.asarray(arm_set), arms, strict=True)


def test_another_dtype_needs_a_copy():
    arm_set = ArmSet(np.eye(2))
    assert np.asarray(arm_set, np.float32).dtype == np.float32
    with pytest.raises(ValueError, match="needs a copy to be float32"):
        arm_set.__array__(np.float32, copy=False)


@pytest.mark.parametrize(("d", "dtype"), [(3, "f8"), (12, "f4"), (30, "f4"), (56, "f8")])
@pytest.mark.parametrize("first", [0, 1500])
@pytest.mark.parametrize(
    ("cls", "settings"),
    [(LinUCB, {"noise": 0.1}), (LinUCB, {"ties": "random", "seed": 0}), (LinTS, {"seed": 0})],
)
def test_sets_that_branch_give_the_plain_array_s_answers(rng, d, dtype, first, cls, settings):
    pool = sphere(rng, 3000, d).astype(dtype)  # few enough for rows to repeat
    policy = cls(d, **settings)
    versions = [(ArmSet(pool[:first]), pool[:first], np.ones(first, bool))]
    for t in range(300):
        arm_set, arms, live = versions[rng.integers(len(versions)) if t % 20 > 16 else -1]
        options = {"available": rng.random(len(arms)) < [0.05, 0.9][t % 2]} if t % 5 == 0 else {}
        k, mask = rng.choice([1, 4]), live & options.get("available", True)
        expected = policy.copy().top_k(np.asfortranarray(arms), k, available=mask)
        assert_array_equal(policy.top_k(arm_set, k, **options), expected)
        policy.update(arm_set[expected], arms[expected, 0] + 0.1 * rng.normal(size=len(expected)))
        if t % 100 == 50:
            policy.forget(0.8)

        added = pool[rng.integers(3000, size=rng.choice([0, 1, 1, 1, 10, 120]))]
        gone = np.flatnonzero(rng.random(len(arms)) < (0.8 if t % 90 == 40 else 0.001))
        gone = np.r_[gone, expected[: t % 2]]
        live = np.r_[live, np.ones(len(added), bool)]
        live[gone] = False
        versions.append((arm_set.without(gone).extended(added), np.r_[arms, added], live))
    for arm_set, arms, live in versions[::30]:
        assert_array_equal(np.asarray(arm_set), arms, strict=True)
        assert_array_equal(arm_set.retired, np.flatnonzero(~live), strict=True)


@pytest.mark.parametrize("sizes", [[5000], [1, 4096], [700, 30], [20_000, 3, 3, 9000]])
def test_large_segments_are_merged_without_loss(rng, sizes):
    arms, policy = sphere(rng, 120_000, 3), LinUCB(3, noise=0.1)
    arm_set = ArmSet(arms[:0])
    for size in itertools.cycle(sizes):
        end = len(arm_set) + size
        if end > len(arms):
            break
        arm_set.extended(-arms[:size])  # a branch, whose merges the next one shares
        arm_set = arm_set.extended(arms[end - size : end])
        i = policy.select(arm_set)
        assert i == policy.ucb(arms[:end]).argmax()
        policy.update(arm_set[i], arms[i, 0])
    assert_array_equal(arm_set, arms[: len(arm_set)])


def test_branches_share_one_policy_s_search_state(rng):
    arms, policy = sphere(rng, 30_000, 16), LinUCB(16, noise=0.1)
    policy.update(arms[:3000], arms[:3000, 0])
    parent = ArmSet(arms[:0])
    for part in np.split(arms, 6):  # which leaves a large merge due, on some of these
        parent = parent.extended(part)
        for _ in range(3):  # the third call builds the state
            policy.select(parent.extended(arms[:1]))
        with counted() as work:
            for row in range(20):
                policy.select(parent.without([row]).extended(arms[:1]).extended(arms[:1]))
        assert work.widths + work.rough + work.screened < len(parent)


def test_a_retired_row_still_counts(rng):
    arms, policy = sphere(rng, 90, 4), LinUCB(4, alpha=1)
    policy.update(arms[:9], arms[:9, 0])
    best = policy.select(arms)
    before = grown(arms, 50)
    after = before.without([best, best, 3]).without({3})
    assert (len(after), after.shape, after.retired.tolist()) == (90, (90, 4), sorted([3, best]))
    assert (policy.select(before), len(before.retired)) == (best, 0)
    assert_array_equal(after[best], arms[best])
    for score in (policy.ucb, policy.mean, policy.width):
        assert_array_equal(score(after, out=np.empty(90)), score(arms))
    assert repr(after) == "<ArmSet of 90 arms (2 retired), dim=4, float64>"
    with pytest.raises(ValueError, match="no arm is left"):
        policy.select(after.without(range(90)))


@pytest.mark.parametrize("count", [20, 400])
def test_a_vector_and_the_reference_skip_retired_rows(rng, count):
    arms, x = sphere(rng, count, 4), sphere(rng, 8, 4)
    vector, plain = VectorLinUCB(4, 8, alpha=1), reference.LinUCB(4, alpha=1)
    vector.update(x, np.ones(8))
    plain.update(x[0], 1)
    gone = vector.select(arms)
    for arm_set in (ArmSet(arms).without(gone), grown(arms, 5).without(gone)):
        expected = [member.select(arms, exclude=gone) for member in vector]
        assert (vector.select(arm_set).tolist(), plain.select(arm_set)) == (expected, expected[0])
        assert_array_equal(vector.ucb(arm_set), vector.ucb(arms))


INDEXES = [
    *(7, -1, np.int32(95), np.array(3), [], [99, 0, -100], np.array([[1, 98], [2, 2]], "u1")),
    *(slice(None), slice(90, 10, -7), np.arange(100) % 3 == 0, ..., None, True),
    *((5, 2), (5, slice(2)), ([1, 99], [0, 2]), ([1, 99], slice(None)), (..., 1)),
    *((..., slice(2)), (None, slice(2)), ((1, 2), slice(2)), (True, slice(2)), ([1, 99], 1)),
    np.ones((100, 3), bool),
]


@pytest.mark.parametrize("index", INDEXES, ids=lambda index: repr(index)[:20])
def test_an_extended_set_is_indexed_as_an_array_is(rng, index):
    arms = sphere(rng, 100, 3).astype("f4")
    assert_array_equal(grown(arms, 60)[index], arms[index], strict=True)


@pytest.mark.parametrize("index", [100, -101, [0, 100], 1.0, np.ones(99, bool), "a"])
def test_a_bad_index_is_an_index_error(rng, index):
    with pytest.raises(IndexError):
        grown(sphere(rng, 100, 3), 60)[index]


def test_nothing_that_it_hands_out_changes_it(rng):
    arms = sphere(rng, 100, 3)
    arm_set = grown(arms, 60).without([1])
    for array in (arm_set[5], arm_set[:], np.asarray(arm_set), arm_set.retired):
        array[...] = 0
    assert_array_equal(list(arm_set), arms)
    assert arm_set.retired.tolist() == [1]
    with pytest.raises(ValueError, match="needs a copy"):
        arm_set.__array__(copy=False)


@pytest.mark.parametrize("duplicate", [copy.copy, ArmSet, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_has_the_same_rows_retired(rng, duplicate):
    arms = sphere(rng, 100, 3).astype("f4")
    twin = duplicate(grown(arms, 60).without([99, 4]))
    assert_array_equal(np.asarray(twin), arms, strict=True)
    assert twin.retired.tolist() == [4, 99]


@pytest.mark.parametrize("row", [[0.1, 2], [1e39, 0], [2**24 + 1, 1]])
def test_a_float32_set_is_widened_only_for_rows_that_it_would_round(row):
    single = ArmSet(np.eye(2, dtype="f4")).extended([[0.5, 2]]).extended([]).without([1])
    assert_array_equal(single[2], np.float32([0.5, 2]), strict=True)
    for given in [row], np.array([row]):
        wide = single.extended(given)
        assert_array_equal(wide, np.array([[1, 0], [0, 1], [0.5, 2], row]), strict=True)
        assert wide.retired.tolist() == [1]
    assert ArmSet(np.eye(2)).extended(single[:])[4].dtype == np.float64


@pytest.mark.parametrize(
    ("change", "given", "error", "message"),
    [
        ("without", [3], ValueError, "has 3 rows, got 3"),
        ("without", [0, -1], ValueError, "got -1"),
        ("without", [0.0], TypeError, "integer"),
        ("without", np.ones(3, bool), TypeError, "integer"),
        ("without", ["0"], TypeError, "integer"),
        ("without", 1, TypeError, "collection of integers"),
        ("extended", [[0, 1, 2], [0, np.nan, 2]], ValueError, "NaN.*row 1"),
        ("extended", np.full((1, 3), np.inf), ValueError, "inf"),
        ("extended", np.ones((1, 4)), ValueError, "must have 3 columns, got 4"),
        ("extended", ArmSet(np.eye(3)).without([1]), ValueError, "has retired rows"),
        ("extended", np.ones(3), ValueError, r"shape \(m, d\)"),
        ("extended", np.array([["a", "b", "c"]]), TypeError, "real numbers"),
    ],
)
def test_a_bad_change_is_a_clear_error(change, given, error, message):
    with pytest.raises(error, match=message):
        getattr(ArmSet(np.eye(3)), change)(given)


def test_column_names_are_checked_and_kept():
    frame, policy = pd.DataFrame(np.eye(2), columns=["u", "v"]), LinUCB(2, alpha=1)
    for swapped in (frame[["v", "u"]], ArmSet(frame[["v", "u"]])):
        with pytest.raises(ValueError, match=r"columns that the set has.*put them in that order"):
            ArmSet(frame).extended(swapped)
    changed = ArmSet(frame).extended(frame).extended(np.eye(2)).without([0])
    assert policy.select(changed) == 1
    policy.update(frame[["v", "u"]], [1, 0])
    with pytest.raises(ValueError, match="columns"):
        policy.select(changed)


@pytest.mark.parametrize(
    ("pick", "reward"),
    [
        (lambda arms: arms, [1, 0]),
        (lambda arms: arms[0], 1),
        (lambda arms: arms[[1, 0]], [0, 1]),
        (lambda arms: arms.extended(np.eye(2))[2:], [1, 0]),
        (lambda arms: list(arms[[1, 0]]), [0, 1]),
        (list, [1, 0]),
    ],
)
def test_a_policy_learns_the_column_names_with_the_rows(pick, reward):
    frame, policy = pd.DataFrame(np.eye(2), columns=["u", "v"]), LinUCB(2, alpha=1)
    policy.update(pick(ArmSet(frame)), reward)
    assert policy.mean(frame) == pytest.approx([0.5, 0])
    swapped = ArmSet(frame[["v", "u"]])
    for call in lambda: policy.select(swapped), lambda: policy.update(pick(swapped), reward):
        with pytest.raises(ValueError, match="put them in that order"):
            call()


def test_named_rows_reach_a_subclass_s_update_once_and_a_member_with_their_weight():
    class Doubling(LinUCB):
        def update(self, x, reward):
            super().update(x, 2 * reward, weight=3)

    arms = ArmSet(pd.DataFrame(np.eye(2), columns=["u", "v"]))
    policy, users = Doubling(2, alpha=1), VectorLinUCB(2, 2, alpha=1)
    for i in 0, 1:  # the first row brings the names, and the second finds them known
        policy.update(arms[i], 1)
        users.update(arms[i], 1, weight=3, members=i)
    assert policy.theta == pytest.approx([1.5, 1.5])
    assert users.theta == pytest.approx(0.75 * np.eye(2))


def test_what_is_made_from_named_rows_is_plain():
    frame, policy = pd.DataFrame([[1.0, 2]], columns=["u", "v"]), LinUCB(2)
    arms = ArmSet(frame)
    assert type(arms[0].sum()) is type(arms[0] @ [1, 1]) is np.float64
    assert type(arms[0] * 2) is type(pickle.loads(pickle.dumps(arms[0]))) is np.ndarray
    assert repr(arms[0]) == "array([1., 2.])"
    policy.update(frame[["v", "u"]], [1])
    for swapped in arms[0][::-1], arms[0, ::-1]:
        assert policy.mean(swapped) == policy.mean([2, 1])


def test_a_bandit_takes_an_extended_set_but_no_retired_rows(rng):
    arms, theta = sphere(rng, 100, 3), sphere(rng, 3)
    plain, extended = (
        simulate(LinUCB(3, alpha=1), LinearBandit(given, theta), 50, runs=8).regret
        for given in (arms, grown(arms, 60))
    )
    assert_array_equal(extended, plain)
    with pytest.raises(ValueError, match="no retired rows"):
        LinearBandit(ArmSet(arms).without([0]), theta)


def test_sets_share_their_rows(rng):
    arm_set = ArmSet(sphere(rng, 1000, 3))
    assert np.shares_memory(arm_set.without([1])[0], arm_set[0])


def test_search_state_carries_over_to_descendants_and_back(rng):
    arms, policy = sphere(rng, 20_600, 16), LinUCB(16, noise=0.1)
    first = arm_set = ArmSet(arms[:20_000])
    for _ in range(1000):
        i = policy.select(arm_set)
        policy.update(arms[i], arms[i, 0] + 0.1 * rng.normal())
    with counted() as work:
        for t in range(600):
            arm_set = arm_set.extended(arms[20_000 + t, None]).without([policy.select(arm_set)])
    assert work.widths + work.screened < 600 * 20_000 / 200
    with counted() as work:
        best = policy.select(first)
    twin = policy.copy()
    assert [twin.select(first), twin.select(first)] == [best, best]
    with counted() as afresh:  # the third call builds the state
        assert best == twin.select(first)
    assert best == policy.select(arms[:20_000])
    assert 0 < work.widths < afresh.widths
    assert work.screened == 0


@pytest.mark.parametrize("d", [8, 24])
def test_a_search_skips_the_rows_that_were_retired_long_ago(rng, d):
    arms = sphere(rng, 20_000, d)
    arm_set = ArmSet(arms[:200])
    for start in range(200, 20_000, 20):
        arm_set = arm_set.extended(arms[start : start + 20]).without(
            range(start - 200, start - 180)
        )
    with counted() as work:
        best = LinTS(d, seed=0).select(arm_set)
    assert best == 19_800 + LinTS(d, seed=0).select(arms[-200:])
    assert work.means + work.coded + work.screened < 20_000 / 10
