"""Many runs of a policy against a bandit."""

import contextlib
import math
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linucb import _core, _inputs, theory
from linucb._bandit import LinearBandit
from linucb._executors import play_on, task_count, thread_count
from linucb._linear import LinTS, LinUCB
from linucb._policies import ManyModels, runs_in_core
from linucb._result import SimulationResult
from linucb._runs import Study, Tick, bandits_at_a_time, explores
from linucb._types import Floats, Ints

_DEFAULT_CHECKPOINTS = 200
_BLOCK = 2**14  # readings for which the bound is computed at a time


def simulate(
    policy: Any,
    bandit: LinearBandit | Callable[[int], LinearBandit],
    rounds: int,
    runs: int = 1,
    seed: int = 0,
    *,
    checkpoints: ArrayLike | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> SimulationResult:
    """Play a copy of `policy` in each run, and leave `policy` untouched.

    The noise and the offers follow from (seed, run) alone, so every policy meets the same ones,
    and the result is the same for any number of threads and any executor.

    Args:
        policy: LinUCB and LinTS play in C++, on all the threads. Any other object needs
            `select(arms)` and `update(x, reward)`; if it has `copy(seed=...)`, it is reseeded.
        bandit: A LinearBandit, or a function from the run's number to one.
        rounds: The length of each run.
        runs: How many runs to play.
        seed: Fixes every random stream.
        checkpoints: Increasing round numbers, (c,), at which to take readings. By default up to
            200, evenly spaced, the last being `rounds`.
        executor: A `concurrent.futures` executor to spread the runs over.
        progress: Whether to show a bar. By default, for long work on a terminal, if tqdm is there.
    """
    playable = hasattr(policy, "select") and hasattr(policy, "update")
    if not playable or isinstance(policy, type | ManyModels):
        raise TypeError(f"policy must have select(arms) and update(x, reward), got {policy!r}")
    if not (isinstance(bandit, LinearBandit) or callable(bandit)):
        raise TypeError(f"bandit must be a LinearBandit or a function, got {type(bandit).__name__}")
    if not (executor is None or isinstance(executor, Executor)):
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, got {type(executor).__name__}; "
            "for a Dask client, pass client.get_executor()"
        )
    rounds, runs = _count("rounds", rounds), _count("runs", runs)
    # Counted before they are listed, since a range may be of any length. `rounds` may add one.
    count = 1 + _inputs.length_hint(checkpoints, min(_DEFAULT_CHECKPOINTS, rounds))
    if executor is None:
        threads = tasks = 1
        spare_runs = 0 if isinstance(bandit, LinearBandit) else min(runs, bandits_at_a_time())
    else:
        threads = thread_count(executor)
        tasks = task_count(threads, bandit, runs, count)
        # A task's traces, and the message that carries them, are held at both ends.
        spare_runs = 4 * min(runs, threads * math.ceil(runs / tasks))
    peak = _peak_bytes(policy, runs + spare_runs, count, players=min(threads, tasks))
    _core.require_memory("the results", peak)

    marks = _checkpoints(checkpoints, rounds)
    stops = marks.tolist() + ([rounds] if marks[-1] < rounds else [])
    study = Study(policy, bandit, stops, _inputs.seed(seed))
    with _progress_bar(progress, runs * rounds) as tick:
        if executor is None:
            traces = study.play(range(runs), tick)
        else:
            traces = play_on(executor, study, runs, tasks, tick)

    kept = {name: trace[:, : len(marks)] for name, trace in traces.items() if trace.ndim == 2}
    bound = None
    if "radius" in kept and "log_det_ratio" in kept and not explores(policy):
        bound = _bound(marks, kept["radius"], kept["log_det_ratio"], traces["max_gap"])
    return SimulationResult(
        checkpoints=marks,
        regret=kept["regret"],
        bound=bound,
        potential=kept.get("potential"),
        log_det_ratio=kept.get("log_det_ratio"),
        covered=traces.get("covered"),
    )


def _peak_bytes(policy: Any, runs: int, checkpoints: int, players: int) -> float:
    """Return the memory for the traces of this many runs, which `players` threads play."""
    optional = ("width", "log_det_ratio", "radius")
    # The class is asked first, so that no property runs.
    traces = 1 + sum(hasattr(type(policy), name) or hasattr(policy, name) for name in optional)
    for_run = 8 * traces * checkpoints + 10  # with `max_gap` and `covered`
    # A player lists the checkpoints, and in Python the readings of one run too.
    for_player = (128 if runs_in_core(policy, LinUCB, LinTS) else 320) * checkpoints
    return float(runs * for_run + players * for_player + 64 * _BLOCK)


def _bound(marks: Ints, radius: Floats, log_det_ratio: Floats, max_gap: Floats) -> Floats:
    """Return each run's regret bound. To save memory, it may overwrite `radius`."""
    bound = radius.astype(float, copy=False)
    size = max(1, _BLOCK // len(marks))
    for first in range(0, len(bound), size):
        rows = slice(first, first + size)
        bound[rows] = theory.realized_regret_bound(
            marks, radius[rows], log_det_ratio[rows], max_gap=max_gap[rows, None]
        )
    return bound


def _count(name: str, value: object) -> int:
    count = _inputs.integer(value, name)
    if not 1 <= count < 2**53:
        raise ValueError(f"{name} must be at least 1 and below 2**53, got {count}")
    return count


def _checkpoints(given: ArrayLike | None, rounds: int) -> Ints:
    if given is None:
        count = min(_DEFAULT_CHECKPOINTS, rounds)
        return np.array([rounds * i // count for i in range(1, count + 1)], np.int64)
    array = _inputs.as_array(given, "checkpoints")
    if array.ndim != 1 or array.size == 0:
        raise ValueError(f"checkpoints must be a list of round numbers, got shape {array.shape}")
    if array.dtype.kind not in "iu":
        raise TypeError(f"checkpoints must be integers, got {array.dtype}")
    if array[0] < 1 or array[-1] > rounds or (array[1:] <= array[:-1]).any():
        raise ValueError(f"checkpoints must increase, from 1 up to rounds={rounds}, got {array}")
    return array.astype(np.int64)


@contextlib.contextmanager
def _progress_bar(wanted: bool | None, total: int) -> Iterator[Tick]:
    bar = None
    if wanted or (wanted is None and sys.stderr is not None and sys.stderr.isatty()):
        try:
            from tqdm import tqdm
        except ImportError as error:
            if wanted:
                raise ImportError("progress=True needs tqdm: pip install tqdm") from error
        else:
            delay = 0 if wanted else 1
            bar = tqdm(total=total, unit=" rounds", unit_scale=True, delay=delay, leave=wanted)
    with contextlib.nullcontext() if bar is None else bar:
        yield int if bar is None else bar.update
