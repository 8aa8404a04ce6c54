"""Playing a range of runs in this process: in the core, or round by round for a Python policy."""

import copy
import inspect
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linucb import _core, _inputs
from linucb._bandit import LinearBandit
from linucb._linear import LinTS, LinUCB
from linucb._policies import Policy, compiled, runs_in_core
from linucb._settings import settings_of
from linucb.reference._choice import Chooser

Traces = dict[str, NDArray[Any]]  # each with a first axis for the runs
Tick = Callable[[int], object]  # told of each stretch of rounds played


def store(whole: Traces, runs: range, piece: range, part: Traces) -> None:
    """Copy the traces of a piece of the runs into those of all. The first call allocates them."""
    if not whole:
        for name, trace in part.items():
            whole[name] = np.zeros((len(runs), *trace.shape[1:]), trace.dtype)
    for name, trace in whole.items():
        # A Python policy may give integers in one run and floats in the next.
        whole[name] = trace.astype(np.result_type(trace, part[name]), copy=False)
        whole[name][piece.start - runs.start : piece.stop - runs.start] = part[name]


def explores(policy: Any) -> bool:
    """Whether this is a policy of ours, or its reference, with an ε above 0."""
    if isinstance(policy, Policy):
        return "epsilon" in settings_of(policy)
    return isinstance(policy, Chooser) and policy._epsilon > 0


def bandits_at_a_time() -> int:
    """Return how many runs are played together when each has a bandit of its own."""
    return 8 * int(_core.get_num_threads())


@dataclass(frozen=True)
class Study:
    """All that a worker needs to play any of the runs."""

    policy: Any
    bandit: LinearBandit | Callable[[int], LinearBandit]
    checkpoints: list[int]
    seed: int

    def play(self, runs: range, tick: Tick = int) -> Traces:
        """Play these runs."""
        if isinstance(self.bandit, LinearBandit):
            return self._play([self.bandit], runs, tick)
        traces: Traces = {}
        size = bandits_at_a_time()
        for first in range(0, len(runs), size):
            piece = runs[first : first + size]
            store(traces, runs, piece, self._play(_made(self.bandit, piece, tick), piece, tick))
        return traces

    def _play(self, bandits: list[LinearBandit], runs: range, tick: Tick) -> Traces:
        if runs_in_core(self.policy, LinUCB, LinTS):
            traces = self._play_compiled(bandits, runs, tick)
        else:
            traces = {}
            for run, bandit in zip(runs, itertools.cycle(bandits)):
                store(traces, runs, range(run, run + 1), self._play_python(bandit, run, tick))
        gaps = np.broadcast_to([bandit.max_gap for bandit in bandits], len(runs))
        return traces | {"max_gap": gaps}

    def _play_compiled(self, bandits: list[LinearBandit], runs: range, tick: Tick) -> Traces:
        cores = [bandit._compiled for bandit in bandits]
        simulation = _core.Simulation(
            compiled(self.policy), cores, self.checkpoints, runs.start, len(runs), self.seed
        )
        played, more = 0, True
        while more:  # Python sees Ctrl-C between the slices
            more = simulation.advance(0.1)
            tick(simulation.rounds_played() - played)
            played = simulation.rounds_played()
        return {
            name: trace.astype(bool) if name == "covered" else trace.reshape(len(runs), -1)
            for name, trace in simulation.traces().items()
            if trace.size
        }

    def _play_python(self, bandit: LinearBandit, run: int, tick: Tick) -> Traces:
        episode = _core.Episode(bandit._compiled, self.seed, run)
        policy, theta = _copied(self.policy, episode.policy_seed()), bandit.theta
        has_width, has_ellipsoid = hasattr(policy, "width"), hasattr(policy, "contains")
        fixed = None if bandit.arms is None or bandit.offer else np.asarray(bandit.arms)
        columns: dict[str, list[Any]] = {}
        potential, covered, played = 0.0, True, 0
        for checkpoint in self.checkpoints:
            for _ in range(played, checkpoint):
                covered = covered and has_ellipsoid and policy.contains(theta)
                if bandit.arms is None:
                    x = _direction(policy)
                    reward = episode.pull(_inputs.shaped(x, "the chosen vector", [1], "(d,)"))
                else:
                    arms = episode.offered().copy() if fixed is None else fixed
                    i = _inputs.integer(policy.select(arms), "the chosen arm")
                    reward, x = episode.pull(i), arms[i]
                potential += min(1.0, policy.width(x) ** 2) if has_width else 0
                policy.update(x, reward)
                tick(1)
            played = checkpoint
            own = [name for name in ("log_det_ratio", "radius") if hasattr(policy, name)]
            reading = (
                {"regret": episode.regret()}
                | ({"potential": potential} if has_width else {})
                | {name: getattr(policy, name) for name in own}
            )
            columns = columns or {name: [] for name in reading}
            for name, column in columns.items():
                column.append(reading[name])
        traces = {name: np.array([column]) for name, column in columns.items()}
        return traces | ({"covered": np.array([covered], bool)} if has_ellipsoid else {})


def _made(make: Callable[[int], LinearBandit], runs: range, tick: Tick) -> list[LinearBandit]:
    bandits = []
    for run in runs:
        tick(0)  # lets an executor's thread stop between slow calls
        bandit = make(run)
        if not isinstance(bandit, LinearBandit):
            raise TypeError(f"bandit must return a LinearBandit, got {type(bandit).__name__}")
        bandits.append(bandit)
    return bandits


def _copied(policy: Any, seed: int) -> Any:
    try:
        reseeds = "seed" in inspect.signature(policy.copy).parameters
    except (AttributeError, TypeError, ValueError):
        reseeds = False
    return policy.copy(seed=seed) if reseeds else copy.deepcopy(policy)


def _direction(policy: Any) -> Any:
    if explores(policy):
        raise ValueError("epsilon needs a list of arms to choose from, and the ball has none")
    if hasattr(policy, "best_direction"):
        return policy.best_direction()
    if not hasattr(policy, "sample"):
        raise TypeError("on the ball a policy needs best_direction() or sample()")
    theta = policy.sample()
    return theta / np.linalg.norm(theta) if np.any(theta) else np.eye(len(theta))[0]
