"""What a simulation returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _input
from .._types import Band, Bools, Floats, Ints
from . import plots


@dataclass(frozen=True, eq=False, repr=False)
class SimulationResult:
    """What `simulate` returns: the readings of each run at each of c checkpoints.

    A reading that does not apply is `None`. On a `ContextualBandit` there is only `regret`. A
    policy of your own gets the others if it has `width`, `log_det_ratio`, `radius` and `contains`.

    Attributes:
        checkpoints: The round numbers, `(c,)`.
        regret: The sum of the gaps between the best mean on offer and the mean that was played,
            `(runs, c)`.
        bound: The run's own `theory.realized_regret_bound`, `(runs, c)`, which holds if the run is
            covered. It is `None` with a self-tuned policy, an `epsilon`, a `discount`, a `delay` or
            `changes`, and for a policy of your own that exceeds it in a covered run.
        potential: Σ min(1, w²), for the width w that each row had as it was learned, `(runs, c)`.
        log_det_ratio: log det V − log det P, `(runs, c)`.
        covered: Whether the true `theta` was in the confidence ellipsoid at every choice,
            `(runs,)`. It is `None` with `changes`.
    """

    checkpoints: Ints
    regret: Floats
    bound: Floats | None
    potential: Floats | None
    log_det_ratio: Floats | None
    covered: Bools | None

    def plot(
        self,
        ax: Any = None,
        label: str | None = None,
        *,
        bound: bool = False,
        band: Band = "runs",
        **style: Any,
    ) -> Any:
        """Draw the mean regret, and return the axes so that several policies can share them.

        Args:
            ax: By default, matplotlib's current axes.
            label: The line's name in the legend, as plain text.
            bound: Whether to add the mean bound, as a dashed line.
            band: `"runs"` shades the 10th to the 90th percentile of the runs, `"mean"` Student's
                95% interval of their mean, and `None` nothing. A note on the axes says which it is.
                One run has no band.
            **style: Keywords for the line, such as `color`.

        Raises:
            ValueError: `bound` is asked for, and the result has none.
        """
        if bound and self.bound is None:
            raise ValueError("this result has no bound to plot")
        ax = plots.axes_for(ax, band)
        if len(self.checkpoints) == 1:  # a line through one point would not show
            style = {"marker": "o"} | style | {"markevery": None}
        (line,) = ax.plot(self.checkpoints, self.regret.mean(axis=0), **style)
        plots.name_line(line, None if label is None else str(label))
        plots.draw_band(ax, line, self.checkpoints, self.regret, band)
        if bound and self.bound is not None:
            (dashed,) = ax.plot(self.checkpoints, self.bound.mean(0), "--", color=line.get_color())
            plots.name_line(dashed, None if label is None else f"{label}, bound")
        ax.set(xlabel="round", ylabel="cumulative regret")
        if label is not None:
            plots.draw_legend(ax)
        return ax

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with a row for each run and checkpoint.

        Its columns are `run`, `round` and the readings. One that does not apply holds missing
        values, and `covered` is that of the whole run.
        """
        pandas = _input.optional("pandas", "to_frame")
        runs, count = self.regret.shape
        columns: dict[str, Any] = {
            "run": np.arange(runs, dtype=np.int64).repeat(count),
            "round": np.tile(self.checkpoints, runs),
        }
        for name in ("regret", "bound", "potential", "log_det_ratio"):
            reading = getattr(self, name)
            columns[name] = np.nan if reading is None else reading.ravel()
        columns["covered"] = None if self.covered is None else self.covered.repeat(count)
        return pandas.DataFrame(columns).astype({"covered": "boolean"})

    def __repr__(self) -> str:
        return (
            f"<SimulationResult of {_input.counted(len(self.regret), 'run')}: mean regret "
            f"{self.regret[:, -1].mean():.4g} at round {self.checkpoints[-1]:,}>"
        )
