"""Spreading a study's runs over a `concurrent.futures` executor."""

import dataclasses
import itertools
import os
import pickle
import threading
from concurrent import futures
from typing import Any

from linucb._bandit import LinearBandit
from linucb._runs import Study, Tick, Traces, joined


def play_on(executor: futures.Executor, study: Study, runs: int, tick: Tick) -> Traces:
    """Play the runs in a few tasks, each of which carries the study once."""
    small = isinstance(study.bandit, LinearBandit) and _entries(study.bandit) <= 2**14
    tasks = min(runs, _workers(executor) * (4 if small else 1))
    edges = [runs * i // tasks for i in range(tasks + 1)]
    stop = threading.Event()

    def check(rounds: int) -> None:
        if stop.is_set():
            raise futures.CancelledError

    in_process = isinstance(executor, futures.ThreadPoolExecutor)
    submitted: dict[futures.Future[Traces], range] = {}
    try:
        for share in itertools.starmap(range, itertools.pairwise(edges)):
            if in_process:
                submitted[executor.submit(study.play, share, check)] = share
            else:
                submitted[executor.submit(Study.play, _sendable(study, share), share)] = share
        for future in futures.as_completed(submitted):
            future.result()
            tick(len(submitted[future]) * study.checkpoints[-1])
    finally:  # after an error or Ctrl-C, nothing new starts
        stop.set()
        for future in submitted:
            future.cancel()
    return joined([future.result() for future in submitted])


def _entries(bandit: LinearBandit) -> int:
    return 0 if bandit.arms is None else len(bandit.arms) * bandit.dim


def _workers(executor: Any) -> int:
    """Return the executor's size. The interface has no call for it, so this is a best effort."""
    if hasattr(executor, "_client"):  # Dask
        return max(1, sum(executor._client.nthreads().values()))
    return int(getattr(executor, "_max_workers", None) or os.cpu_count() or 1)


def _sendable(study: Study, share: range) -> Study:
    """Call a function that cannot be pickled, such as a lambda, here instead of on the worker."""
    if isinstance(study.bandit, LinearBandit):
        return study
    try:
        pickle.dumps(study.bandit)
    except (pickle.PicklingError, AttributeError, TypeError):
        bandits = {run: study.bandit(run) for run in share}
        return dataclasses.replace(study, bandit=bandits.__getitem__)
    return study
