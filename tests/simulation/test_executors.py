"""Studies and fits spread over processes."""

import concurrent.futures
import contextlib
import multiprocessing
import pickle
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache, partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linucb
from linucb import LinearBandit, LinTS, LinUCB, compare, simulate
from own_policies import HOLDERS, first_choices
from studies import KINDS, assert_same_readings, policy_for, regret_by_hand
from support import close, posix_only

LOOPBACK = {
    "protocol": "tcp://",
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
    "threads_per_worker": 1,
}


@contextlib.contextmanager
def dask_client(workers, **options):
    dask = pytest.importorskip("distributed")
    with (
        dask.LocalCluster(n_workers=workers, **options, **LOOPBACK) as cluster,
        dask.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        with dask_client(2) as client:
            yield client.get_executor()
    elif request.param == "processes":
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            yield pool
    else:
        with ThreadPoolExecutor(2) as pool:
            yield pool


@pytest.mark.parametrize(
    "policy", [LinUCB(4, noise=0.1), LinTS(4, ridge=1), linucb.reference.LinUCB(4, alpha=1)]
)
@pytest.mark.parametrize(
    "bandit",
    [
        LinearBandit.random(5000, 4, offer=6),
        partial(LinearBandit.random, 20, 4, 0.1),
        lambda run: LinearBandit.ball([1, run, 0, 0]),
    ],
)
def test_any_executor_gives_the_same_result(executor, policy, bandit):
    here = simulate(policy, bandit, 8, runs=7, seed=3)
    there = simulate(policy, bandit, 8, runs=7, seed=3, executor=executor)
    assert_same_readings(there, here)


@cache
def plain_regret(kind, method):
    plain = policy_for(KINDS[kind], method, linucb.reference, noise=0.5)
    return np.array([regret_by_hand(plain, KINDS[kind], 40, 3, run) for run in range(5)])


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_bandit_gives_a_plain_loop_s_regret_on_any_executor(executor, kind):
    bandit = KINDS[kind]
    policies = {method: policy_for(bandit, method, noise=0.5) for method in ("UCB", "TS")}
    for method, result in compare(policies, bandit, 40, runs=5, seed=3, executor=executor).items():
        close(result.regret, plain_regret(kind, method), 1e-9)


@pytest.mark.parametrize("holder", ["generator", "built-in method", "wrapper", "scipy"])
def test_a_policy_s_own_generators_give_the_same_runs_on_any_executor(executor, holder):
    assert first_choices(HOLDERS[holder](), executor=executor) == first_choices(HOLDERS[holder]())


def test_subinterpreters_are_refused(monkeypatch):
    class Interpreters(ThreadPoolExecutor):
        """Stands in before Python 3.14."""

    kind = getattr(concurrent.futures, "InterpreterPoolExecutor", Interpreters)
    monkeypatch.setattr(concurrent.futures, "InterpreterPoolExecutor", kind, raising=False)
    with kind(1) as pool, pytest.raises(TypeError, match=r"subinterpreter.*ProcessPoolExecutor"):
        simulate(LinUCB(4, alpha=1), LinearBandit.random(5, 4), 10, executor=pool)


def test_a_workers_error_comes_back(executor):
    with pytest.raises(ValueError, match="must have 3 features"):
        simulate(
            LinUCB(3, alpha=1),
            lambda run: LinearBandit.random(5, 3 + run),
            10,
            4,
            executor=executor,
        )


def test_large_arms_are_sent_for_each_of_a_few_tasks_and_not_for_each_run():
    class Wire(Executor):
        sent = 0

        def submit(self, *call):
            message, future = pickle.dumps(call), Future()
            self.sent += len(message)
            function, *arguments = pickle.loads(message)
            future.set_result(function(*arguments))
            return future

    bandit, wire = LinearBandit.random(10_000, 8), Wire()
    assert simulate(LinUCB(8, alpha=1), bandit, 2, runs=100, executor=wire).regret.shape == (100, 2)
    assert wire.sent < 16.1 * bandit.arms[:].nbytes


def test_a_cluster_with_no_workers_yet_gets_a_task_for_each_run(monkeypatch):
    bandit, tasks = LinearBandit.random(10_000, 8), []
    with dask_client(0, processes=False) as client:
        executor = client.get_executor()
        submit = executor.submit

        def counting(*call):
            if not tasks:
                client.cluster.scale(1)
            tasks.append(call)
            return submit(*call)

        monkeypatch.setattr(executor, "submit", counting)
        there = simulate(LinUCB(8, alpha=1), bandit, 5, runs=6, executor=executor)
    assert len(tasks) == 6
    assert_array_equal(there.regret, simulate(LinUCB(8, alpha=1), bandit, 5, runs=6).regret)


def test_a_dask_worker_starts_with_one_thread(monkeypatch):
    for name in ("LINUCB_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    with dask_client(1) as client:
        assert client.submit(linucb.get_num_threads).result() == 1


def choices(policy):
    return tuple(policy.select(np.eye(4)) for _ in range(40))


def forked(policy, play):
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    child = context.Process(target=lambda: results.put(play(policy)))
    child.start()
    child.join()
    assert child.exitcode == 0
    return results.get()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "way", [pytest.param("forked", marks=posix_only("fork")), "unpickled", "loaded"]
)
@pytest.mark.parametrize("policy", [LinTS(4, seed=0), LinUCB(4, ties="random", seed=0)])
def test_workers_share_a_seeded_stream_until_they_reseed(policy, way, tmp_path):
    policy.save(tmp_path / "policy")
    in_worker = {
        "forked": lambda play: forked(policy, play),
        "unpickled": lambda play: play(pickle.loads(pickle.dumps(policy))),
        "loaded": lambda play: play(linucb.load(tmp_path / "policy")),
    }[way]
    assert in_worker(choices) == in_worker(choices)
    first = in_worker(lambda own: choices(own.copy(seed=1)))
    second = in_worker(lambda own: choices(own.copy(seed=2)))
    assert first != second
