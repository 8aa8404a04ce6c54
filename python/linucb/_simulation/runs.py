"""Playing a range of runs in this process."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core, _input
from .bound import bandit_has_bound
from .linear_bandit import LinearBandit
from .pairing import AnyBandit, plays_in_core, require_pairing
from .progress import Progress, no_progress
from .python_runs import play_in_python
from .streams import Seeder

Traces = dict[str, _input.Array]  # each reading, with a first axis for the runs

_RUNS_PER_THREAD = 8  # how many are played together, when each has a bandit of its own
_DELAYED_BYTES = 20  # the least memory that a reward takes while it waits to be learned
_SLICE = 0.1  # seconds in the compiled loop, after which Python sees Ctrl-C


@dataclass(frozen=True)
class Study:
    """All that a worker needs to play any of the runs. An error calls the policy `name`."""

    policy: Any
    name: str
    bandit: AnyBandit | Callable[[int], AnyBandit]
    checkpoints: list[int]
    seed: int

    def play(self, runs: range, report: Progress = no_progress) -> Traces:
        """Play these runs. The traces hold `max_gap` if the regret bound holds on their bandits."""
        if isinstance(self.bandit, AnyBandit):
            return self._play([self.bandit], runs, report)
        traces: Traces = {}
        size = _RUNS_PER_THREAD * _core.get_num_threads()
        for first in range(0, len(runs), size):
            piece = runs[first : first + size]
            bandits = [self._bandit_for(self.bandit, run, report) for run in piece]
            store(traces, runs, piece, self._play(bandits, piece, report))
        return traces

    def require_repeatable_bandits(self) -> None:
        """Raise if the function that makes the bandits gives two different ones for one run."""
        if isinstance(self.bandit, AnyBandit):
            return
        first, again = (_values(self._bandit_for(self.bandit, 0, no_progress)) for _ in range(2))
        if not all(map(np.array_equal, first, again)):
            raise ValueError(
                "bandit must depend on the run's number alone, since each policy and worker calls "
                "it anew, but it gave two bandits for run 0; draw from np.random.default_rng(run)"
            )

    @functools.cached_property
    def _seeder(self) -> Seeder:
        return Seeder(self.policy)

    def _bandit_for(
        self, make: Callable[[int], AnyBandit], run: int, report: Progress
    ) -> AnyBandit:
        report(0)  # lets an executor's thread stop between slow calls
        bandit = make(run)
        if not isinstance(bandit, AnyBandit):
            raise TypeError(
                "bandit must return a LinearBandit or a ContextualBandit, "
                f"got {type(bandit).__name__}"
            )
        require_pairing(self.policy, bandit, self.checkpoints[-1], self.name)
        return bandit

    def _play(self, bandits: list[Any], runs: range, report: Progress) -> Traces:
        """Play the runs on one bandit for all, or on one for each."""
        if plays_in_core(self.policy):
            traces = self._play_compiled(bandits, runs, report)
        else:
            traces = {}
            for run, bandit in zip(runs, itertools.cycle(bandits)):
                part = play_in_python(
                    self.policy, self._seeder, bandit, self.checkpoints, self.seed, run, report
                )
                store(traces, runs, range(run, run + 1), part)
        if all(map(bandit_has_bound, bandits)):
            traces["max_gap"] = np.broadcast_to([bandit.max_gap for bandit in bandits], len(runs))
        return traces

    def _play_compiled(self, bandits: list[Any], runs: range, report: Progress) -> Traces:
        cores = [bandit._compiled for bandit in bandits]
        waiting = min(max(bandit.delay for bandit in bandits), self.checkpoints[-1])
        _core.require_memory("the delayed rewards", float(_DELAYED_BYTES * waiting))
        simulation = _core.Simulation(
            self.policy._compiled, cores, self.checkpoints, runs.start, len(runs), self.seed
        )
        played, more = 0, True
        while more:
            more = simulation.advance(_SLICE)
            report(simulation.rounds_played() - played)
            played = simulation.rounds_played()
        return {
            name: trace.astype(bool) if name == "covered" else trace.reshape(len(runs), -1)
            for name, trace in simulation.traces().items()
            if trace.size
        }


def store(whole: Traces, runs: range, piece: range, part: Traces) -> None:
    """Copy `part`, the traces of a piece of the runs, into `whole`. The first call allocates it.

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


def _values(bandit: AnyBandit) -> list[Any]:
    """Return the numbers and arrays that fix what a bandit shows and pays."""
    values = [bandit.noise, bandit.reward, bandit.delay]
    if isinstance(bandit, LinearBandit):
        changes = bandit.changes
        return [*values, bandit.theta, bandit.arms, bandit.offer, list(changes), *changes.values()]
    core = bandit._compiled
    return [*values, bandit.replace, core.contexts(), core.means(), core.labels()]
