"""Objects of pandas, Arrow, polars and torch give the plain input's result, or name the cause."""

import collections
import datetime
import gc
import inspect
import itertools
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from linucb import ArmSet, ContextualBandit, DisjointLinUCB, LinearBandit, LinUCB, replay
from support import state, trained_pair

X = np.array([[1, 0, 5], [0, 1, 7], [3, 1, 5], [2, 0, 9.0]])
Y = np.array([1.0, 0.0, 2.0, 2.0])
MASK = np.array([True, False, False, True])


def polars():
    return pytest.importorskip("polars")


def torch():
    return pytest.importorskip("torch")


def columns(x):
    return {"a": x[:, 0], "b": x[:, 1] > 0, "c": x[:, 2].astype(int)}


def encoded(values):
    """Two chunks, each with a dictionary of its own."""
    kind = pa.array(values).type
    return pa.chunked_array(
        [pa.array(v, kind).dictionary_encode() for v in (values[:1], values[1:])]
    )


TABLES = {
    "bool column": lambda x: pd.DataFrame(columns(x)),
    "nullable": lambda x: pd.DataFrame(columns(x)).convert_dtypes(),
    "arrow-backed": lambda x: pd.DataFrame(columns(x)).convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda x: pd.DataFrame(columns(x)).astype("category"),
    "table": lambda x: pa.table(columns(x)),
    "record batch": lambda x: pa.record_batch(columns(x)),
    "dictionaries": lambda x: pa.table({k: encoded(v.tolist()) for k, v in columns(x).items()}),
    "polars": lambda x: polars().DataFrame(columns(x)),
    "requires_grad": lambda x: torch().tensor(x, requires_grad=True),
    "bfloat16": lambda x: torch().tensor(x).bfloat16(),
    "list of tensors": lambda x: list(torch().tensor(x, requires_grad=True)),
}
COLUMNS = {
    "nullable": lambda v: pd.Series(pd.array(v)),
    "categorical": lambda v: pd.Series(v, dtype="category"),
    "object": lambda v: pd.Series(v, dtype=object),
    "arrow": pa.array,
    "dictionary": lambda v: pa.array(v).dictionary_encode(),
    "chunked": encoded,
    "arrow scalars": lambda v: list(pa.array(v)),
    "polars": lambda v: polars().Series(v),
}
TENSORS = {"tensor": lambda v: torch().tensor(v), "0-d tensors": lambda v: list(torch().tensor(v))}


def each(forms):
    return pytest.mark.parametrize("form", forms.values(), ids=forms)


@each(TABLES)
def test_tables_give_the_plain_result(rng, form):
    policy, _ = trained_pair(rng, 3)
    assert_array_equal(policy.ucb(form(X)), policy.ucb(X))
    assert_array_equal(LinearBandit(form(X), [1, 2, 3]).arms, X)
    plain = policy.copy()
    policy.update(form(X), Y)
    plain.update(X, Y)
    assert_array_equal(policy.theta, plain.theta)


@each(COLUMNS | TENSORS)
@pytest.mark.filterwarnings("ignore::linucb.LogWarning")  # of so short a log
def test_columns_give_the_plain_result(form):
    arms, y, mask = [7, 5, 5, 9], Y.tolist(), MASK.tolist()
    policy, plain = (
        DisjointLinUCB(3, form([9, 7, 5, 3]), alpha=1),
        DisjointLinUCB(3, [9, 7, 5, 3], alpha=1),
    )
    policy.update(form(arms), X, form(y), weight=form(arms))
    plain.update(arms, X, y, weight=arms)
    assert state(policy) == state(plain)
    assert policy.top_k(X[0], 4, available=form(mask), exclude=form([9, 7])).tolist() == [3]
    assert LinUCB(3, alpha=1).top_k(X, 4, available=form(mask), exclude=form([3, 1])).tolist() == [
        0
    ]
    logged = plain.select(X).tolist()
    value = replay(plain, X, logged, y, 0.25).value
    assert replay(plain, X, form(logged), form(y), 0.25).value == value


@each(COLUMNS)
def test_columns_of_string_labels(form):
    policy = DisjointLinUCB(3, form(["b", "a"]))
    policy.update(form(list("abaa")), X, Y)
    assert (policy.arms, policy.rounds.tolist()) == (["b", "a"], [1, 3])


@pytest.mark.parametrize("form", [np.array, list, pd.Series, pa.array, COLUMNS["polars"]])
def test_unsigned_labels_keep_all_their_bits(form):
    ids = np.array([2**64 - 1, 7, 2**63 + 5, 7], np.uint64)
    assert ContextualBandit.from_labels(X, form(ids)).arms == [7, 2**63 + 5, 2**64 - 1]
    with pytest.raises(ValueError, match="each entry of exclude must fit in 64 bits"):
        LinUCB(3, alpha=1).select(X, exclude=form(ids))


@each(COLUMNS | TENSORS)
def test_booleans_are_not_row_numbers_or_labels(form):
    flags, policy = form(MASK.tolist()), DisjointLinUCB(3, 4, alpha=1)
    for call in (
        lambda: LinUCB(3, alpha=1).select(X, exclude=flags),
        lambda: policy.select(X, exclude=flags),
        lambda: policy.update(flags, X, Y),
        lambda: policy.update(flags[0], X[0], 1),
        lambda: replay(policy, X, flags, Y, 0.25),
    ):
        with pytest.raises(TypeError, match="got bool"):
            call()


def test_scalars_are_numbers_and_labels():
    policy, plain = DisjointLinUCB(3, ["a", 2]), DisjointLinUCB(3, ["a", 2])
    policy.update(pa.scalar("a"), X[0], pa.scalar(0.5), weight=pa.scalar(2))
    plain.update("a", X[0], 0.5, weight=2)
    assert state(policy) == state(plain)
    with pytest.raises(TypeError, match=r"reward must be real numbers, got string$"):
        policy.update(["a"], X[:1], pa.scalar("1"))  # NumPy would read its bytes


@each(COLUMNS)
def test_a_null_in_a_column_is_refused_with_its_row(form):
    policy = DisjointLinUCB(3, 4, alpha=1)
    numbers, flags = form([1, 2, None, 3]), form([True, True, None, False])
    for name, call in [
        ("reward", lambda: policy.update(0, X, numbers)),
        ("weight", lambda: policy.update(0, X, Y, weight=numbers)),
        ("arm", lambda: policy.update(numbers, X, Y)),
        ("actions", lambda: replay(policy, X, numbers, Y, 0.25)),
        ("available", lambda: policy.select(X, available=flags)),
        ("exclude", lambda: policy.select(X, exclude=numbers)),
        ("exclude", lambda: LinUCB(3, alpha=1).select(X, exclude=numbers)),
    ]:
        with pytest.raises(ValueError, match=f"^{name} .* row 2"):
            call()
    assert not policy.rounds.any()


WHOLE, HOLED = [1, 2, 3, 4], [5, 6, None, 7]
HOLED_TABLES = {
    "nullable": lambda: pd.DataFrame({"a": WHOLE, "b": pd.array(HOLED)}),
    "boolean": lambda: pd.DataFrame({"a": WHOLE, "b": pd.array([True, False, None, True])}),
    "categorical": lambda: pd.DataFrame({"a": WHOLE, "b": pd.Categorical(HOLED)}),
    "object": lambda: pd.DataFrame({"a": WHOLE, "b": [5, 6, pd.NA, 7]}),
    "table": lambda: pa.table({"a": WHOLE, "b": HOLED}),
    "record batch": lambda: pa.record_batch({"a": WHOLE, "b": HOLED}),
    "dictionary": lambda: pa.table({"a": WHOLE, "b": encoded(HOLED)}),
}


@each(HOLED_TABLES)
def test_a_null_in_a_table_is_refused_with_its_row(form):
    for call in (LinUCB(2, alpha=1).select, DisjointLinUCB(2, 3, alpha=1).ucb, ArmSet):
        with pytest.raises(ValueError, match=r"no missing values, got .* in row 2, column 1"):
            call(form())


def test_a_nullable_table_is_a_mask():
    available = pd.DataFrame(np.eye(4, dtype=bool)[::-1]).astype({1: "boolean"})
    assert DisjointLinUCB(3, 4, alpha=1).select(X, available=available).tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize("dtype", [bool, "boolean", "Int64", "category", "bool[pyarrow]"])
def test_a_mixed_frame_makes_no_object_for_each_cell(rng, dtype):
    x = rng.normal(size=(20_000, 9))
    frame = pd.DataFrame(x[:, 1:]).assign(flag=x[:, 0] > 0).astype({"flag": dtype})
    ArmSet(frame[:2])
    tracemalloc.start()
    try:
        ArmSet(frame)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2 * x.nbytes  # objects take four times as much


def test_a_text_column_is_named_by_its_position():
    with pytest.raises(TypeError, match="got str in row 0, column 1"):
        ArmSet(pd.DataFrame({"a": [1, 2], "b": pd.Categorical(["1", "2"])}))


def through_file(write, read):
    def stored(frame, path):
        getattr(frame, write)(path)
        return read(path)

    return stored


WITH_METADATA = {
    "table": lambda frame, path: pa.Table.from_pandas(frame),
    "record batch": lambda frame, path: pa.RecordBatch.from_pandas(frame),
    "feather": through_file("to_feather", lambda path: pa.ipc.open_file(path).read_all()),
}
WITHOUT_METADATA = {
    "polars": through_file("to_parquet", lambda path: polars().read_parquet(path)),
    "polars csv": through_file("to_csv", lambda path: polars().read_csv(path)),
    "pandas csv": through_file("to_csv", pd.read_csv),
}


@each(WITH_METADATA | WITHOUT_METADATA)
def test_a_stored_index_is_not_a_feature(form, tmp_path):
    table = form(pd.DataFrame({"a": Y}, index=[4, 9, 2, 0]), str(tmp_path / "table"))
    for call in ArmSet, LinUCB(2, alpha=1).select, lambda x: LinUCB(2, alpha=1).update(x, Y):
        with pytest.raises(ValueError, match=r"pandas' row index as the column .*; drop it"):
            call(table)


@each(WITH_METADATA)
def test_arrow_knows_a_stored_index_that_has_a_name(form, tmp_path):
    table = form(pd.DataFrame({"a": Y}, pd.Index([4, 9, 2, 0], name="id")), str(tmp_path / "table"))
    with pytest.raises(ValueError, match="row index as the column 'id'"):
        ArmSet(table)
    assert_array_equal(ArmSet(table.select(["a"])), Y[:, None])
    assert ArmSet(table.rename_columns(["a", "age"])).shape == (4, 2)


DAY = datetime.datetime(2020, 1, 1)


@pytest.mark.parametrize("value", [DAY, DAY.date(), DAY.time(), DAY - DAY, {"a": 1, "b": DAY}, "1"])
def test_polars_does_not_make_numbers_of_times_or_text(value):
    frame = polars().DataFrame({"a": [1.0], "b": [value]})
    for given in frame, frame["b"]:
        with pytest.raises(TypeError, match=r"must be real numbers, got the .* column 'b'"):
            ArmSet(given)


@pytest.mark.parametrize("dtype", ["Int128", "UInt64", "Decimal", "Float32"])
def test_every_kind_of_number_in_polars(dtype):
    pl, policy, plain = polars(), LinUCB(3), LinUCB(3)
    kind = pl.Decimal(9, 2) if dtype == "Decimal" else getattr(pl, dtype)
    policy.update(pl.DataFrame(columns(X)).cast({"a": kind}), pl.Series(Y).cast(kind))
    plain.update(X, Y)
    assert_array_equal(policy.theta, plain.theta)
    assert_array_equal(ArmSet(pl.Series(X).cast(pl.Array(kind, 3))), X)


def test_the_default_columns_of_polars_are_no_names():
    policy, masks = (
        DisjointLinUCB(3, list("wxyz"), alpha=1),
        polars().DataFrame(np.eye(4, dtype=bool)),
    )
    policy.update("w", pd.DataFrame(columns(X)), Y)
    assert policy.select(polars().DataFrame(X), available=masks).tolist() == list("wxyz")


@pytest.mark.parametrize(
    "column",
    [pa.array([DAY]).dictionary_encode(), pa.array(pd.period_range("2020", periods=1))],
    ids=["dictionary", "period"],
)
def test_arrow_does_not_make_numbers_of_times(column):
    for given in pa.table({"a": [1], "b": column}), column:
        with pytest.raises(TypeError, match="must be real numbers"):
            LinUCB(2).ucb(given)


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[ns]"])
def test_nanoseconds_are_not_labels_or_row_numbers(dtype):
    times = np.arange(2).astype(dtype)
    for call in (
        lambda: DisjointLinUCB(3, times, alpha=1),
        lambda: LinUCB(3, alpha=1).select(X, exclude=times),
    ):
        with pytest.raises(TypeError, match=r"an integer, got (datetime|timedelta)64"):
            call()


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "int4"])
def test_the_narrow_numbers_of_jax(dtype):
    kind, policy, plain = getattr(pytest.importorskip("ml_dtypes"), dtype), LinUCB(3), LinUCB(3)
    policy.update((X % 8).astype(kind), Y.astype(kind), weight=kind(2))
    plain.update(X % 8, Y, weight=2)
    assert_array_equal(policy.theta, plain.theta)


@each({name: TABLES[name] for name in ("nullable", "categorical", "dictionaries")})
def test_an_interrupt_in_any_call_that_reads_input_comes_out(form):
    policy, table = LinUCB(3, alpha=1), form(X)
    available = pd.Series(MASK, index=list("pqrs"), dtype="boolean")
    policy.select(table, available=available)
    for due in itertools.count():
        calls = 0

        def interrupt(frame, event, argument, due=due):
            nonlocal calls
            if event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR:
                calls += 1
                if calls > due:
                    raise KeyboardInterrupt

        gc.disable()  # a collection would add calls of its own
        sys.setprofile(interrupt)
        try:
            policy.select(table, available=available)
        except KeyboardInterrupt:
            continue
        finally:
            sys.setprofile(None)
            gc.enable()
        assert 10 < calls == due
        break


def test_a_tensor_of_one_element_is_an_integer():
    policy, tensor = LinUCB(3, alpha=1), torch().tensor
    assert_array_equal(policy.top_k(X, tensor([2]), exclude=list(tensor(MASK).nonzero())), [1, 2])
    per_arm = DisjointLinUCB(3, 2, alpha=1)
    per_arm.update(tensor([1]), X[0], 1)
    assert per_arm.rounds.tolist() == [0, 1]
    with pytest.raises(TypeError, match="k must be an integer"):
        policy.top_k(X, tensor([True]))


def test_a_deque_is_checked_as_a_list_is():
    policy, frame = LinUCB(3, alpha=1), pd.DataFrame(X, columns=list("abc"))
    policy.update(frame, Y)
    assert_array_equal(policy.ucb(collections.deque(X)), policy.ucb(X))
    with pytest.raises(ValueError, match="columns"):
        policy.ucb(collections.deque([frame.iloc[1][::-1]]))
    with pytest.raises(TypeError, match="masked"):
        policy.ucb(collections.deque(np.ma.masked_equal(X, 0)))
    masks = collections.deque([pd.Series([True, False], index=["y", "x"])])
    assert DisjointLinUCB(3, ["x", "y"], alpha=1).select(X[:1], available=masks).tolist() == ["y"]


def test_a_float_index_is_compared_with_integer_arms():
    with pytest.raises(ValueError, match="same labels in the same order"):
        DisjointLinUCB(3, 2, alpha=1).select(
            X[0], available=pd.Series([True, False], index=[1.0, 0.0])
        )


def test_columns_that_are_not_numbers_name_their_cause():
    dated = pa.table({"a": [1.0], "when": [datetime.datetime(2020, 1, 1)]})
    with pytest.raises(TypeError, match=r"arms must be real numbers, got .* column 'when'"):
        LinUCB(2).ucb(dated)
    with pytest.raises(TypeError, match=r"numpy\.stack"):
        LinUCB(3).ucb(pd.Series(list(X)))
