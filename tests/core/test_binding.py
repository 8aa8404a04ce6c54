"""The fast calls, and the Python methods that stand behind them."""

import copy
import inspect
import pickle
import pydoc
import sys
import typing
import weakref

import numpy as np
import pytest

import linucb
from linucb import ArmSet, DisjointLinTS, DisjointLinUCB, HybridLinUCB, LinTS, LinUCB, VectorLinUCB
from support import run_python, state

ROWS = np.sin(np.arange(12.0) ** 2).reshape(4, 3)
X, SHARED, Y, MASK = ROWS[1], ROWS[:, :2], ROWS[:, 0], np.array([True, False, True, True])
LINEAR = [
    ("select", [ROWS], {}),
    ("select", [ArmSet(ROWS)], {"available": MASK, "exclude": [3]}),
    ("choose", [ArmSet(ROWS)], {"available": MASK}),
    ("top_k", [ROWS.astype("f4"), 2], {"exclude": np.array([0], "i8")}),
    ("update", [X, np.float32(1)], {"weight": 2}),
    ("update", [], {"reward": Y, "x": ROWS}),
]
ROUNDS = [
    *((lambda: LinUCB(3), *call) for call in [*LINEAR, ("ucb", [ROWS], {}), ("ucb", [X], {})]),
    *((lambda: LinTS(3, seed=0), *call) for call in LINEAR),
    (lambda: VectorLinUCB(3, 4), "select", [ROWS], {}),
    (lambda: VectorLinUCB(3, 4), "update", [ROWS, Y], {"weight": np.ones(4)}),
    (lambda: DisjointLinUCB(3, 4), "select", [X], {"available": MASK, "exclude": (0,)}),
    (lambda: DisjointLinUCB(3, 4), "select", [ROWS], {"per_arm": True}),
    (lambda: DisjointLinUCB(3, 4), "top_k", [ROWS, 2], {}),
    (lambda: DisjointLinUCB(3, ["a", "b"]), "choose", [X], {}),
    (lambda: DisjointLinTS(3, 4, seed=0, epsilon=0.5), "select", [X], {}),
    (lambda: DisjointLinTS(3, 4, seed=0), "choose", [X], {"draws": 9}),
    (lambda: VectorLinUCB(3, 4), "choose", [ROWS], {"members": 2}),
    (lambda: DisjointLinUCB(3, 4), "ucb", [ROWS], {}),
    (lambda: DisjointLinUCB(3, ["a", 1]), "update", ["a", X, 1], {}),
    (lambda: DisjointLinUCB(3, ["a", 1]), "update", [["a", 1, 1, 1], ROWS, Y], {}),
    (lambda: HybridLinUCB(3, 2, 4), "select", [X, SHARED], {"exclude": [2]}),
    (lambda: HybridLinUCB(3, 2, 4), "update", [np.int64(1), X, SHARED[1], True], {}),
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


@pytest.mark.parametrize(("make", "name", "arguments", "options"), ROUNDS)
def test_a_native_round_runs_no_python_and_equals_a_converted_one(make, name, arguments, options):
    def as_list(value):
        return np.asarray(value).tolist() if isinstance(value, np.ndarray | ArmSet) else value

    fast, slow = make(), make()
    result, calls = with_python_calls(getattr(fast, name), *arguments, **options)
    assert calls == 0
    options = {key: as_list(value) for key, value in options.items()}
    expected, calls = with_python_calls(getattr(slow, name), *map(as_list, arguments), **options)
    assert calls > 0
    assert (type(result), as_list(result)) == (type(expected), as_list(expected))
    assert state(fast) == state(slow)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LinUCB(3).select(), "missing 1 required"),
        (lambda: LinUCB(3).select(ROWS, MASK), "takes 2 positional"),
        (lambda: LinUCB(3).select(ROWS, arms=ROWS), "multiple values"),
        (lambda: LinUCB(3).select(ROWS, exclude=["0"]), "exclude must be an integer"),
        (lambda: DisjointLinUCB(3, 4).top_k(X, None), "k must be an integer"),
        (lambda: DisjointLinUCB(3, 4).select(X, shared=SHARED), "unexpected keyword"),
        (lambda: HybridLinUCB(3, 2, 4).select(X, None), "shared must be real numbers"),
        (lambda: LinTS(3, alpha=1), "unexpected keyword argument 'alpha'"),
        (lambda: LinUCB(3).select(LinUCB(3)), "arms must be real numbers"),
    ],
)
def test_arguments_that_do_not_fit_are_type_errors(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_calls_keep_no_reference():
    policy, labelled, arms = LinUCB(3), DisjointLinUCB(3, ["a", "b"]), ArmSet(ROWS)
    watched = [policy, policy._linucb, labelled, arms, arms._linucb, ROWS, MASK, X]
    before = [*map(sys.getrefcount, watched)]
    for _ in range(50):
        policy.top_k(arms, 2, available=MASK)
        policy.update([1, 2, 3], 1)
        labelled.select(ROWS)
        with pytest.raises(KeyError):
            labelled.update("c", X, 1)
    assert [*map(sys.getrefcount, watched)] == before
    assert weakref.ref(policy)() is policy


@pytest.mark.parametrize(
    "call",
    [
        copy.copy,
        pickle.dumps,
        repr,
        lambda policy: policy.theta,
        lambda policy: policy.forget(0.5),
        lambda policy: LinUCB(3).merge(policy),
        lambda policy: linucb.simulate(policy, linucb.LinearBandit.random(3, 3), 5),
        lambda policy: LinUCB(3).select(ArmSet.__new__(ArmSet)),
    ],
)
def test_nothing_runs_before_init(call):
    with pytest.raises(TypeError, match="__init__ was never called"):
        call(LinUCB.__new__(LinUCB))


def test_signatures_spell_out_every_keyword():
    def defaults(call):
        return {p.name: (p.kind, p.default) for p in inspect.signature(call).parameters.values()}

    for name in ("LinUCB", "LinTS", "HybridLinUCB"):
        assert defaults(getattr(linucb, name)) == defaults(getattr(linucb.reference, name))
    assert defaults(VectorLinUCB).keys() - defaults(LinUCB).keys() == {"n"}
    assert defaults(LinUCB(3).top_k) == defaults(linucb.reference.LinUCB(3).top_k)


@pytest.mark.parametrize(
    "name", [*linucb.__all__, "compat.mabwiser.MAB", "compat.contextualbandits.LinUCB"]
)
def test_help_shows_short_signatures(name):
    text = pydoc.render_doc(f"linucb.{name}", renderer=pydoc.plaintext)
    assert "numpy._typing" not in text
    assert max(map(len, text.splitlines())) < 300


def test_short_signatures_leave_the_annotations():
    assert typing.get_type_hints(linucb.simulate)["rounds"] is int


def test_a_subclass_keeps_its_own_names_and_properties(player):
    names = dict.fromkeys(["_method", "_keywords", "_round", "_compiled", "_columns"], "mine")
    cls = type("Own", (getattr(linucb, player.kind),), names | {"radius": 2.0})
    policy = cls(*player.sizes, seed=5)
    assert player.play(policy.copy(), 3) == player.play(cls.__base__(*player.sizes, seed=5), 3)
    assert getattr(policy, "beta", None) == (
        None if player.kind in ("LinTS", "DisjointLinTS", "HybridLinUCB") else 4
    )


def test_a_second_init_changes_nothing():
    policy, arms = LinUCB(3), ArmSet(ROWS)
    policy.__init__(5)
    arms.__init__(ROWS[:1])
    assert (policy.dim, len(arms)) == (3, 4)


def test_an_array_of_labels_can_hold_any_arm():
    assert DisjointLinUCB(3, ["a", "longer"]).select(ROWS[:1]).dtype == "U6"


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
