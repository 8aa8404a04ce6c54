"""Studies and fits spread over processes."""

import multiprocessing
import pickle
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal

import linucb
from linucb import LinearBandit, LinTS, LinUCB, simulate


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        with LocalCluster(n_workers=2, **local) as cluster, Client(cluster) as client:
            yield client.get_executor()
    elif request.param == "processes":
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            yield pool
    else:
        with ThreadPoolExecutor(2) as pool:
            yield pool


@pytest.mark.parametrize("policy", [LinUCB(4, noise=0.1), LinTS(4), linucb.reference.LinUCB(4)])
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
    for name in ("regret", "bound", "potential", "log_det_ratio", "covered"):
        assert_array_equal(getattr(there, name), getattr(here, name))


def test_a_workers_error_comes_back(executor):
    with pytest.raises(ValueError, match="must have 3 features"):
        simulate(LinUCB(3), LinearBandit.random(5, 4), 10, runs=4, executor=executor)


def test_large_arms_are_sent_once_to_each_worker():
    class Wire(Executor):
        _max_workers, sent = 3, 0

        def submit(self, *call):
            message, future = pickle.dumps(call), Future()
            self.sent += len(message)
            function, *arguments = pickle.loads(message)
            future.set_result(function(*arguments))
            return future

    bandit, wire = LinearBandit.random(10_000, 8), Wire()
    assert simulate(LinUCB(8), bandit, 2, runs=100, executor=wire).regret.shape == (100, 2)
    assert wire.sent < 3.1 * bandit.arms[:].nbytes
