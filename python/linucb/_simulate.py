"""Many runs of a policy against a bandit."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linucb import _inputs, theory
from linucb._bandit import LinearBandit
from linucb._executors import play_on
from linucb._policies import ManyModels
from linucb._result import SimulationResult
from linucb._runs import Study, Tick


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
    marks = _checkpoints(checkpoints, rounds)
    study = Study(policy, bandit, sorted({*marks, rounds}), _inputs.seed(seed))
    with _progress_bar(progress, runs * rounds) as tick:
        if executor is None:
            traces = study.play(range(runs), tick)
        else:
            traces = play_on(executor, study, runs, tick)

    kept = {name: trace[:, : len(marks)] for name, trace in traces.items() if trace.ndim == 2}
    bound = None
    if "radius" in kept and "log_det_ratio" in kept:
        bound = theory.realized_regret_bound(
            marks, kept["radius"], kept["log_det_ratio"], max_gap=traces["max_gap"][:, None]
        )
    return SimulationResult(
        checkpoints=np.array(marks, np.int64),
        regret=kept["regret"],
        bound=bound,
        potential=kept.get("potential"),
        log_det_ratio=kept.get("log_det_ratio"),
        covered=traces.get("covered"),
    )


def _count(name: str, value: object) -> int:
    count = _inputs.integer(value, name)
    if not 1 <= count < 2**53:
        raise ValueError(f"{name} must be at least 1 and below 2**53, got {count}")
    return count


def _checkpoints(given: ArrayLike | None, rounds: int) -> list[int]:
    if given is None:
        count = min(200, rounds)
        return [rounds * i // count for i in range(1, count + 1)]
    array = np.asarray(given)
    if array.ndim != 1 or array.size == 0:
        raise ValueError(f"checkpoints must be a list of round numbers, got shape {array.shape}")
    if array.dtype.kind not in "iu":
        raise TypeError(f"checkpoints must be integers, got {array.dtype}")
    if array[0] < 1 or array[-1] > rounds or (array[1:] <= array[:-1]).any():
        raise ValueError(f"checkpoints must increase, from 1 up to rounds={rounds}, got {array}")
    return [int(mark) for mark in array]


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
