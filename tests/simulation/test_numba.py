"""Policies in loops that Numba has compiled. A loop is also its own reference, as `py_func`."""

import gc
import re
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import linucb
from linucb import ArmSet, DisjointLinTS, DisjointLinUCB, LinTS, LinUCB
from support import close, refused, run_python, sphere, state

numba = pytest.importorskip("numba")

K, D = 6, 4
SETTINGS = [{}, {"noise": 0.3}, {"ridge": 1, "epsilon": 0.3, "discount": 0.99}]


@numba.njit(nogil=True)
def play(policy, offer, arms, rewards):
    log = np.empty((len(rewards), 4))
    for t in range(len(rewards)):
        first = policy.select(offer)
        policy.update(arms[first], rewards[t, first])
        second, chance = policy.choose(arms=offer)
        policy.update(x=arms[second], reward=rewards[t, second], weight=0.5)
        log[t, 0], log[t, 1], log[t, 2], log[t, 3] = first, second, chance, policy.mean(arms[0])
    return log, policy.mean(offer)


@numba.njit
def play_named(policy, contexts, rewards):
    log = np.empty((len(rewards), 3))
    for t in range(len(rewards)):
        first = policy.select(contexts[t])
        policy.update(first, contexts[t], rewards[t, first])
        second, chance = policy.choose(context=contexts[t])
        policy.update(arm=second, context=contexts[t], reward=rewards[t, second], weight=2)
        log[t, 0], log[t, 1], log[t, 2] = first, second, chance
    return log, policy.mean(contexts[0])


@numba.njit
def select(policy, features):
    return policy.select(features)


@numba.njit
def update(policy, x, reward, weight):
    policy.update(x, reward, weight=weight)


@numba.njit
def update_named(policy, arm, context):
    policy.update(arm, context, 1, weight=None)


def require_same_in_python(loop, policy, *arguments):
    twin = policy.copy()
    for ours, theirs in zip(loop(policy, *arguments), loop.py_func(twin, *arguments), strict=True):
        close(ours, theirs, 0)
    assert state(policy) == state(twin)


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("form", [np.asarray, ArmSet])
@pytest.mark.parametrize("cls", [LinUCB, LinTS])
def test_a_loop_on_feature_vectors_plays_as_in_python(cls, form, settings, rng):
    policy, arms = cls(D, seed=1, **settings), sphere(rng, K, D)
    require_same_in_python(play, policy, form(arms), arms, rng.normal(size=(100, K)))
    assert policy.rounds == 200


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("cls", [DisjointLinUCB, DisjointLinTS])
def test_a_loop_on_contexts_plays_as_in_python(cls, settings, rng):
    policy = cls(D, K, seed=1, **settings)
    require_same_in_python(play_named, policy, sphere(rng, 100, D), rng.normal(size=(100, K)))
    assert policy.rounds.sum() == 200


def test_read_only_float32_with_any_strides(rng):
    arms = sphere(rng, 3 * D, 2 * K).astype(np.float32).T[::-2, 1::3]
    arms.flags.writeable = False
    require_same_in_python(play, LinUCB(D, alpha=1), arms, arms, rng.normal(size=(30, K)))


def test_draws_and_a_context_for_each_arm(rng):
    @numba.njit
    def decide(named, linear, rows):
        chosen = named.choose(rows, per_arm=True, draws=7), linear.choose(rows, draws=7)
        return chosen, named.select(rows, per_arm=True), named.mean(rows, per_arm=True)

    named, linear, rows = DisjointLinTS(D, K, seed=1), LinTS(D, seed=1), sphere(rng, K, D)
    named.update(range(K), sphere(rng, K, D), rng.normal(size=K))
    expected = decide.py_func(named.copy(), linear.copy(), rows)
    for ours, theirs in zip(decide(named, linear, rows), expected, strict=True):
        close(ours, theirs, 0)


def test_named_arms_and_ids_go_by_position():
    rows, named = np.eye(D), DisjointLinUCB(D, [2, "gone", 0, 1], alpha=0)
    named.remove_arm("gone")
    update_named(named, 1, rows[0])
    assert (select(named, rows[0]), named.select(rows[0])) == (1, 0)

    policy = LinUCB(D, alpha=0, prior_mean=rows[2])
    items = ArmSet(rows, ids=[3, 2, 0, 1]).without([3])
    assert (select(policy, items), policy.select(items)) == (1, 0)
    assert select(policy, ArmSet(rows).without([0])) == 2
    grown = items.extended(2 * rows[2:], ids=[2, 7])
    assert play(policy, grown, rows, rows[:0])[1].tolist() == [1, 0, 2, 0]


def test_bad_input_raises_the_core_s_error_and_changes_nothing(rng):
    policy, named, arms = LinUCB(D, epsilon=0.5, seed=1), DisjointLinUCB(D, K), sphere(rng, K, D)
    x, spoiled = arms[0], np.where(np.eye(K, D), np.nan, arms)
    for call, given, *arguments in [
        (select, policy, spoiled),
        (select, policy, np.ones((K, D + 1))),
        (select, policy, arms[:0]),
        (select, named, spoiled[0]),
        (select, named, x[1:]),
        (select, policy, ArmSet(arms[:, 1:])),
        (update, policy, spoiled[0], 1.0, 1.0),
        (update, policy, x[1:], 1.0, 1.0),
        (update, policy, x, np.inf, 1.0),
        (update, policy, x, 1.0, -1.0),
        (update, linucb.VectorLinUCB(D, 2)[0], x, 1.0, 1.0),
    ]:
        with pytest.raises(ValueError) as in_python:  # noqa: PT011
            call.py_func(given, *arguments)
        with refused(given, ValueError, re.escape(str(in_python.value))):
            call(given, *arguments)


def test_what_would_be_misread_is_a_value_error(rng):
    policy, named, arms = LinUCB(D), DisjointLinUCB(D, K), sphere(rng, K, D)
    packed = np.zeros(D, [("flag", "i1"), ("x", "f8")])["x"]
    for message, call, given, *arguments in [
        ("between 0 and 5, got 6", update_named, named, K, arms[0]),
        ("between 0 and 5, got -1", update_named, named, -1, arms[0]),
        ("one row", update_named, named, 0, ArmSet(arms)),
        ("one row", update_named, named, 0, arms),
        ("context must have shape", select, named, arms),
        ("arms must have shape", select, policy, arms[0]),
        ("not aligned", select, named, packed),
    ]:
        with refused(given, ValueError, message):
            call(given, *arguments)


def test_a_set_s_columns_are_checked():
    frame, policy = pd.DataFrame(np.eye(D), columns=[*"abcd"]), LinUCB(D, alpha=0)
    policy.update(frame, [0, 0, 1, 0])
    for same in frame, frame.to_numpy(), pd.DataFrame(frame.to_numpy()):
        assert select(policy, ArmSet(same)) == 2
    with pytest.raises(ValueError, match="in the same order"):
        select(policy, ArmSet(frame[[*"dcba"]]))


class Plain(LinUCB):
    pass


class Clipped(LinUCB):
    def update(self, x, reward):
        super().update(x, min(reward, 1))


GLOBAL = LinUCB(D)
ROWS = np.eye(D)


@pytest.mark.parametrize(
    ("function", "policy", "message"),
    [
        (lambda p: p.select(ROWS), linucb.VectorLinUCB(D, 2), "not a VectorLinUCB"),
        (lambda p: p.select(ROWS), linucb.HybridLinUCB(D, 2, K), "not a HybridLinUCB"),
        (lambda p: p.select(ROWS), Clipped(D), "Clipped has its own"),
        (lambda p: GLOBAL.select(ROWS), None, "pass the LinUCB as an argument"),
        (lambda p: p.select(ROWS, exclude=[0]), GLOBAL, "keyword argument 'exclude'"),
        (lambda p: p.select(ROWS.reshape(2, 2, D)), GLOBAL, "of one decision or row"),
        (lambda p: p.select(ROWS.view(np.int64)), GLOBAL, "float32 or float64"),
        (lambda p: p.update(ROWS, ROWS[0]), GLOBAL, "reward must be a number"),
        (lambda p: p.update(0.5, ROWS[0], 1), DisjointLinUCB(D, K), "arm must be an integer"),
    ],
    ids=range(9),
)
def test_anything_else_does_not_compile(function, policy, message):
    with pytest.raises(numba.TypingError, match=message):
        numba.njit(function)(policy)


def test_compiled_code_keeps_a_policy_alive_for_as_long_as_it_holds_it():
    @numba.njit
    def hold(policy):
        return numba.typed.List([policy])

    @numba.njit
    def use(held):
        held[0].update(ROWS[0], 1.0)
        return held[0]

    policy = Plain(D)
    held, alive = hold(policy), weakref.ref(policy)
    del policy
    assert use(held) is alive()
    assert alive().rounds == 1
    core = weakref.ref(alive()._compiled)
    alive().__init__(D)
    assert core() is not None
    del held
    gc.collect()
    assert alive() is core() is None


def test_threads_that_share_a_policy_lose_no_update(rng):
    policy, arms, rewards = LinUCB(D, alpha=1), sphere(rng, K, D), rng.normal(size=(20_000, K))
    with ThreadPoolExecutor(3) as pool:
        logs = list(pool.map(lambda _: play(policy, arms, arms, rewards)[0], range(3)))
    first, second = (arms[np.concatenate(logs)[:, i].astype(int)] for i in (0, 1))
    assert policy.rounds == 120_000
    close(policy.gram, np.eye(D) + first.T @ first + 0.5 * second.T @ second, 1e-5)


def test_a_policy_has_a_type_before_numba_has_compiled_anything():
    assert "LinTS" in run_python("import linucb, numba; print(numba.typeof(linucb.LinTS(2)))")


CACHED = """
import sys

import numpy as np
import linucb

assert "numba" not in sys.modules
import numba

if sys.argv[1:]:
    import linucb._numba.values

    linucb._numba.values.LAYOUT += 1

@numba.njit(cache=True)
def learn(policy, arm_set, x):
    policy.update(x, 1.0)
    return policy.select(arm_set)

policy, arm_set = linucb.LinUCB(2, alpha=0), linucb.ArmSet(np.eye(2))
print(learn(policy, arm_set, np.array([0.0, 1.0])), policy.rounds, len(learn.stats.cache_hits))
try:
    learn(policy, arm_set, np.ones(3))
except ValueError as error:
    print(error)
"""


def test_a_second_process_finds_a_cached_loop_unless_the_layout_has_changed(tmp_path):
    (tmp_path / "cached.py").write_text(CACHED)
    code = f"import runpy; runpy.run_path({str(tmp_path / 'cached.py')!r}, run_name='__main__')"
    for arguments, hits in ([], 0), ([], 1), (["another layout"], 0):
        printed = run_python(code, *arguments, NUMBA_CACHE_DIR=str(tmp_path))
        assert printed.splitlines() == [f"1 1 {hits}", "x must have 2 features, got 3"]
