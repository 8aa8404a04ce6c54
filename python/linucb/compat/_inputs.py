"""Checks on the settings and arrays that the adapters take."""

import math
from collections.abc import Hashable
from numbers import Real
from typing import Any

import numpy as np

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


def reals(values: Any, name: str) -> Floats:
    """Return a float64 array, without parsing strings or dropping masks or imaginary parts."""
    if type(values) is np.ndarray and values.dtype == np.float64:
        return values
    rows = values if isinstance(values, list | tuple) else [values]
    if any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, rows))):
        raise TypeError(f"{name} must not be a masked array; fill it first")
    try:
        array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    except ValueError as error:
        raise ValueError(f"{name} must have rows of one length") from error
    if array.dtype == object:
        for kind in set(map(type, array.flat)):
            if not issubclass(kind, Real | np.bool_):
                raise TypeError(f"{name} must hold real numbers, got {kind.__name__}")
    elif array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, got {array.dtype.name}")
    return array.astype(np.float64, copy=False)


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
    labels = actions.tolist() if hasattr(actions, "tolist") else actions
    if not isinstance(labels, list | tuple | range) or getattr(actions, "ndim", 1) != 1:
        raise TypeError(f"{actions_name} must be a flat list or array, got {actions!r:.60}")
    values = reals(rewards, rewards_name)
    if len(labels) != rows or values.shape != (rows,):
        raise ValueError(
            f"{actions_name} and {rewards_name} must both have shape ({rows},), an entry for each "
            f"context, got ({len(labels)},) and {values.shape}"
        )
    return list(labels), values


def checked_columns(values: Any, known: Columns, name: str) -> Columns:
    """Return the feature names to remember, and raise if pandas input has other ones.

    Input without names is taken to be in order, and so are pandas' own 0, 1, 2, ...
    """
    if not hasattr(values, "axes"):
        return known
    given = tuple(values.axes[-1])
    if known is None or given == known:
        return given
    if set(given) != set(known):
        unnamed = tuple(range(len(given)))
        if unnamed in (given, known):
            return known if given == unnamed else given
    raise ValueError(
        f"{name} must have the columns that the policy learned from, {list(known)}, "
        f"got {list(given)}; rename or reorder them, or pass a plain array"
    )
