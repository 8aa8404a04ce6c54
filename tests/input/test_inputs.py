"""Array-likes are read rightly, or refused by name."""

import pickle
import sys
from collections import UserDict, UserList
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from linucb import ArmSet, DisjointLinUCB, HybridLinUCB, LinUCB, _input
from support import close, model_arrays, state, trained_pair

BITS = np.array([[1, 0, 1], [0, 1, 1], [1, 1, 0], [0, 0, 1.0]])


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), offset=1).reshape(x.shape)


def in_records(x):
    records = np.zeros(x.shape, [("pad", "i4"), ("value", "f8")])
    records["value"] = x
    return records["value"]


FORMS = {
    **{
        t: lambda x, t=t: x.astype(t) for t in ["?", "u1", "i8", "f2", "f4", ">f4", ">f8", "g", "O"]
    },
    "list": np.ndarray.tolist,
    "user list": lambda x: UserList(x.tolist()),
    "fortran": np.asfortranarray,
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "read-only": lambda x: np.broadcast_to(x, x.shape),
    "unaligned": unaligned,
    "records": in_records,
    "unpickled": lambda x: pickle.loads(pickle.dumps(x)),
    "fractions": np.frompyfunc(Fraction, 1, 1),
    "pandas": lambda x: pd.DataFrame(x) if x.ndim == 2 else pd.Series(x),
    "mixed": lambda x: pd.DataFrame(x).astype({0: bool, 1: "Int64"}) if x.ndim == 2 else x,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_array_likes_give_the_same_bits(rng, form, player):
    policy, _ = trained_pair(rng, 3)
    assert_array_equal(policy.ucb(form(BITS)), policy.ucb(BITS))
    assert_array_equal(policy.ucb(ArmSet(form(BITS))), policy.ucb(BITS))
    assert policy.ucb(form(BITS[0])) == policy.ucb(BITS[0])
    plain, other = player.new(), player.new()
    player.learn(plain, BITS, BITS[:, 0], weight=BITS[:, 2])
    player.learn(other, form(BITS), form(BITS[:, 0].copy()), weight=form(BITS[:, 2].copy()))
    close(model_arrays(other), model_arrays(plain), 0)


def test_memory_maps(rng, tmp_path):
    policy, _ = trained_pair(rng, 3)
    np.save(tmp_path / "arms.npy", BITS)
    assert_array_equal(policy.ucb(np.load(tmp_path / "arms.npy", "r")), policy.ucb(BITS))


@pytest.mark.parametrize("reward", [1, True, np.float32(1), np.int8(1), np.array(1.0), np.True_])
def test_any_real_number_is_a_reward(reward):
    policy = LinUCB(1, alpha=1)
    policy.update([1], reward)
    assert policy.theta == pytest.approx([0.5])


@pytest.mark.parametrize(
    ("arms", "error", "message"),
    [
        (BITS + 0j, TypeError, "real numbers, got complex128"),
        (BITS.astype(str), TypeError, "real numbers, got strings"),
        (BITS.astype(str).astype(object), TypeError, "real numbers, got str"),
        (BITS.astype("i8").astype("M8[s]"), TypeError, "datetime64"),
        (np.ma.masked_equal(BITS, 0), TypeError, "masked"),
        (list(np.ma.masked_equal(BITS, 0)), TypeError, "masked"),
        (list(sparse.csr_matrix(BITS)), TypeError, "sparse"),
        ([[1, None, 3]], ValueError, "got None"),
        (None, TypeError, "got None"),
        (pd.DataFrame([[1, pd.NA, 3]]), ValueError, "NAType. in row 0, column 1"),
        ([[1, np.timedelta64(2), Fraction(3)]], TypeError, "timedelta64 in row 0, column 1"),
        (UserDict({0: 5, 1: 6, 2: 7}), TypeError, "an array, got UserDict"),
        ([[1, 2, 3], [1]], ValueError, "rectangular"),
        ([[1, 2, 10**400]], ValueError, "too large"),
        (BITS[:, :2], ValueError, "must have 3 features, got 2"),
        (BITS[None, None], ValueError, r"must have shape .*got \(1, 1, 4, 3\)"),
        (BITS * 1e200, ValueError, "overflow"),
    ],
)
def test_bad_arrays_are_refused_by_name(arms, error, message):
    policy = LinUCB(3, alpha=1)
    for call in (policy.select, policy.ucb, policy.width):
        with pytest.raises(error, match=f"^arms .*{message}"):
            call(arms)
    with pytest.raises(error, match=f"^x .*{message}"):
        policy.update(arms, np.ones(1 if isinstance(arms, list) and len(arms) == 1 else 4))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("count", "row"), [(1, 0), (26, 25), (50_000, 0), (50_000, 49_999)])
def test_the_row_of_a_nan_is_named(rng, bad, dtype, count, row):
    arms = rng.normal(size=(count, 17)).astype(dtype)
    arms[row, 16] = bad
    for policy in (LinUCB(17, alpha=1), LinUCB(17, alpha=0), trained_pair(rng, 17, alpha=0.01)[0]):
        hidden = np.arange(count) != row
        calls = [policy.select, policy.mean, policy.ucb, ArmSet]
        calls += [lambda x, p=policy, h=hidden: p.top_k(x, 2, available=h)]
        calls += [lambda x, p=policy: p.update(x, np.ones(count), weight=0)]
        for call in calls:
            with pytest.raises(ValueError, match=f"must be finite, .* in row {row}, column 16"):
                call(arms)


def test_out(rng):
    policy, out = trained_pair(rng, 3)[0], np.empty(4)
    assert policy.ucb(BITS, out=out) is out
    assert_array_equal(out, policy.ucb(BITS))
    arms = BITS.copy()
    for bad in (np.empty(5), np.empty(8)[::2], np.broadcast_to(out, 4), arms.ravel()[:4]):
        with pytest.raises(ValueError, match="out must"):
            policy.ucb(arms, out=bad)
    for bad in (np.empty(4, "f4"), [0.0] * 4):
        with pytest.raises(TypeError, match="out must be a float64 array"):
            policy.ucb(arms, out=bad)


@pytest.mark.parametrize("names", [list("abc"), [0, 1, 2]])
def test_columns_are_never_misread(player, names):
    frame, policy = pd.DataFrame(BITS, columns=names), player.new()
    player.learn(policy, frame, np.ones(4))
    for same in (policy, policy.copy(), pickle.loads(pickle.dumps(policy))):
        with pytest.raises(ValueError, match="put them in that order"):
            player.learn(same, frame[names[::-1]], np.ones(4))
        player.learn(same, frame, np.ones(4))
        player.learn(same, BITS, np.ones(4))
    policy.reset()
    player.learn(policy, frame[names[::-1]], np.ones(4))


def test_columns_are_checked_in_decisions_rows_and_merges():
    frame, shared = pd.DataFrame(BITS, columns=list("abc")), pd.DataFrame(BITS, columns=list("pqr"))
    renamed = frame.rename(columns={"c": "z"})
    policy, other, hybrid = (
        DisjointLinUCB(3, 4, alpha=1),
        DisjointLinUCB(3, 4, alpha=1),
        HybridLinUCB(3, 3, 4, alpha=1),
    )
    with pytest.raises(KeyError):
        policy.update(9, renamed.iloc[0], 1)  # a failed call teaches no names
    policy.update(0, frame.iloc[0], 1)
    other.update(0, renamed.iloc[0], 1)
    hybrid.update(range(4), frame, shared, np.ones(4))
    linear = LinUCB(3, alpha=1)
    linear.update(frame, np.ones(4))
    assert_array_equal(linear.ucb(ArmSet(frame)), linear.ucb(BITS))
    for call in (
        lambda: policy.select(renamed),
        lambda: policy.ucb(frame.iloc[0][::-1]),
        lambda: policy.select([renamed.iloc[0]]),
        lambda: linear.select(pickle.loads(pickle.dumps(ArmSet(renamed)))),
        lambda: policy.merge(other),
        lambda: hybrid.select(frame.iloc[0], frame),
    ):
        with pytest.raises(ValueError, match="columns that the policy learned from"):
            call()


def test_arrow_tables_and_columns():
    frame, policy = (
        pd.DataFrame(BITS, columns=list("abc")),
        DisjointLinUCB(3, pa.array(["x", "y"]), alpha=1),
    )
    table = pa.Table.from_pandas(frame.assign(arm=list("xyyx"), reward=BITS[:, 0]))
    plain = policy.copy()
    policy.update(table["arm"], table.select(list("abc")), table["reward"])
    plain.update(list("xyyx"), frame, BITS[:, 0])
    assert state(policy) == state(plain)
    with pytest.raises(ValueError, match="put them in that order"):
        policy.select(table.select(list("cba")))


def test_an_error_in_index_is_not_hidden():
    class Broken:
        def __index__(self):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        LinUCB(3, alpha=1).top_k(BITS, Broken())


def test_an_explicit_native_byte_order_is_read_in_place():
    order = "<" if sys.byteorder == "little" else ">"
    rows = BITS.view(BITS.dtype.newbyteorder(order))
    assert rows.dtype.byteorder == order
    assert _input.reals(rows, "x") is rows


def test_an_error_in_array_is_not_renamed():
    class Broken:
        def __array__(self, dtype=None, copy=None):
            raise ValueError("the file is closed")

    with pytest.raises(ValueError, match=r"^the file is closed"):
        LinUCB(3, alpha=1).select(Broken())


@pytest.mark.parametrize("nested", [False, True])
def test_an_interrupt_in_len_is_not_lost(nested):
    class Interrupted(UserList):
        def __len__(self):
            raise KeyboardInterrupt

    arms = [Interrupted([1, 2, 3])] if nested else Interrupted([[1, 2, 3]])
    with pytest.raises(KeyboardInterrupt):
        LinUCB(3, alpha=1).select(arms)


@pytest.mark.parametrize(
    "exclude", [[0, 1], (1, 0, 0), {0, 1}, range(2), np.array([0, 1], np.uint8), np.arange(2)[::-1]]
)
def test_exclude_takes_any_collection(exclude):
    assert LinUCB(3, alpha=1).select(np.eye(3), exclude=exclude) == 2


def test_a_missing_column_is_named():
    policy = LinUCB(3)
    policy.update(pd.get_dummies(pd.Series(["a", "b", "c"])), [1, 0, 1])
    with pytest.raises(ValueError, match=r"; add \['b'\]$"):
        policy.select(pd.get_dummies(pd.Series(["a", "c"])))
