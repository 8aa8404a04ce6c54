"""Warnings for arguments whose pandas indexes pair their rows otherwise than their positions do.

Each check comes before its call changes anything, since a warning may be set to raise.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from linucb._input import convert as _inputs
from linucb._input import libraries as _libraries
from linucb._types import Label

NO_INDEX = frozenset((np.ndarray, list, tuple, float, int, bool, type(None)))  # to skip a check
_Named = list[tuple[str, Any]]  # arguments' names, each with labels


def index_of(value: Any) -> Any:
    """Return the index of a Series, a DataFrame or an ArmSet made from one; else None."""
    if _libraries.is_series(value) or _libraries.is_frame(value):
        return value.index
    return value._row_index if hasattr(type(value), "_row_index") else None


def _as_objects(index: Any) -> Any:
    return sys.modules["pandas"].Index(np.asarray(index, object), dtype=object)


def _is_reordered(index: Any, other: Any) -> bool:
    """pandas is not asked to compare or cast across dtypes: it may fail, or drop an interrupt."""
    if index is other or len(index) != len(other) or index.nlevels != other.nlevels:
        return False
    dtypes = {type(index.dtype), type(other.dtype)}
    if len(dtypes) == 1 and index.equals(other):
        return False
    # Most often one has IDs and the other 0, 1, 2, ..., and then one label tells them apart.
    for own, numbered in (index, other), (other, index):
        if type(numbered).__name__ == "RangeIndex" and len(own) and own[0] not in numbered:
            return False
    if dtypes != {np.dtypes.Int64DType}:
        index, other = _as_objects(index), _as_objects(other)
    index, other = index.dropna(), other.dropna()
    return bool(not index.equals(other) and index.isin(other).all() and other.isin(index).all())


def _compare(indexes: _Named) -> None:
    """Compare each index with the first of every argument."""
    firsts: dict[str, Any] = {}
    for name, index in indexes:
        for earlier, first in firsts.items():
            if _is_reordered(first, index):
                both = f"the entries of {name}" if name == earlier else f"{earlier} and {name}"
                _libraries.warn(
                    f"{both} have the same index labels in different orders, but are paired by "
                    "position; reindex them alike, or pass plain arrays"
                )
                return
        firsts.setdefault(name, index)


def _indexes(name: str, values: Iterable[Any]) -> _Named:
    found = [index_of(value) for value in values if type(value) not in NO_INDEX]
    return [(name, index) for index in found if index is not None]


def check_rows(**arguments: Any) -> None:
    """Warn if two of these arguments have the same index labels in different orders."""
    _compare([named for name, value in arguments.items() for named in _indexes(name, [value])])


def check_entries(name: str, entries: Iterable[Any]) -> None:
    """As `check_rows`, for the entries of one argument."""
    _compare(_indexes(name, entries))


def _along_arms(name: str, value: Any, batch: bool) -> _Named:
    """A batch may be a list with a Series or a DataFrame for each decision."""
    return _indexes(name, value if batch and isinstance(value, _inputs.SEQUENCES) else [value])


def _along_mask(available: Any, batch: bool) -> _Named:
    if _libraries.is_frame(available):
        return [("available", available.columns)]
    return _along_arms("available", available, batch)


def check_mask(arms: Any, available: Any, *, batch: bool) -> None:
    """As `check_rows`, for the arms and the axis of `available` that runs along them."""
    _compare(_indexes("arms", [arms]) + _along_mask(available, batch))


def _are_reordered_arms(labels: Sequence[Any], arms: Sequence[Any]) -> bool:
    """Labels of different types are compared as text: a table's columns may be "0", "1", ..."""
    if len(labels) != len(arms) or not arms:
        return False
    if {*map(type, labels), *map(type, arms)} in ({int}, {int, float}, {str}):
        return _inputs.is_reordering(labels, arms)
    shares_one = str(labels[0]) in map(str, arms)
    return shares_one and _inputs.is_reordering([*map(str, labels)], [*map(str, arms)])


def check_table(policy: Any, arms: Any, available: Any) -> None:
    """Compare the labels along the arms with the columns of a table of probabilities."""
    names = _inputs.column_names(policy, "policy")
    indexes = _indexes("arms", [arms]) + _along_mask(available, batch=True)
    _check_order(lambda: list(names), "the policy's columns", indexes, available)


def check_arms(
    get_arms: Callable[[], list[Label]], batch: bool, context: Any, shared: Any, available: Any
) -> None:
    """Compare the arguments that have an entry for each arm with the arms, and with each other."""
    indexes = _along_mask(available, batch)
    indexes += _along_arms("context", context, batch) + _along_arms("shared", shared, batch)
    _check_order(get_arms, "`arms`", indexes, available)


def _check_order(
    get_arms: Callable[[], list[Label]], source: str, indexes: _Named, available: Any
) -> None:
    labelled = [(name, index.tolist()) for name, index in indexes]
    if _libraries.is_table(available) and not _libraries.is_frame(available):
        labelled.insert(0, ("available", _inputs.column_names(available, "available")))
    arms = get_arms() if labelled else []
    for name, labels in labelled:
        if _are_reordered_arms(labels, arms):
            fault = f"{name} is labelled with the arms, but not in the order of {source}"
            if name == "available" and not _inputs.are_unnamed(tuple(map(str, labels))):
                raise ValueError(fault)
            _libraries.warn(f"{fault}, and is read by position; reindex it, or pass a plain array")
            return
    _compare(indexes)
