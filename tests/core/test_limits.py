"""The limits on threads and memory."""

import tracemalloc
from concurrent.futures import Executor, ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl

import linucb
from linucb import LinearBandit, LinTS, LinUCB, _core, simulate
from linucb.compat import contextualbandits
from support import run_python

BANDIT = LinearBandit.random(3, 2)


class Plain:
    def select(self, arms):
        return 0

    def update(self, x, reward):
        pass


class Measured(Plain):
    """Gives every reading, each as a new float."""

    rounds = 0
    radius = property(lambda self: self.rounds + 1.0)
    log_det_ratio = property(lambda self: self.rounds / 2)

    def update(self, x, reward):
        self.rounds += 1

    def width(self, x):
        return 0.5


def bandit_of(run):
    return BANDIT


def test_threadpoolctl_may_ask_for_any_number_of_threads():
    code = """
        import linucb, threadpoolctl
        linucb.set_num_threads(5)
        ours = threadpoolctl.ThreadpoolController().select(user_api="linucb")
        for n in (0, -1, 1024, 2000):
            with ours.limit(limits=n):
                print(linucb.get_num_threads())
        print(linucb.get_num_threads())
    """
    assert run_python(code, LINUCB_NUM_THREADS="3").split() == ["3", "3", "1024", "1024", "5"]


@pytest.mark.parametrize("n", [0, -1, 1025])
def test_set_num_threads_still_refuses(n):
    with pytest.raises(ValueError, match="between 1 and 1024"):
        linucb.set_num_threads(n)


def test_an_old_threadpoolctl_does_not_break_the_import():
    printed = run_python("""
        import threadpoolctl
        del threadpoolctl.register
        import linucb
        print([library["user_api"] for library in threadpoolctl.threadpool_info()])
    """)
    assert "linucb" not in printed
    assert "linucb" in [library["user_api"] for library in threadpoolctl.threadpool_info()]


def never(*arguments):
    pytest.fail("the work has started")


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"bandit": never},
        {"policy": type("Unplayed", (Plain,), {"select": never})()},
        {"executor": type("Unused", (Executor,), {"submit": never})()},
        {"runs": 1, "rounds": 10**15, "checkpoints": range(1, 10**15)},
    ],
    ids=["compiled", "function", "python", "executor", "checkpoints"],
)
def test_results_beyond_the_memory_are_refused_at_once(change):
    with pytest.raises(ValueError, match=r"the results would need \S+ GB of memory"):
        simulate(**{"policy": LinUCB(2), "bandit": BANDIT, "rounds": 200, "runs": 10**10} | change)


@pytest.fixture
def measure(monkeypatch, threads):
    """Simulates, and returns the bytes that the guard counted and the peak of Python and NumPy."""

    def measured(*arguments, **keywords):
        counted = []
        monkeypatch.setattr(_core, "require_memory", lambda what, size: counted.append(size))
        tracemalloc.start()
        try:
            simulate(*arguments, **keywords)
            return *counted, tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    threads(2)
    return measured


@pytest.mark.parametrize(
    ("policy", "bandit", "rounds", "runs"),
    [
        (LinUCB(2), bandit_of, 200, 2000),
        (LinTS(2), bandit_of, 200, 2000),
        (LinUCB(2), bandit_of, 20_000, 16),
        (Measured(), BANDIT, 200, 300),
        (Measured(), BANDIT, 20_000, 2),
        (Plain(), bandit_of, 200, 700),
    ],
)
def test_the_guard_counts_the_peak(measure, policy, bandit, rounds, runs):
    counted, peak = measure(policy, bandit, rounds, runs, checkpoints=np.arange(1, rounds + 1))
    assert counted / 2.5 < peak <= counted


def test_python_does_not_copy_the_traces_of_the_core(measure):
    counted, peak = measure(LinUCB(2), BANDIT, 200, 5000)
    in_the_core = 32 * 200 * 5000  # tracemalloc does not see these
    assert in_the_core + peak <= counted < 1.1 * in_the_core


@pytest.mark.parametrize("bandit", [BANDIT, bandit_of])
def test_the_guard_counts_the_peak_on_an_executor(measure, bandit):
    with ThreadPoolExecutor(2) as pool:
        counted, peak = measure(LinUCB(2), bandit, 200, 6000, executor=pool)
    assert counted / 2.5 < peak <= counted


@pytest.mark.parametrize("size", [10**12, 10**30])
@pytest.mark.parametrize(
    "call",
    [
        lambda huge: linucb.DisjointLinUCB(2, huge),
        lambda huge: linucb.HybridLinUCB(2, 2, iter(huge)),
        lambda huge: linucb.DisjointLinUCB(2, 2).select([1, 1], exclude=huge),
        lambda huge: linucb.DisjointLinUCB(2, 2).update(huge, [[1, 1]], [1]),
        lambda huge: LinUCB(2).select([[1, 1]], exclude=huge),
        lambda huge: LinUCB(2).update([[1, 1]], huge),
        lambda huge: linucb.ArmSet([huge]),
        lambda huge: contextualbandits.LinUCB(huge.stop),
        lambda huge: simulate(LinUCB(2), BANDIT, 10, checkpoints=huge),
    ],
)
def test_a_huge_range_is_refused_before_it_is_listed(call, size):
    with pytest.raises(ValueError, match=r"would need \S+ GB of memory"):
        call(range(size))
