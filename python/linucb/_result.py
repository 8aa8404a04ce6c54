"""What a simulation returns."""

import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linucb._types import Floats, Ints


def matplotlib(name: str) -> Any:
    """Return a module of matplotlib, or say how to get it."""
    try:
        return importlib.import_module(f"matplotlib.{name}")
    except ImportError as error:
        raise ImportError("plots need matplotlib: pip install matplotlib") from error


@dataclass(frozen=True, eq=False, repr=False)
class SimulationResult:
    """Readings from each run at each checkpoint. What does not apply to the policy is None.

    Attributes:
        checkpoints: The round numbers, (c,).
        regret: Cumulative pseudo-regret, (runs, c).
        bound: `theory.realized_regret_bound` with the bandit's largest gap, (runs, c). It holds in
            the runs that are covered, and is None with an `epsilon`.
        potential: Σ min(1, width²) over the arms played, (runs, c).
        log_det_ratio: log det V − d log λ, (runs, c).
        covered: Whether θ* was inside the ellipsoid at every choice, (runs,).
    """

    checkpoints: Ints
    regret: Floats
    bound: Floats | None
    potential: Floats | None
    log_det_ratio: Floats | None
    covered: NDArray[np.bool_] | None

    def plot(self, ax: Any = None, label: str | None = None, *, bound: bool = False) -> Any:
        """Draw the mean regret, with a band from the 10th to the 90th percentile of the runs.

        With `bound`, the mean bound is added as a dashed line. Returns the axes, by default
        matplotlib's current ones, so that several policies can share them.
        """
        if bound and self.bound is None:
            raise ValueError("this policy has no bound to plot")
        ax = matplotlib("pyplot").gca() if ax is None else ax
        (line,) = ax.plot(self.checkpoints, self.regret.mean(axis=0), label=label)
        low, high = np.percentile(self.regret, [10, 90], axis=0)
        ax.fill_between(self.checkpoints, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
        if bound and self.bound is not None:
            name = label and f"{label}, bound"
            ax.plot(self.checkpoints, self.bound.mean(0), "--", color=line.get_color(), label=name)
        ax.set(xlabel="round", ylabel="cumulative regret")
        if label is not None:
            ax.legend()
        return ax

    def __repr__(self) -> str:
        return (
            f"<SimulationResult of {len(self.regret):,} runs: mean regret "
            f"{self.regret[:, -1].mean():.4g} at round {self.checkpoints[-1]:,}>"
        )
