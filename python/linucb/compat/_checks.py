"""The checks that only the adapters make."""

import math
from collections.abc import Hashable
from numbers import Real
from typing import Any

import numpy as np

from linucb import _core
from linucb._input import convert as _inputs
from linucb._input import libraries as _libraries
from linucb._types import Floats

Columns = tuple[Hashable, ...] | None


def refuse(**given: bool) -> None:
    """Raise for the first option that was given, since we do not have it."""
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


def require_flat(arms: Any, name: str) -> None:
    """Refuse a table, whose entries are its column names, and a range too long to be listed."""
    if _libraries.is_table(arms):
        raise TypeError(f"{name} must be a sequence, got a {type(arms).__name__}; pass one column")
    _inputs.require_room(arms, name, _core.label_bytes)


def require_rows(rows: Floats, name: str, dim: int | None) -> None:
    """Raise unless the shape is (n, dim), or any (n, d) if `dim` is None."""
    if rows.ndim != 2 or dim not in (None, rows.shape[1]):
        raise ValueError(f"{name} must have shape (n, {dim or 'd'}), got {rows.shape}")


def require_finite(values: Floats, name: str) -> None:
    """Raise for a NaN or an infinity in rows that the core will not see as they are."""
    if not np.isfinite(values).all():
        row = np.argwhere(~np.isfinite(values))[0, 0]
        raise ValueError(f"{name} must be finite, got a NaN or an infinity in row {row}")


def logged(actions: Any, rewards: Any, rows: int, names: str) -> tuple[list[Hashable], Floats]:
    """Return a log's labels and rewards, one for each row. `names` names the two arguments."""
    actions_name, rewards_name = names.split()
    labels = actions if type(actions) is list else _libraries.to_list(actions)
    if not isinstance(labels, list | tuple | range) or len(getattr(actions, "shape", [0])) != 1:
        raise TypeError(f"{actions_name} must be a flat list or array, got {actions!r:.60}")
    values = _inputs.dense_doubles(rewards, rewards_name)
    count = _inputs.length_hint(labels)
    if count != rows or values.shape != (rows,):
        raise ValueError(
            f"{actions_name} and {rewards_name} must both have shape ({rows},), an entry for each "
            f"context, got ({count},) and {values.shape}"
        )
    return list(labels), values


def columns_after(values: Any, known: Columns, name: str) -> Columns:
    """Return the feature names to remember, and raise if a table has other ones."""
    given = _inputs.column_names(values, name)
    return _inputs.checked_columns(given, known, name) if given else known
