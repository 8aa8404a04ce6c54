"""The checks that only the adapters make."""

from __future__ import annotations

import math
from collections.abc import Hashable
from numbers import Real
from typing import Any

import numpy as np

from .. import _input
from .._types import Floats

Columns = _input.Names | None  # the names of the features, if a table has given any
_WITHOUT_INDEX = frozenset((list, np.ndarray))


def refuse(**given: bool) -> None:
    """Raise for the first of these unsupported options that was given."""
    for name, is_given in given.items():
        if is_given:
            raise ValueError(f"{name} is not supported by linucb.compat; leave it at its default")


def setting(value: Any, name: str, *, zero: bool = False) -> float:
    """Return a finite number that is positive or, with `zero`, at least 0."""
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {type(value).__name__}")
    number = float(value)
    if not (0 < number < math.inf or (zero and number == 0)):
        raise ValueError(f"{name} must be finite and {'≥' if zero else '>'} 0, got {value}")
    return number


def require_fraction(value: Any, name: str) -> None:
    """Raise unless this is a number from 0 to 1."""
    if setting(value, name, zero=True) > 1:
        raise ValueError(f"{name} must be between 0 and 1, got {value}")


def require_finite(values: Floats, name: str) -> None:
    """Raise for a NaN or an infinity in rows that the core will not see as they are."""
    if not np.isfinite(values).all():
        row = np.argwhere(~np.isfinite(values))[0, 0]
        raise ValueError(f"{name} must be finite, got a NaN or an infinity in row {row}")


def read_arms(arms: Any, name: str) -> list[Any]:
    """Return a collection of arms as a list. A string stands for its letters."""
    if _input.is_table(arms):
        raise TypeError(f"{name} must be a sequence, got a {type(arms).__name__}; pass one column")
    return list(arms) if isinstance(arms, str) else _input.items(arms, name, "arms")


def check_contexts(x: Floats, given: Any, name: str, dim: int | None, known: Columns) -> Columns:
    """Raise unless `x`, read from `given`, is (n, dim), with the known names if it has any.

    Return the names to remember. Before the first fit `dim` is None, and any width will do.
    """
    if x.ndim != 2 or dim not in (None, x.shape[1]):
        raise _input.wrong_shape(name, f"(n, {dim or 'd'})", x)
    names = _input.column_names(given, name)
    return _input.checked_columns(names, known, name) if names else known


def align_rows(**arguments: Any) -> None:
    """Raise unless the pandas indexes of these arguments agree."""
    if not _WITHOUT_INDEX.issuperset(map(type, arguments.values())):
        _input.align(*(_input.Input(rows, name, "(n,)", rows) for name, rows in arguments.items()))


def _read_played(arms: Any, name: str) -> list[Any]:
    """Return the entries of a column. Floats keep the NumPy type to which they are rounded."""
    if type(arms) is np.ndarray and arms.ndim == 1 and arms.dtype.kind in "iuU":
        return list(arms.tolist())  # `items` would make an online round a tenth slower
    if isinstance(arms, set | frozenset | dict):
        raise _input.wrong_type(name, "a flat list or array", type(arms).__name__)
    labels = _input.items(arms, name, "arms")
    are_floats = labels and type(labels[0]) is float and hasattr(arms, "__array__")
    return list(_input.as_array(arms, name)) if are_floats else labels


def read_log(
    rows: int, arms: Any, arms_name: str, rewards: Any, rewards_name: str
) -> tuple[list[Hashable], Floats]:
    """Return the arms that were played and their rewards, one of each for every row."""
    labels = arms if type(arms) is list else _read_played(arms, arms_name)
    values = _input.dense_doubles(rewards, rewards_name)
    if len(labels) != rows or values.shape != (rows,):
        raise ValueError(
            f"{arms_name} and {rewards_name} must both have shape ({rows},), an entry for each "
            f"context, got ({len(labels)},) and {values.shape}"
        )
    return labels, values
