"""The limits on threads and memory."""

import os
import sys
import tracemalloc
from concurrent.futures import Executor

import pytest
import threadpoolctl

import linucb
from linucb import LinearBandit, LinUCB, simulate
from linucb.compat import contextualbandits
from support import run_python

BANDIT = LinearBandit.random(3, 2)


class Plain:
    def select(self, arms):
        return 0

    def update(self, x, reward):
        pass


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
def test_set_num_threads_refuses_what_is_out_of_range(n):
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
    ],
    ids=["compiled", "function", "python", "executor"],
)
def test_results_beyond_the_memory_are_refused_at_once(change):
    with pytest.raises(ValueError, match=r"the results would need \S+ GB of memory"):
        simulate(
            **{"policy": LinUCB(2, alpha=1), "bandit": BANDIT, "rounds": 200, "runs": 10**10}
            | change
        )


def test_python_does_not_copy_the_traces_of_the_core(threads):
    threads(2)
    tracemalloc.start()
    try:
        simulate(LinUCB(2, alpha=1), BANDIT, 200, 5000)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 32 * 200 * 5000 / 10  # tracemalloc does not see the core's 32 bytes a checkpoint


@pytest.mark.parametrize("size", [10**12, 10**30])
@pytest.mark.parametrize(
    "call",
    [
        lambda huge: linucb.DisjointLinUCB(2, huge, alpha=1),
        lambda huge: linucb.HybridLinUCB(2, 2, iter(huge), alpha=1),
        lambda huge: linucb.DisjointLinUCB(2, 2, alpha=1).select([1, 1], exclude=huge),
        lambda huge: linucb.DisjointLinUCB(2, 2, alpha=1).update(huge, [[1, 1]], [1]),
        lambda huge: LinUCB(2, alpha=1).select([[1, 1]], exclude=huge),
        lambda huge: LinUCB(2, alpha=1).update([[1, 1]], huge),
        lambda huge: linucb.ArmSet([huge]),
        lambda huge: contextualbandits.LinUCB(huge.stop),
        lambda huge: simulate(LinUCB(2, alpha=1), BANDIT, 10, checkpoints=huge),
        lambda huge: simulate(LinUCB(2, alpha=1), BANDIT, 10**15, checkpoints=huge[1:]),
    ],
)
def test_a_huge_range_is_refused_before_it_is_listed(call, size):
    with pytest.raises(ValueError, match=r"would need \S+ GB of memory"):
        call(range(size))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="ASan aborts instead")
@pytest.mark.parametrize("call", ["linucb.LinUCB, 8000", "policy.ucb, rows"])
def test_a_limit_on_the_address_space_is_named(call):
    code = f"""
        import resource, pytest, numpy as np, linucb
        policy, rows = linucb.LinUCB(2, alpha=1), np.broadcast_to(1.0, (5 * 10**7, 2))
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 10**8,) * 2)
        print(pytest.raises(MemoryError, {call}).value)
    """
    assert "ulimit -v" in run_python(code)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="ASan aborts instead")
def test_a_set_that_has_no_room_for_its_codes_is_scanned():
    code = """
        import resource, numpy as np, linucb
        linucb.set_num_threads(1)
        rows = np.random.default_rng(0).random((2_000_000, 20), "f4")
        arms, policy = linucb.ArmSet(rows), linucb.LinTS(20, noise=1, ridge=1, seed=0)
        expected = policy.copy().select(rows)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 10**7,) * 2)
        chosen = [policy.select(arms) for _ in range(20)]
        print(chosen[0] == expected, linucb._core.take_counts()["coded"])
    """
    assert run_python(code).split() == ["True", "0"]
