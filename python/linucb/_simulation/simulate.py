"""Many runs of a policy against a bandit."""

from __future__ import annotations

import contextlib
import importlib.util
import sys
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _input, theory
from .._types import Floats, Ints
from . import pairing
from .contextual_bandit import ContextualBandit
from .executors import play_on
from .linear_bandit import LinearBandit
from .pairing import AnyBandit
from .result import SimulationResult
from .runs import Study
from .traces import Progress, Traces, no_progress

_DEFAULT_CHECKPOINTS = 200
_READING_BYTES = 32  # for each run and checkpoint: four traces of float64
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
            `select` and `update` plays in Python, and each run reseeds the generators it holds.
        bandit: A bandit, or a function from the run's number to one.
        rounds: The length of each run.
        runs: How many runs to play.
        seed: Fixes every random stream.
        checkpoints: Increasing round numbers, (c,), at which to take readings. By default there
            are up to 200, evenly spaced, and the last is `rounds`.
        executor: A `concurrent.futures` executor of threads or processes, to spread the runs over.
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

    `policies` holds pairs of the name that an error uses and the policy.
    """
    _require_players(policies, bandit, executor)
    rounds, runs = _count("rounds", rounds), _count("runs", runs)
    if isinstance(bandit, AnyBandit):
        pairing.require_rounds(bandit, rounds)
    marks = _checkpoints(checkpoints, rounds)
    readings = len(policies) * runs * len(marks)
    copies = 1 if executor is None else 2  # a task's traces are held at both ends
    _core.require_memory("the results", float(_READING_BYTES * readings * copies))

    stops = marks.tolist() + ([rounds] if marks[-1] < rounds else [])
    studies = [Study(policy, name, bandit, stops, _input.seed(seed)) for name, policy in policies]
    if len(studies) > 1 or executor is not None:
        studies[0].require_repeatable_bandits()
    for study in studies:
        start = time.perf_counter()
        with _progress_bar(progress, runs * rounds) as report:
            if executor is None:
                traces = study.play(range(runs), report)
            else:
                traces = play_on(executor, study, runs, report)
        speed = runs * rounds / (time.perf_counter() - start)
        yield _result(study.policy, marks, traces), speed


def _require_players(policies: list[tuple[str, Any]], bandit: Any, executor: Any) -> None:
    for name, policy in policies:
        pairing.require_playable(policy, name)
        if isinstance(bandit, AnyBandit):
            pairing.require_pairing(policy, bandit, name)
    if not (isinstance(bandit, AnyBandit) or callable(bandit)):
        expected = "a LinearBandit, a ContextualBandit or a function"
        raise _input.wrong_type("bandit", expected, type(bandit).__name__)
    if not (executor is None or isinstance(executor, Executor)):
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, got {type(executor).__name__}; "
            "for a Dask client, pass client.get_executor()"
        )
    if isinstance(executor, getattr(futures, "InterpreterPoolExecutor", ())):
        raise TypeError(
            "executor must not be an InterpreterPoolExecutor, since NumPy cannot be imported in a "
            "subinterpreter; pass a ProcessPoolExecutor or a ThreadPoolExecutor"
        )


def _result(policy: Any, marks: Ints, traces: Traces) -> SimulationResult:
    kept = {name: trace[:, : len(marks)] for name, trace in traces.items() if trace.ndim == 2}
    bound = None
    has_readings = "radius" in kept and "log_det_ratio" in kept and "max_gap" in traces
    if has_readings and pairing.policy_has_bound(policy):
        bound = _bound(marks, kept["radius"], kept["log_det_ratio"], traces["max_gap"])
        # A covered run above the bound shows that the policy does not choose by its radius.
        if np.any((kept["regret"] > bound).any(axis=1) & traces.get("covered", True)):
            bound = None
    return SimulationResult(
        checkpoints=marks,
        regret=kept["regret"],
        bound=bound,
        potential=kept.get("potential"),
        log_det_ratio=kept.get("log_det_ratio"),
        covered=traces.get("covered"),
    )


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
    count = _input.integer(value, name)
    if not 1 <= count < 2**53:
        raise ValueError(f"{name} must be at least 1 and below 2**53, got {count}")
    return count


def _checkpoints(given: ArrayLike | None, rounds: int) -> Ints:
    if given is None:
        count = min(_DEFAULT_CHECKPOINTS, rounds)
        return np.array([rounds * i // count for i in range(1, count + 1)], np.int64)
    array = _input.as_array(given, "checkpoints")
    if array.ndim != 1 or array.size == 0:
        raise ValueError(f"checkpoints must be a list of round numbers, got shape {array.shape}")
    if array.dtype.kind not in "iu":
        raise TypeError(f"checkpoints must be integers, got {array.dtype}")
    if array[0] < 1 or array[-1] > rounds or (array[1:] <= array[:-1]).any():
        raise ValueError(f"checkpoints must increase, from 1 up to rounds={rounds}, got {array}")
    return array.astype(np.int64)


@contextlib.contextmanager
def _progress_bar(wanted: bool | None, total: int) -> Iterator[Progress]:
    """Yield what advances a bar. By default it shows on a terminal, once a second has passed."""
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not (wanted or (wanted is None and on_terminal and importlib.util.find_spec("tqdm"))):
        yield no_progress
        return
    tqdm = _input.optional("tqdm", "progress=True").tqdm
    delay = 0 if wanted else 1
    with tqdm(total=total, unit=" rounds", unit_scale=True, delay=delay, leave=wanted) as bar:
        yield bar.update
