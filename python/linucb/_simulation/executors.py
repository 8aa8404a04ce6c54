"""Spreading a study's runs over a `concurrent.futures` executor."""

import dataclasses
import itertools
import math
import os
import pickle
import platform
import threading
from concurrent import futures

from .contextual_bandit import ContextualBandit
from .linear_bandit import LinearBandit
from .pairing import AnyBandit, plays_in_core
from .progress import Progress
from .runs import Study, Traces, store
from .streams import renew_global_generators

_MANY_TASKS, _FEW_TASKS = 64, 16
_LANES = 8  # runs that the compiled loop can play at once, in one vector register
_SMALL_BANDIT = 2**14  # a bandit of this many numbers costs next to nothing to send
_WAIT = 0.1  # seconds; on Windows, Ctrl-C is seen only between waits


def require_executor(executor: object) -> None:
    """Raise unless this is an executor that can play runs."""
    if not isinstance(executor, futures.Executor):
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, got {type(executor).__name__}; "
            "for a Dask client, pass client.get_executor()"
        )
    if isinstance(executor, getattr(futures, "InterpreterPoolExecutor", ())):
        raise TypeError(
            "executor must not be an InterpreterPoolExecutor, since NumPy cannot be imported in a "
            "subinterpreter; pass a ProcessPoolExecutor or a ThreadPoolExecutor"
        )


def play_on(executor: futures.Executor, study: Study, runs: int, report: Progress) -> Traces:
    """Play the runs in tasks, each of which carries the study once."""
    tasks = _task_count(study, runs)
    edges = [runs * i // tasks for i in range(tasks + 1)]
    stop = threading.Event()

    def check_stop(rounds: int) -> None:
        if stop.is_set():
            raise futures.CancelledError

    in_process = isinstance(executor, futures.ThreadPoolExecutor)
    submitted: dict[futures.Future[Traces], range] = {}
    traces: Traces = {}
    try:
        for share in itertools.starmap(range, itertools.pairwise(edges)):
            if in_process:
                submitted[executor.submit(study.play, share, check_stop)] = share
            else:
                task = _sendable(study, share), share, _process()
                submitted[executor.submit(_play_sent, *task)] = share
        while submitted:
            for future in futures.wait(submitted, _WAIT, futures.FIRST_COMPLETED).done:
                share = submitted.pop(future)  # dropping the future lets its result be freed
                store(traces, range(runs), share, future.result())
                report(len(share) * study.checkpoints[-1])
    finally:  # after an error or Ctrl-C, nothing new starts
        stop.set()
        for future in submitted:
            future.cancel()
    return traces


def _play_sent(study: Study, share: range, sender: tuple[str, int]) -> Traces:
    """Play a task on a worker. The sender's own global generators must be left as they are."""
    if _process() != sender and not plays_in_core(study.policy):
        renew_global_generators(study.policy)
    return study.play(share)


def _process() -> tuple[str, int]:
    return platform.node(), os.getpid()


def _task_count(study: Study, runs: int) -> int:
    """Return how many tasks the runs go out in. An executor has no public size to go by.

    Many tasks balance the load and keep each reply small. But each one carries the bandit, and the
    compiled loop is several times faster if a task has enough runs to fill its lanes.
    """
    if _entries(study.bandit) > max(_SMALL_BANDIT, runs * len(study.checkpoints)):
        return min(runs, _FEW_TASKS)
    useful = max(_FEW_TASKS, runs // _LANES) if plays_in_core(study.policy) else runs
    return min(runs, useful, _MANY_TASKS)


def _entries(bandit: object) -> float:
    """Return how many numbers a bandit holds. A function may hold any number of them."""
    if isinstance(bandit, ContextualBandit):
        return bandit.contexts.size + bandit._compiled.means().size
    if isinstance(bandit, LinearBandit):
        return 0 if bandit.arms is None else len(bandit.arms) * bandit.dim
    return math.inf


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
