"""Playing a range of runs in this process."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np

from linucb import _core
from linucb._policies.base import compiled
from linucb._simulation.feedback import feedback_of
from linucb._simulation.linear_bandit import LinearBandit
from linucb._simulation.pairing import AnyBandit, plays_in_core, require_pairing
from linucb._simulation.python_runs import Tick, Traces, play_in_python


def store(whole: Traces, runs: range, piece: range, part: Traces) -> None:
    """Copy the traces of a piece of the runs into those of all. The first call allocates them.

    A trace that some piece lacks is dropped.
    """
    if not whole:
        for name, trace in part.items():
            whole[name] = np.zeros((len(runs), *trace.shape[1:]), trace.dtype)
    for name in whole.keys() - part.keys():
        del whole[name]
    for name, trace in whole.items():
        # A Python policy may give integers in one run and floats in the next.
        whole[name] = trace.astype(np.result_type(trace, part[name]), copy=False)
        whole[name][piece.start - runs.start : piece.stop - runs.start] = part[name]


def bandits_at_a_time() -> int:
    """Return how many runs are played together when each has a bandit of its own."""
    return 8 * int(_core.get_num_threads())


@dataclass(frozen=True)
class Study:
    """All that a worker needs to play any of the runs. An error calls the policy `name`."""

    policy: Any
    name: str
    bandit: AnyBandit | Callable[[int], AnyBandit]
    checkpoints: list[int]
    seed: int

    def play(self, runs: range, tick: Tick = int) -> Traces:
        """Play these runs. The traces hold `max_gap` if the regret bound holds on their bandits."""
        if isinstance(self.bandit, AnyBandit):
            return self._play([self.bandit], runs, tick)
        traces: Traces = {}
        size = bandits_at_a_time()
        for first in range(0, len(runs), size):
            piece = runs[first : first + size]
            bandits = [self._made(self.bandit, run, tick) for run in piece]
            store(traces, runs, piece, self._play(bandits, piece, tick))
        return traces

    def _made(self, make: Callable[[int], AnyBandit], run: int, tick: Tick) -> AnyBandit:
        tick(0)  # lets an executor's thread stop between slow calls
        bandit = make(run)
        if not isinstance(bandit, AnyBandit):
            raise TypeError(
                "bandit must return a LinearBandit or a ContextualBandit, "
                f"got {type(bandit).__name__}"
            )
        require_pairing(self.policy, bandit, self.name)
        return bandit

    def _play(self, bandits: list[AnyBandit], runs: range, tick: Tick) -> Traces:
        if plays_in_core(self.policy):
            traces = self._play_compiled(bandits, runs, tick)
        else:
            traces = {}
            for run, bandit in zip(runs, itertools.cycle(bandits)):
                part = play_in_python(self.policy, bandit, self.checkpoints, self.seed, run, tick)
                store(traces, runs, range(run, run + 1), part)
        gaps = [bandit.max_gap for bandit in bandits if _has_bound(bandit)]
        if len(gaps) == len(bandits):
            traces["max_gap"] = np.broadcast_to(gaps, len(runs))
        return traces

    def _play_compiled(self, bandits: list[AnyBandit], runs: range, tick: Tick) -> Traces:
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


def _has_bound(bandit: AnyBandit) -> TypeGuard[LinearBandit]:
    """The regret bound needs one θ*, and each reward before the next choice."""
    _, delay = feedback_of(bandit)
    return isinstance(bandit, LinearBandit) and not delay and not bandit._compiled.count_changes()
