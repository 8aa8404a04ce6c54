"""Many runs of a policy against a bandit."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linucb import _core, theory
from linucb._input import convert as _inputs
from linucb._simulation import pairing as _pairing
from linucb._simulation.contextual_bandit import ContextualBandit
from linucb._simulation.executors import play_on, task_count, thread_count
from linucb._simulation.linear_bandit import LinearBandit
from linucb._simulation.pairing import AnyBandit
from linucb._simulation.python_runs import Tick, Traces
from linucb._simulation.result import SimulationResult
from linucb._simulation.runs import Study, bandits_at_a_time
from linucb._types import Floats, Ints

_DEFAULT_CHECKPOINTS = 200
_BLOCK = 2**14  # readings for which the bound is computed at a time


def simulate(
    policy: Any,
    bandit: LinearBandit | ContextualBandit | Callable[[int], Any],
    rounds: int,
    runs: int = 1,
    seed: int = 0,
    *,
    checkpoints: ArrayLike | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> SimulationResult:
    """Play a copy of `policy` in each run, and leave `policy` untouched.

    The noise, the offers and the contexts follow from (seed, run) alone. So every policy meets the
    same ones, and the result is the same for any number of threads and any executor.

    Args:
        policy: A LinUCB or LinTS for a LinearBandit, or a DisjointLinUCB or DisjointLinTS for a
            ContextualBandit. These play in C++, on all the threads. Any other object with their
            `select` and `update` plays in Python, and is reseeded if it has `copy(seed=...)`.
        bandit: A bandit, or a function from the run's number to one.
        rounds: The length of each run.
        runs: How many runs to play.
        seed: Fixes every random stream.
        checkpoints: Increasing round numbers, (c,), at which to take readings. By default there
            are up to 200, evenly spaced, and the last is `rounds`.
        executor: A `concurrent.futures` executor to spread the runs over.
        progress: Whether to show a bar. By default, long work on a terminal has one if tqdm is
            installed.
    """
    named = [("policy", policy)]
    [(result, _)] = simulate_each(
        named, bandit, rounds, runs, seed, checkpoints, executor, progress
    )
    return result


def simulate_each(
    policies: list[tuple[str, Any]],
    bandit: Any,
    rounds: int,
    runs: int,
    seed: int,
    checkpoints: ArrayLike | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> Iterator[tuple[SimulationResult, float]]:
    """Yield each policy's result and its rounds a second. All are checked before any plays.

    Each policy comes after the name that an error gives it.
    """
    _require_players(policies, bandit, executor)
    rounds, runs = _count("rounds", rounds), _count("runs", runs)
    # Counted before they are listed, since a range may be of any length. `rounds` may add one.
    count = 1 + _inputs.length_hint(checkpoints, min(_DEFAULT_CHECKPOINTS, rounds))
    if executor is None:
        threads = tasks = 1
        spare_runs = 0 if isinstance(bandit, AnyBandit) else min(runs, bandits_at_a_time())
    else:
        threads = thread_count(executor)
        tasks = task_count(threads, bandit, runs, count)
        # A task's traces, and the message that carries them, are held at both ends.
        spare_runs = 4 * min(runs, threads * math.ceil(runs / tasks))
    players = min(threads, tasks)
    peaks = [_peak_bytes(policy, runs + spare_runs, count, players) for _, policy in policies]
    _core.require_memory("the results", sum(peaks))

    marks = _checkpoints(checkpoints, rounds)
    stops = marks.tolist() + ([rounds] if marks[-1] < rounds else [])
    studies = [Study(policy, name, bandit, stops, _inputs.seed(seed)) for name, policy in policies]
    for study in studies:
        start = time.perf_counter()
        with _progress_bar(progress, runs * rounds) as tick:
            if executor is None:
                traces = study.play(range(runs), tick)
            else:
                traces = play_on(executor, study, runs, tasks, tick)
        speed = runs * rounds / (time.perf_counter() - start)
        yield _result(study.policy, marks, traces), speed


def _require_players(policies: list[tuple[str, Any]], bandit: Any, executor: Any) -> None:
    for name, policy in policies:
        _pairing.require_playable(policy, name)
        if isinstance(bandit, AnyBandit):
            _pairing.require_pairing(policy, bandit, name)
    if not (isinstance(bandit, AnyBandit) or callable(bandit)):
        expected = "a LinearBandit, a ContextualBandit or a function"
        raise _inputs.wrong_type("bandit", expected, type(bandit).__name__)
    if not (executor is None or isinstance(executor, Executor)):
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, got {type(executor).__name__}; "
            "for a Dask client, pass client.get_executor()"
        )


def _result(policy: Any, marks: Ints, traces: Traces) -> SimulationResult:
    kept = {name: trace[:, : len(marks)] for name, trace in traces.items() if trace.ndim == 2}
    bound = None
    has_readings = "radius" in kept and "log_det_ratio" in kept and "max_gap" in traces
    if has_readings and not (_pairing.explores(policy) or _pairing.forgets(policy)):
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
    for_player = (128 if _pairing.plays_in_core(policy) else 320) * checkpoints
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
