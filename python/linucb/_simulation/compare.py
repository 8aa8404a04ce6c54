"""Several policies on one bandit."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from typing import Any

from numpy.typing import ArrayLike

from .. import _input
from .._types import Band
from . import plots
from .contextual_bandit import ContextualBandit
from .estimates import Difference, mean_interval
from .linear_bandit import LinearBandit
from .result import SimulationResult
from .simulate import Timed, simulate_each

_MARKERS = "os^DvPX"  # seven, so that with ten colours 70 lines differ
_MARKER_GAP = 0.16  # between a line's markers, as a share of the axes' diagonal


def compare(
    policies: Mapping[Any, Any],
    bandit: LinearBandit | ContextualBandit | Callable[[int], Any],
    rounds: int,
    runs: int = 1,
    seed: int = 0,
    *,
    checkpoints: ArrayLike | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Simulate each of `policies`, a dict from names to policies, on the same random streams.

    Each result is what `simulate` gives with the same arguments, so run i of every policy meets
    the same noise, offers and contexts. All the policies are checked before any plays.
    """
    if not isinstance(policies, Mapping):
        expected = "a dict from names to policies"
        raise _input.wrong_type("policies", expected, type(policies).__name__)
    if not policies:
        raise ValueError("policies must hold at least one policy")
    named = [(f"policies[{name!r}]", policy) for name, policy in policies.items()]
    results = simulate_each(named, bandit, rounds, runs, seed, checkpoints, executor, progress)
    return Comparison(dict(zip(policies, results, strict=True)))


class Comparison(Mapping[Any, SimulationResult]):
    """What `compare` returns: a mapping from each name to its `SimulationResult`.

    It prints as a table. At the last checkpoint, that gives the mean regret, its standard deviation
    over the runs, and the mean bound; then the share of the runs that were covered, and the speed.
    """

    def __init__(self, _timed: dict[Any, Timed], /) -> None:
        self._timed = _timed  # pickles hold it under this name

    def __getitem__(self, name: Any) -> SimulationResult:
        return self._timed[name][0]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._timed)

    def __len__(self) -> int:
        return len(self._timed)

    def difference(self, a: Any, b: Any) -> Difference:
        """Return the mean of a's regret less b's at the last checkpoint, with its 95% interval.

        The interval is Student's, on the differences within each run. Both policies met the same
        random streams there, so the luck that they share cancels. The 95% holds for one pair, and
        not for the best of many.

        Raises:
            KeyError: No policy has one of these names.
        """
        for name in a, b:
            if name not in self:
                raise KeyError(f"no policy is named {name!r}; the names are {list(self)}")
        gaps = self[a].regret[:, -1] - self[b].regret[:, -1]
        if len(gaps) == 1:
            return Difference(float(gaps[0]), None)
        low, high = mean_interval(gaps)
        return Difference(float(gaps.mean()), (float(low), float(high)))

    def plot(
        self, ax: Any = None, *, bound: bool = False, band: Band = "runs", **style: Any
    ) -> Any:
        """Draw each policy's mean regret with a colour and a marker of its own. Return the axes.

        The names are the labels, and `bound` draws the bounds that there are. The other arguments
        are those of `SimulationResult.plot`.
        """
        if bound and all(result.bound is None for result in self.values()):
            raise ValueError("none of these results has a bound to plot")
        ax, markers = plots.axes_for(ax, band), itertools.cycle(_MARKERS)
        for i, (name, result) in enumerate(self.items()):
            # Each line's markers start at another place, so that they show where lines coincide.
            places = _MARKER_GAP * (i + 1) / len(self), _MARKER_GAP
            own = {"marker": next(markers), "markevery": places} | style
            result.plot(ax, str(name), bound=bound and result.bound is not None, band=band, **own)
        return ax

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with a row for each policy, run and checkpoint.

        Its columns are `policy`, and then those of `SimulationResult.to_frame`.
        """
        frames = [result.to_frame() for result in self.values()]
        for name, frame in zip(self, frames, strict=True):
            frame.insert(0, "policy", [name] * len(frame))
        return _input.optional("pandas", "to_frame").concat(frames, ignore_index=True)

    def __repr__(self) -> str:
        rows = [table_row(name, *timed, self) for name, timed in self._timed.items()]
        return "\n".join([table_head("policy", self), *rows])


def table_head(heading: str, names: Iterable[Any]) -> str:
    """Return the first line of a table of the policies with these names."""
    return _line(names, heading, "regret", "sd", "bound", "coverage", "rounds/s")


def table_row(name: Any, result: SimulationResult, speed: float, names: Iterable[Any]) -> str:
    """Return a policy's line in the table of `names`: its figures at the last checkpoint."""
    regret = result.regret[:, -1]
    bound = "-" if result.bound is None else _figure(result.bound[:, -1].mean())
    flags = result.covered  # their share is rounded down, so that 100% means every run
    covered = "-" if flags is None else f"{100 * flags.sum() // len(flags)}%"
    spread = _figure(regret.mean()), _figure(regret.std())
    return _line(names, str(name), *spread, bound, covered, f"{speed:,.0f}")


def _figure(value: float) -> str:
    return f"{value:.2g}" if 1e-9 < value < 0.1 else f"{value:.1f}"


def _line(names: Iterable[Any], *cells: str) -> str:
    width = max(12, *(len(str(name)) for name in names))
    return "{:<{width}} {:>10} {:>8} {:>10} {:>9} {:>12}".format(*cells, width=width)
