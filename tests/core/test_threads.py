"""The pool, forks, and policies shared between Python threads."""

import os
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_array_equal

import linucb
from linucb import _core
from policies.table import cases, each, policies
from support import close, posix_only, run_python, sphere, state, trained_pair, unrelated_copy


def test_no_result_depends_on_the_threads(rng, threads):
    arms = sphere(rng, 30_000, 24)[rng.integers(30_000, size=100_000)]
    start, _ = trained_pair(rng, 24, ties="random", seed=0)
    disjoint = linucb.DisjointLinUCB(24, 3000, ties="random", seed=0)
    disjoint.update(np.arange(5000) % 2000, arms[:5000], arms[:5000, 0])
    results = []
    for n in (1, 2, 7):
        threads(n)
        policy, arm_set, per_arm = start.copy(), linucb.ArmSet(arms), disjoint.copy()
        found = [policy.ucb(arms), policy.top_k(arms, 500), per_arm.top_k(arms[0], 1500)]
        found.append(per_arm.select(arms[:100]))
        for _ in range(40):
            found.append(policy.top_k(arm_set, 3))
            policy.update(arms[found[-1]], arms[found[-1], 0])
        results.append(np.concatenate(found))
    assert_array_equal(results[0], results[1])
    assert_array_equal(results[0], results[2])


def test_the_count_is_set_from_inside_and_outside(threads, monkeypatch):
    threads(3)
    with threadpoolctl.threadpool_limits(1):
        assert linucb.get_num_threads() == 1
    assert linucb.get_num_threads() == 3
    with pytest.raises(ValueError, match="n must be between 1 and"):
        threads(0)
    monkeypatch.delenv("LINUCB_NUM_THREADS", raising=False)
    code = "import linucb; print(linucb.get_num_threads())"
    assert run_python(code, OMP_NUM_THREADS="5,2") == "5\n"
    assert run_python(code, OMP_NUM_THREADS="5", LINUCB_NUM_THREADS="4") == "4\n"
    if hasattr(os, "sched_setaffinity"):
        pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
        assert run_python(pin + code, OMP_NUM_THREADS="") == "1\n"


@pytest.mark.parametrize("name", ["LINUCB_NUM_THREADS", "LINUCB_ISA"])
def test_a_bad_variable_is_named(name):
    code = "try: import linucb\nexcept ImportError as error: print(error)"
    assert f"{name} must be" in run_python(code, **{name: "plenty"})


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_only_large_calls_start_threads():
    code = """
        import os, numpy as np, linucb
        policy, before = linucb.LinUCB(16), len(os.listdir("/proc/self/task"))
        for count in (1000, 200_000):
            policy.select(np.ones((count, 16)))
            print(len(os.listdir("/proc/self/task")) - before)
    """
    assert run_python(code, LINUCB_NUM_THREADS="3").split() == ["0", "2"]


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_the_draws_of_a_batch_count_as_work():
    code = """
        import os, numpy as np, linucb
        policy, before = linucb.DisjointLinTS(2, 3), len(os.listdir("/proc/self/task"))
        for call in (policy.select, policy.choose):
            call(np.ones((400, 2)))
            print(len(os.listdir("/proc/self/task")) - before)
    """
    assert run_python(code, LINUCB_NUM_THREADS="2").split() == ["0", "1"]


@posix_only("fork")
def test_a_forked_child_works_even_if_a_thread_was_busy():
    code = """
        import os, threading, numpy as np, linucb
        arms = np.random.default_rng(0).normal(size=(100_000, 16))
        policy = linucb.LinUCB(16, alpha=1)
        expected = policy.select(arms)
        def busy():
            while True:
                policy.ucb(arms)
        threading.Thread(target=busy, daemon=True).start()  # still running at exit
        for _ in range(20):
            if (child := os.fork()) == 0:
                os._exit(policy.select(arms) != expected)
            print(os.waitpid(child, 0)[1])
    """
    assert run_python(code, LINUCB_NUM_THREADS="4").split() == ["0"] * 20


def test_eight_threads_lose_no_update(player):
    shared, alone = player.new(), player.new()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda seed: player.play(shared, 300, seed), range(8)))
    for seed in range(8):
        player.play(alone, 300, seed)
    assert_array_equal(shared.rounds, alone.rounds)
    close(shared.theta, alone.theta)


@each(policies(rows=["alpha"], dim=24))
def test_eight_threads_lose_no_update_that_releases_the_gil(rng, case):
    shared, alone, rows = case.new(), case.new(), case.rows(rng, 400)

    def work(policy):
        _core.take_counts()
        for _ in range(30):
            policy.update(**rows)
        return _core.take_counts()["gil_releases"]

    with ThreadPoolExecutor(8) as pool:
        assert min(pool.map(work, [shared] * 8)) >= 30
    for _ in range(8):
        work(alone)
    assert_array_equal(shared.rounds, alone.rounds)
    assert_array_equal(shared.theta, alone.theta)


def test_eight_threads_with_calls_that_release_the_gil(rng):
    arms = sphere(rng, 20_000, 16)
    arm_set, policy, other = (
        linucb.ArmSet(arms),
        linucb.LinUCB(16, alpha=1),
        linucb.LinUCB(16, alpha=1),
    )

    def work(seed):
        played = []
        for t in range(150):
            played.append(policy.select(arm_set if (seed + t) % 3 else arms))
            policy.update(arms[played[-1]], 1)
            if t % 30 == 0:
                policy.update(arms[:400], np.ones(400))
                played += range(400)
                other.merge(unrelated_copy(policy))
                other.reset()
        return played

    with ThreadPoolExecutor(8) as pool:
        rows = arms[np.concatenate(list(pool.map(work, range(8))))]
    assert policy.rounds == len(rows)
    close(policy.gram, np.eye(16) + rows.T @ rows, 1e-8)
    assert policy.select(arm_set) == policy.ucb(arms).argmax()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_no_thread_of_the_pool_is_alive_at_a_fork():
    code = """
        import os, numpy as np, linucb
        policy, arms = linucb.LinUCB(32), np.ones((50_000, 32))
        policy.update(arms[0], 1)
        for _ in range(2):
            policy.ucb(arms)
            print(len(os.listdir("/proc/self/task")))
            if os.fork() == 0:
                os._exit(0)
            os.wait()
            print(len(os.listdir("/proc/self/task")))
    """
    counts = run_python(code, LINUCB_NUM_THREADS="3", OPENBLAS_NUM_THREADS="1").split()
    assert counts == ["3", "1"] * 2


def test_crossed_merges_do_not_deadlock():
    code = """
        import numpy as np, linucb
        from concurrent.futures import ThreadPoolExecutor
        pair = [linucb.LinUCB(64), linucb.LinUCB(64)]
        def work(i):
            for _ in range(25):
                pair[i].merge(pair[1 - i])
            return linucb._core.take_counts()["gil_releases"]
        with ThreadPoolExecutor(2) as pool:
            print(min(pool.map(work, [0, 1])))
    """
    assert int(run_python(code, timeout=60)) >= 25


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="Python has a GIL")
def test_free_threaded_python_keeps_the_gil_off():
    assert run_python("import sys, linucb; print(sys._is_gil_enabled())") == "False\n"


def test_a_thread_may_change_what_a_call_is_reading():
    """Without the GIL, a list's items and a policy's core could be freed during the call."""
    code = """
        import threading, numpy as np, linucb
        arms, policy, excluded = np.eye(3).repeat(400, axis=0), linucb.LinUCB(3, alpha=1), []
        def change():
            while True:
                excluded[:] = range(1000)
                policy.__init__(3, alpha=1)
                excluded.clear()
        threading.Thread(target=change, daemon=True).start()
        print(*{policy.select(arms, exclude=excluded) for _ in range(3000)})
    """
    assert set(run_python(code).split()) in [{"0"}, {"1000"}, {"0", "1000"}]


@each(
    case
    for case in cases(rows=["epsilon + random ties"], dim=20, count=30, batch=3000)
    if case.decisions
)
def test_threads_change_no_choice_of_a_batch(rng, threads, case):
    start, offer, found = case.trained(rows=100), case.offer(rng, distinct=20), []
    for count in (1, 2):
        threads(count)
        policy = start.copy()
        found.append((np.array(policy.choose(**offer, **case.draws)).tolist(), state(policy)))
    assert found[0] == found[1]


def test_ties_are_counted_across_threads(threads):
    threads(2)
    policy, arms = (
        linucb.LinUCB(8, ties="random", alpha=1),
        np.tile(np.eye(8) * [2, 2, 1, 1, 1, 1, 1, 1], (50_000, 1)),
    )
    assert policy.choose(arms)[1] == policy.choose(linucb.ArmSet(arms))[1] == 1 / 100_000
