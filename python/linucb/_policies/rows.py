"""The rows that are taken from an ArmSet or a Crossed, and the subscripts that pick them."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core, _input
from .._types import Ints


class NamedRows(np.ndarray[Any, Any], _input.Labelled):
    """Rows that carry their column names to `update`. What is computed from them has no names."""

    def __getitem__(self, index: Any) -> Any:
        part = np.asarray(self)[index]
        picks_rows = self.ndim > 1 and type(index) is not tuple
        return named_rows(part, self._columns) if picks_rows else part

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __reduce__(self) -> Any:
        return np.asarray(self).__reduce__()

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def named_rows(rows: Any, columns: _input.Names) -> Any:
    """Return whole rows with their column names."""
    named = rows.view(NamedRows)
    named._columns = columns
    return named


def check_subscript(index: Any, labels: Any) -> None:
    """Raise if a pandas subscript, which is read by position, disagrees with an axis's labels."""
    if type(index) is int or labels is None:
        return
    if _input.is_series(index) and index.dtype.kind == "b":
        _input.require_agreement([("the arms", labels), ("the mask", index.index)])
    elif _input.is_index(index) and index.dtype.kind != "b":
        _input.row_numbers(index, "the subscript", labels)


def gathered(arms: _core.ArmSet, index: Any) -> Any:
    """Return `index` of a set's rows as one array. The usual indexes copy only their own rows."""
    count, dim = arms.shape()
    first, columns = index, slice(None)
    if type(index) is tuple and len(index) == 2 and type(index[1]) in (int, slice):
        first, columns = index
    numbers = _picked_rows(first, count)
    if numbers is None:
        return gathered(arms, slice(None))[index]
    rows = arms.gather(numbers.ravel()).reshape(*numbers.shape, dim)
    return rows[..., columns] if numbers.ndim else rows[columns]


def _picked_rows(index: Any, count: int) -> Ints | None:
    """Return the rows that an index names, or None if it does more than pick rows."""
    if type(index) is int and -count <= index < count:
        return np.array(index % count, np.int64)  # NumPy 1's default on Windows has 32 bits
    if isinstance(index, slice):
        return np.arange(*index.indices(count), dtype=np.int64)
    if isinstance(index, tuple):
        return None
    given = np.asarray(index, np.int64 if isinstance(index, list) and not index else None)
    if given.dtype == bool and given.shape == (count,):
        return np.flatnonzero(given)
    if given.dtype.kind not in "iu":
        return None
    in_range = -count <= int(given.min(initial=0)) and int(given.max(initial=0)) < count
    return np.asarray(given.astype(np.int64) % count) if in_range else None
