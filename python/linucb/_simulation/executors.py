"""Spreading a study's runs over a `concurrent.futures` executor."""

import dataclasses
import itertools
import os
import pickle
import threading
from concurrent import futures
from typing import Any

from linucb._simulation.contextual_bandit import ContextualBandit
from linucb._simulation.linear_bandit import LinearBandit
from linucb._simulation.pairing import AnyBandit
from linucb._simulation.python_runs import Tick, Traces
from linucb._simulation.runs import Study, store

_SMALL_BANDIT = 2**14  # entries that cost next to nothing to send
_FUNCTION_BANDIT = 2**20  # entries that a function is taken to hold
_ADAPTIVE_THREADS = 16  # threads that a growing cluster is taken to reach
_WAIT = 0.1  # seconds; on Windows, Ctrl-C is seen only between waits


def task_count(threads: int, bandit: object, runs: int, checkpoints: int) -> int:
    """Return how many tasks the runs go out in.

    Several for each thread balance the load and keep each reply small. Each carries the bandit, so
    there is only one for each thread if the bandit outweighs the results.
    """
    small = _entries(bandit) <= max(_SMALL_BANDIT, runs * checkpoints)
    return min(runs, threads * (4 if small else 1))


def play_on(executor: futures.Executor, study: Study, runs: int, tasks: int, tick: Tick) -> Traces:
    """Play the runs in this many tasks, each of which carries the study once."""
    edges = [runs * i // tasks for i in range(tasks + 1)]
    stop = threading.Event()

    def check(rounds: int) -> None:
        if stop.is_set():
            raise futures.CancelledError

    in_process = isinstance(executor, futures.ThreadPoolExecutor)
    submitted: dict[futures.Future[Traces], range] = {}
    traces: Traces = {}
    try:
        for share in itertools.starmap(range, itertools.pairwise(edges)):
            if in_process:
                submitted[executor.submit(study.play, share, check)] = share
            else:
                submitted[executor.submit(Study.play, _sendable(study, share), share)] = share
        while submitted:
            for future in futures.wait(submitted, _WAIT, futures.FIRST_COMPLETED).done:
                share = submitted.pop(future)  # a future that is kept keeps its result
                store(traces, range(runs), share, future.result())
                tick(len(share) * study.checkpoints[-1])
    finally:  # after an error or Ctrl-C, nothing new starts
        stop.set()
        for future in submitted:
            future.cancel()
    return traces


def thread_count(executor: Any) -> int:
    """Return the executor's size. The interface has no call for it, so this is a best effort."""
    if hasattr(executor, "_client"):  # Dask
        threads: int = sum(executor._client.nthreads().values())
        may_grow = threads == 0 or getattr(executor._client.cluster, "_adaptive", None) is not None
        return max(threads, _ADAPTIVE_THREADS) if may_grow else threads
    return int(getattr(executor, "_max_workers", None) or os.cpu_count() or 1)


def _entries(bandit: object) -> int:
    if isinstance(bandit, ContextualBandit):
        return int(bandit.contexts.size + bandit._compiled.means().size)
    if not isinstance(bandit, LinearBandit):
        return _FUNCTION_BANDIT
    return 0 if bandit.arms is None else len(bandit.arms) * bandit.dim


def _sendable(study: Study, share: range) -> Study:
    """Call a function that cannot be pickled, such as a lambda, here instead of on the worker."""
    if isinstance(study.bandit, AnyBandit):
        return study
    try:
        pickle.dumps(study.bandit)
    except (pickle.PicklingError, AttributeError, TypeError):
        bandits = {run: study.bandit(run) for run in share}
        return dataclasses.replace(study, bandit=bandits.__getitem__)
    return study
