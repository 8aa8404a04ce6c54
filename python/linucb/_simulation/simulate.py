"""Many runs of a policy against a bandit."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _input
from .._types import Ints
from .bound import regret_bound
from .contextual_bandit import ContextualBandit
from .executors import play_on, require_executor
from .linear_bandit import LinearBandit
from .pairing import AnyBandit, require_pairing, require_playable
from .progress import progress_bar
from .result import SimulationResult
from .runs import Study, Traces

Timed = tuple[SimulationResult, float]  # a result, and its speed in rounds a second

_DEFAULT_CHECKPOINTS = 200
_READING_BYTES = 32  # for each run and checkpoint: four traces of float64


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
    """Play many runs of a policy against a bandit.

    Each run plays a copy of the policy as it is now, with all that it has learned. The noise, the
    offers, the contexts and the copy's seed follow from `seed` and the run's number alone. So every
    policy meets the same ones, and the result is the same for any number of threads and any
    executor.

    A policy of your own plays in Python, as does a subclass that overrides `select` or `update`.
    On a `LinearBandit` it needs `select(arms)` and `update(x, reward)`, and on the ball also
    `best_direction()` or `sample()`. On a `ContextualBandit` it needs `select(context)` and
    `update(arm, context, reward)`, and chooses among its own `arms`, or else the bandit's. Each
    run gets `copy(seed=...)` if the policy has that call, and otherwise a deep copy. The generators
    of NumPy, `random` and PyTorch that it holds are seeded for each run, but global ones are not.

    Args:
        policy: A `LinUCB` or `LinTS` for a `LinearBandit`, or a `DisjointLinUCB` or `DisjointLinTS`
            for a `ContextualBandit`; these play in C++, on all the threads. Or one of your own. It
            is left untouched.
        bandit: A bandit, or a function from the run's number to one. The function must depend on
            that number alone, since each policy and each worker calls it anew.
        rounds: The length of each run.
        runs: How many runs to play.
        seed: Fixes every random stream.
        checkpoints: Increasing round numbers, `(c,)`, at which to take readings. By default there
            are up to 200, evenly spaced, and the last is `rounds`.
        executor: A `concurrent.futures` executor of threads or processes, to spread the runs over.
            For Dask, pass `client.get_executor()`.
        progress: Whether to show a bar. By default, long work on a terminal has one if tqdm is
            installed.

    Raises:
        TypeError: The policy cannot play this kind of bandit. None suits a `HybridLinUCB` or a
            `VectorLinUCB`.
        ValueError: The policy's features or arms are not the bandit's, or the results would not
            fit in memory.
    """
    options = checkpoints, executor, progress
    [(result, _)] = simulate_each([("policy", policy)], bandit, rounds, runs, seed, *options)
    return result


def simulate_each(
    policies: Collection[tuple[str, Any]],
    bandit: Any,
    rounds: int,
    runs: int,
    seed: int,
    checkpoints: ArrayLike | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> Iterator[Timed]:
    """Yield each policy's result as soon as it is ready. All are checked before any plays.

    `policies` holds pairs of the name that an error uses and the policy.
    """
    rounds, runs, seed = _count("rounds", rounds), _count("runs", runs), _input.seed(seed)
    for name, policy in policies:
        require_playable(policy, name)
        if isinstance(bandit, AnyBandit):
            require_pairing(policy, bandit, rounds, name)
    if not (isinstance(bandit, AnyBandit) or callable(bandit)):
        expected = "a LinearBandit, a ContextualBandit or a function"
        raise _input.wrong_type("bandit", expected, type(bandit).__name__)
    if executor is not None:
        require_executor(executor)
    checkpoints = _checkpoints(checkpoints, rounds)
    readings = len(policies) * runs * len(checkpoints)
    copies = 1 if executor is None else 2  # a task's traces are held at both ends
    _core.require_memory("the results", float(_READING_BYTES * readings * copies))

    # A run goes on to its last round, since `covered` is of all of them.
    stops = checkpoints.tolist() + ([rounds] if checkpoints[-1] < rounds else [])
    studies = [Study(policy, name, bandit, stops, seed) for name, policy in policies]
    if len(studies) > 1 or executor is not None:
        studies[0].require_repeatable_bandits()
    for study in studies:
        start = time.perf_counter()
        with progress_bar(progress, runs * rounds) as report:
            if executor is None:
                traces = study.play(range(runs), report)
            else:
                traces = play_on(executor, study, runs, report)
        speed = runs * rounds / (time.perf_counter() - start)
        yield _result(study.policy, checkpoints, traces), speed


def _result(policy: Any, checkpoints: Ints, traces: Traces) -> SimulationResult:
    cut = {name: trace[:, : len(checkpoints)] for name, trace in traces.items() if trace.ndim == 2}
    return SimulationResult(
        checkpoints=checkpoints,
        regret=cut["regret"],
        bound=regret_bound(policy, checkpoints, traces | cut),
        potential=cut.get("potential"),
        log_det_ratio=cut.get("log_det_ratio"),
        covered=traces.get("covered"),
    )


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
