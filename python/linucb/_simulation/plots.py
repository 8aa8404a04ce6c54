"""Regret curves, with bands that say what they are."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _input
from .._types import Band, Floats, Ints
from .estimates import mean_interval

_BANDS = {"runs": "10th to 90th percentile of the runs", "mean": "95% interval of the mean"}
_NOTE = "linucb-bands"  # the gid of the text that explains them
_PLAIN = {"parse_math": False, "usetex": False}  # the style of text that is shown as it is written


def axes_for(ax: Any, band: Band) -> Any:
    """Return the axes to draw on, once the options have been checked."""
    if band is not None and band not in list(_BANDS):
        raise ValueError(f'band must be "runs", "mean" or None, got {band!r}')
    return _input.optional("matplotlib.pyplot", "a plot").gca() if ax is None else ax


def name_line(line: Any, name: str | None) -> None:
    """Label a line, escaped so that any later `legend()` shows the name too.

    matplotlib leaves out a label that starts with "_", and sets text between "$" as mathematics.
    """
    if name:
        line.linucb_name = name
        line.set_label(" " * name.startswith("_") + name.replace("$", r"\$"))


def draw_legend(ax: Any) -> None:
    """Draw a legend with the names of `name_line` as plain text, and other labels as they are."""
    for line, text in zip(ax.get_legend_handles_labels()[0], ax.legend().texts, strict=True):
        if hasattr(line, "linucb_name"):
            text.set(text=line.linucb_name, **_PLAIN)


def draw_band(ax: Any, line: Any, checkpoints: Ints, regret: Floats, band: Band) -> None:
    """Shade around a line, which is the mean of `regret`. One run has no band."""
    if band is None or len(regret) == 1:
        return
    if band == "runs":
        low, high = np.percentile(regret, [10, 90], axis=0)
    else:
        low, high = mean_interval(regret)
    shade = {"color": line.get_color(), "alpha": 0.15}
    if len(checkpoints) == 1:
        area = ax.vlines(checkpoints, low, high, linewidth=12, **shade)
    else:
        area = ax.fill_between(checkpoints, low, high, linewidth=0, **shade)
    area.linucb_band = band, getattr(line, "linucb_name", "no label")
    _explain_bands(ax)


def _explain_bands(ax: Any) -> None:
    """Write a note that says what is shaded, and for which lines if the bands differ."""
    lines: dict[str, list[str]] = {}
    drawn = [area.linucb_band for area in ax.collections if hasattr(area, "linucb_band")]
    for band, label in drawn:
        lines.setdefault(_BANDS[band], []).append(label)
    parts = [f"{meaning} ({', '.join(labels)})" for meaning, labels in lines.items()]
    text = "shaded: " + "\n".join(parts if len(lines) > 1 else lines)
    for earlier in [note for note in ax.texts if note.get_gid() == _NOTE]:
        earlier.remove()
    style = {"ha": "right", "va": "bottom", "fontsize": "x-small", "color": "0.35"}
    ax.text(0.99, 0.004, text, transform=ax.transAxes, gid=_NOTE, **style, **_PLAIN)
