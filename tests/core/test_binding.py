"""The fast calls, and the Python methods that stand behind them."""

import copy
import pickle
import sys
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linucb
from linucb import ArmSet, DisjointLinTS, DisjointLinUCB, HybridLinUCB, LinTS, LinUCB, VectorLinUCB
from support import Player, refused, run_python, state

ROWS = np.sin(np.arange(12.0) ** 2).reshape(4, 3)
X, SHARED, Y, MASK = ROWS[1], ROWS[:, :2], ROWS[:, 0], np.array([True, False, True, True])
LINEAR = [
    ("select", [ROWS], {}),
    ("select", [ArmSet(ROWS)], {"available": MASK, "exclude": [3]}),
    ("choose", [ArmSet(ROWS)], {"available": MASK}),
    ("select", [np.stack([ROWS, -ROWS])], {"available": np.stack([MASK, ~MASK])}),
    *((name, [ROWS], {}) for name in ("probabilities", "mean", "width")),
    ("top_k", [ROWS.astype("f4"), 2], {"exclude": np.array([0], "i8")}),
    ("update", [X, np.float32(1)], {"weight": 2}),
    ("update", [], {"reward": Y, "x": ROWS}),
]
ROUNDS = [
    *(
        (lambda: LinUCB(3, seed=0), *call)
        for call in [*LINEAR, ("ucb", [ROWS], {}), ("ucb", [X], {})]
    ),
    *((lambda: LinTS(3, seed=0), *call) for call in LINEAR),
    (lambda: VectorLinUCB(3, 4, seed=0), "select", [ROWS], {}),
    (lambda: VectorLinUCB(3, 4, seed=0), "update", [ROWS, Y], {"weight": np.ones(4)}),
    (lambda: DisjointLinUCB(3, 4, seed=0), "select", [X], {"available": MASK, "exclude": (0,)}),
    (lambda: DisjointLinUCB(3, 4, seed=0), "select", [ROWS], {"per_arm": True}),
    (lambda: DisjointLinUCB(3, 4, seed=0), "top_k", [ROWS, 2], {}),
    (lambda: DisjointLinUCB(3, ["a", "b"], seed=0), "choose", [X], {}),
    (lambda: DisjointLinTS(3, 4, seed=0, epsilon=0.5), "select", [X], {}),
    (lambda: DisjointLinTS(3, 4, seed=0), "choose", [X], {"draws": 9}),
    (lambda: VectorLinUCB(3, 4, seed=0), "choose", [ROWS], {"members": 2}),
    *(
        (lambda: DisjointLinUCB(3, 4, seed=0), name, [ROWS], {})
        for name in ("ucb", "mean", "width")
    ),
    (lambda: DisjointLinUCB(3, 4, seed=0), "probabilities", [X], {}),
    (lambda: DisjointLinUCB(3, ["a", 1], seed=0), "update", ["a", X, 1], {}),
    (lambda: DisjointLinUCB(3, ["a", 1], seed=0), "update", [["a", 1, 1, 1], ROWS, Y], {}),
    (lambda: HybridLinUCB(3, 2, 4, seed=0), "select", [X, SHARED], {"exclude": [2]}),
    (lambda: HybridLinUCB(3, 2, 4, seed=0), "update", [np.int64(1), X, SHARED[1], True], {}),
]


def with_python_calls(call, *arguments, **options):
    """The result of a call, and how many Python functions ran in it."""
    events = []
    sys.setprofile(lambda frame, event, value: events.append(event))
    try:
        result = call(*arguments, **options)
    finally:
        sys.setprofile(None)
    return result, events.count("call")


def assert_same(result, expected):
    assert type(result) is type(expected)
    assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize(("make", "name", "arguments", "options"), ROUNDS)
def test_a_native_round_runs_no_python_and_equals_a_converted_one(make, name, arguments, options):
    def as_objects(value):
        return np.asarray(value, object) if isinstance(value, np.ndarray | ArmSet) else value

    fast, slow = make(), make()
    result, calls = with_python_calls(getattr(fast, name), *arguments, **options)
    assert calls == 0
    options = {key: as_objects(value) for key, value in options.items()}
    expected, calls = with_python_calls(getattr(slow, name), *map(as_objects, arguments), **options)
    assert calls > 0
    assert_same(result, expected)
    assert state(fast) == state(slow)


FLAT = [
    *((kind, "update", [X, 1.5], {}) for kind in ("LinUCB", "LinTS")),
    ("LinUCB", "update", [ROWS, Y], {}),
    ("LinUCB", "ucb", [X], {}),
    ("VectorLinUCB", "update", [ROWS, Y], {}),
    ("VectorLinUCB", "update", [X, 1], {"members": 2}),
    *(
        (kind, call, [X], {})
        for kind in ("DisjointLinUCB", "DisjointLinTS")
        for call in ("select", "choose")
    ),
    ("DisjointLinUCB", "top_k", [X, 2], {}),
    ("DisjointLinUCB", "ucb", [X], {}),
    ("DisjointLinUCB", "update", ["a", X, 1], {}),
    ("DisjointLinUCB", "update", [["a", 7, 7, -1], ROWS, Y], {}),
    ("HybridLinUCB", "select", [X, SHARED], {}),
    ("HybridLinUCB", "update", [7, X, SHARED[1], 1], {}),
]


@pytest.mark.parametrize("flat", [list, tuple])
@pytest.mark.parametrize("first", [0.1, 2, True])
@pytest.mark.parametrize(("kind", "name", "arguments", "options"), FLAT)
def test_a_flat_list_runs_no_python_and_gives_the_array_s_bits(
    kind, name, arguments, options, first, flat
):
    lists, arrays = list(arguments), list(arguments)
    for i, value in enumerate(arguments):
        if isinstance(value, np.ndarray) and value.ndim == 1:
            lists[i] = flat([first, *value[1:].tolist()])
            arrays[i] = np.array(lists[i], float)
    policy, twin = Player(kind).trained(), Player(kind).trained()
    result, calls = with_python_calls(getattr(policy, name), *lists, **options)
    assert calls == 0
    assert_same(result, getattr(twin, name)(*arrays, **options))
    assert state(policy) == state(twin)


@pytest.mark.parametrize(
    ("last", "error", "message"),
    [
        ([], ValueError, "must have 3 features, got 2"),
        ([1, 1], ValueError, "must have 3 features, got 4"),
        ([float("nan")], ValueError, "must be finite, got NaN in row 0, column 2"),
        ([10**400], ValueError, "too large"),
        ([None], ValueError, "no missing values"),
        (["1"], TypeError, "real numbers, got str"),
        ([1j], TypeError, "real numbers, got complex"),
        ([[1.0]], ValueError, "rectangular"),
    ],
)
def test_a_bad_flat_list_is_refused_by_name(last, error, message):
    policy, context = Player("DisjointLinUCB").trained(), [1.0, 2, *last]
    with refused(policy, error, f"^context .*{message}"):
        policy.select(context)
    with refused(policy, error, f"^context .*{message}"):
        policy.update("a", context, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LinUCB(3, alpha=1).select(), "missing 1 required"),
        (lambda: LinUCB(3, alpha=1).select(ROWS, MASK), "takes 2 positional"),
        (lambda: LinUCB(3, alpha=1).select(ROWS, arms=ROWS), "multiple values"),
        (lambda: LinUCB(3, alpha=1).select(LinUCB(3, alpha=1)), "arms must be real numbers"),
    ],
)
def test_arguments_that_do_not_fit_are_type_errors(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_calls_keep_no_reference():
    policy, labelled, arms = (
        LinUCB(3, alpha=1),
        DisjointLinUCB(3, ["a", "b"], alpha=1),
        ArmSet(ROWS),
    )
    listed = X.tolist()
    watched = [
        listed,
        *listed,
        policy,
        *policy._linucb,
        labelled,
        arms,
        arms._linucb,
        ROWS,
        MASK,
        X,
    ]
    before = [*map(sys.getrefcount, watched)]
    for _ in range(50):
        policy.top_k(arms, 2, available=MASK)
        policy.update([1, 2, 3], 1)
        labelled.select(ROWS)
        labelled.select(listed)
        with pytest.raises(KeyError):
            labelled.update("c", X, 1)
    assert [*map(sys.getrefcount, watched)] == before
    assert weakref.ref(policy)() is policy


@pytest.mark.parametrize(
    "call",
    [
        lambda policy: policy.select(np.eye(3)),
        copy.copy,
        pickle.dumps,
        repr,
        lambda policy: policy.theta,
        lambda policy: policy.forget(0.5),
        lambda policy: LinUCB(3, alpha=1).merge(policy),
        lambda policy: linucb.simulate(policy, linucb.LinearBandit.random(3, 3), 5),
    ],
)
def test_nothing_runs_before_init(call):
    with pytest.raises(TypeError, match="__init__ was never called"):
        call(LinUCB.__new__(LinUCB))


@pytest.mark.parametrize("call", [LinUCB(3, alpha=1).select, pickle.dumps])
def test_an_arm_set_is_not_read_before_init(call):
    with pytest.raises(AttributeError, match="'ArmSet' object has no attribute"):
        call(ArmSet.__new__(ArmSet))


@pytest.mark.parametrize(
    "call",
    [
        "DisjointLinUCB(2, 100).ucb(np.ones((30, 2)))",
        "VectorLinUCB(2, 1000).select(np.eye(2))",
        "LinUCB(16).ucb(np.ones((20_000, 16), int))",
    ],
)
def test_python_exits_while_daemon_threads_call(call):
    code = f"""
        import threading, time, numpy as np
        from linucb import *
        def busy():
            while True:
                {call}
        for _ in range(3):
            threading.Thread(target=busy, daemon=True).start()
        time.sleep(0.05)
        print("done")
    """
    assert [run_python(code) for _ in range(3)] == ["done\n"] * 3
