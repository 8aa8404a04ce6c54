"""Ctrl-C stops a long call and leaves the policy as it was.

Each call would take seconds. cpp/tests/test_interrupts.cpp tries every point at which one can stop.
"""

import contextlib
import os
import signal
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from linucb import (
    ArmSet,
    DisjointLinTS,
    DisjointLinUCB,
    HybridLinUCB,
    LinearBandit,
    LinTS,
    LinUCB,
    VectorLinUCB,
    _core,
    replay,
    simulate,
)
from support import posix_only, run_python, state


def rows(*shape):
    """Equal rows, which take no memory."""
    return np.broadcast_to(np.linspace(0.1, 1, shape[-1]), shape)


def ones(n):
    return np.broadcast_to(1.0, n)


def trained(cls, dim, *sizes, **settings):
    """A policy in which each model has learned a row."""
    policy, n = cls(dim, *sizes, **settings), sizes[-1] if sizes else 1
    arms = [np.arange(n)] if hasattr(policy, "arms") else []
    shared = [rows(n, sizes[0])] if cls is HybridLinUCB else []
    policy.update(*arms, rows(n, dim), *shared, ones(n))
    return policy


@contextlib.contextmanager
def signalled(handler):
    """Calls handler() once, from a signal, after a call in the block has released the GIL."""
    done = threading.Event()

    def on_signal(number, frame):
        if not done.is_set() and _core.take_counts()["gil_releases"]:
            done.set()
            handler()

    def keep_signalling():
        while not done.wait(0.01):
            signal.raise_signal(signal.SIGINT)

    earlier = signal.signal(signal.SIGINT, on_signal)
    sender = threading.Thread(target=keep_signalling)
    _core.take_counts()
    sender.start()
    try:
        yield
    finally:
        done.set()
        sender.join()
        signal.signal(signal.SIGINT, earlier)


def ctrl_c():
    raise KeyboardInterrupt


N = 10**6
ARMS = np.arange(N) % 50
TIES = {"ties": "random", "seed": 0}  # so that a choice moves the stream on
SHARD = trained(LinUCB, 2000)
CALLS = {
    "compressed batch": ((LinUCB, 300), {}, lambda p: p.update(rows(N, 300), ones(N))),
    "batch by rows": ((LinTS, 1500), {}, lambda p: p.update(rows(3000, 1500), ones(3000))),
    "converted batch": ((LinUCB, 300), {}, lambda p: p.update(rows(N, 300), ones(N), weight=2)),
    "forget": ((LinUCB, 800), {}, lambda p: p.forget(1e-100)),
    "merge": ((LinUCB, 2000), {}, lambda p: p.merge(SHARD)),
    "select": ((LinUCB, 1000), TIES, lambda p: p.select(rows(N, 1000))),
    "top_k": ((LinUCB, 1000), TIES, lambda p: p.top_k(rows(N, 1000), 5)),
    "stack": ((LinUCB, 300), TIES, lambda p: p.select(rows(N, 10, 300))),
    "stack's draws": ((LinTS, 300), {}, lambda p: p.top_k(rows(N, 10, 300), 2)),
    "arms' batch": ((DisjointLinUCB, 300, 50), {}, lambda p: p.update(ARMS, rows(N, 300), ones(N))),
    "arms' select": ((DisjointLinUCB, 100, 50), TIES, lambda p: p.select(rows(N, 100))),
    "draws": ((LinTS, 10), {}, lambda p: p.choose(rows(5, 10), draws=10**12)),
    "arms' draws": ((DisjointLinTS, 2, 3), {}, lambda p: p.choose(rows(2), draws=10**12)),
    "arms' forget": ((DisjointLinUCB, 100, 500), {}, lambda p: p.forget(1e-100)),
    "hybrid batch": (
        (HybridLinUCB, 60, 60, 50),
        {},
        lambda p: p.update(ARMS, rows(N, 60), rows(N, 60), ones(N)),
    ),
    "hybrid forget": ((HybridLinUCB, 60, 60, 500), {}, lambda p: p.forget(1e-100)),
    "vector select": ((VectorLinUCB, 100, 50), TIES, lambda p: p.select(rows(N, 100))),
    "vector forget": ((VectorLinUCB, 20, 20_000), {}, lambda p: p.forget(1e-100)),
}


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("name", CALLS)
def test_a_stopped_call_changes_nothing(name, count, threads):
    threads(count)
    arguments, settings, call = CALLS[name]
    policy = trained(*arguments, **settings)
    before = state(policy)
    with pytest.raises(KeyboardInterrupt), signalled(ctrl_c):
        call(policy)
    assert state(policy) == before


@pytest.mark.parametrize(
    "call",
    [
        lambda: LinUCB(2000, alpha=1).ucb(rows(30 * N, 2000)),
        lambda: DisjointLinUCB(2000, 2, alpha=1).width(rows(10 * N, 2000)),
        lambda: replay(DisjointLinUCB(2000, 2, alpha=1), rows(N, 2000), ARMS % 2, ones(N), 0.5),
        lambda: simulate(LinUCB(4, alpha=1), LinearBandit.random(10, 4), 10**12),
    ],
)
def test_calls_that_would_take_many_minutes_stop(call):
    with pytest.raises(KeyboardInterrupt), signalled(ctrl_c):
        call()


def test_an_arm_set_can_be_built_again_after_a_stop(rng):
    features = rng.normal(size=(N // 2, 16))
    with pytest.raises(KeyboardInterrupt), signalled(ctrl_c):
        ArmSet(features)
    assert LinUCB(16, alpha=1).select(ArmSet(features)) == np.linalg.norm(features, axis=1).argmax()


def test_a_handler_may_use_the_policy():
    policy, seen = trained(LinUCB, 64), []

    def handler():
        seen.append(policy.copy().rounds)
        policy.update(np.ones(64), 1.0)

    with signalled(handler):
        policy.update(rows(2 * N, 64), ones(2 * N))
    assert (seen, policy.rounds) == ([1], 2 + 2 * N)


@pytest.mark.parametrize("changes", [False, True])
def test_a_call_starts_again_after_a_handler_has_decided_or_learned(changes, threads):
    threads(1)
    policy, contexts = trained(DisjointLinUCB, 100, 8, **TIES), rows(N // 5, 100)
    twin, seen = policy.copy(), []

    def use(each):
        if changes:
            each.update(range(4), contexts[:4], -ones(4))
        seen.append(each.select(contexts[0]))

    with signalled(lambda: use(policy)):
        best = policy.select(contexts)
    use(twin)
    assert_array_equal(best, twin.select(contexts))
    assert seen == seen[-1:] * 2
    assert state(policy) == state(twin)


@posix_only("fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")  # Python 3.12 warns of threads
def test_a_handler_may_fork():
    policy, seen = trained(LinUCB, 64), []

    def handler():
        policy.update(np.ones(64), 1.0)
        if (child := os.fork()) == 0:
            os._exit(policy.rounds)
        seen.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))

    with signalled(handler):
        policy.update(rows(2 * N, 64), ones(2 * N))
    assert (seen, policy.rounds) == ([2], 2 + 2 * N)


@posix_only("fork")
def test_forks_beside_long_calls():
    """A child finds no policy locked, and does not go on with a call that threads had shared."""
    printed = run_python("""
        import os, signal, threading, numpy as np, linucb
        linucb.set_num_threads(2)
        x = np.broadcast_to(np.linspace(0, 1, 200), (10**6, 200))
        ours, theirs, children = linucb.LinUCB(200, alpha=1), linucb.LinUCB(200, alpha=1), []
        ours.update(x[0], 1)
        def handler(number, frame):
            if linucb._core.take_counts()["widths"]:
                children.append(os.fork())
            else:
                signal.setitimer(signal.ITIMER_REAL, 0.01)
        signal.signal(signal.SIGALRM, handler)
        thread = threading.Thread(target=theirs.update, args=(x[:100_000], x[:100_000, 0]))
        thread.start()
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        try:
            scores = ours.ucb(x)
        except RuntimeError as error:
            print(error, theirs.rounds in (0, 100_000), flush=True)
            os._exit(0)
        print(os.waitpid(children[0], 0)[1], np.ptp(scores))
    """)
    assert printed.splitlines() == [
        "a signal's handler forked, and the child cannot go on with the call True",
        "0 0.0",
    ]


def test_a_small_round_keeps_the_gil_and_watches_nothing(player):
    policy = player.trained()
    _core.take_counts()
    player.play(policy, 20)
    assert _core.take_counts()["gil_releases"] == 0
