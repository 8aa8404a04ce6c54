"""Arguments are paired by position. This finds those whose pandas labels are in another order."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .arguments import ARMS, ROWS, Input
from .columns import are_unnamed, is_reordering
from .errors import warn
from .libraries import to_list

Named = tuple[str, Any]  # an argument's name, and its labels along one axis


def align(
    *inputs: Any, arms: Callable[[], Sequence[Any]] | None = None, source: str = "`arms`"
) -> list[Any]:
    """Return the values of a call's Inputs, paired by position. Other arguments pass through.

    Two axes that both run along the rows, or both along the arms, must not have the same labels in
    different orders. That gives a warning, which may be set to raise, so call this before anything
    changes. `arms` returns the labels of named arms, which a message calls `source`.
    """
    values, labelled = [], []
    for argument in inputs:
        if type(argument) is Input:
            values.append(argument.values)
            if argument.axis_labels:
                labelled.append(argument)
        else:
            values.append(argument)
    if not labelled:
        return values

    # Without named arms, each decision of an (m, K, d) batch may have its arms in its own order.
    stacks = [one for one in labelled if arms is None and getattr(one.values, "ndim", 0) == 3]
    along_arms = _along(ARMS, [one for one in labelled if one not in stacks])
    if arms is not None and along_arms:
        along_arms.insert(0, (source, arms()))
    for axis, stacked in (along_arms, _along(ARMS, stacks)), (_along(ROWS, labelled), []):
        if conflict := _first_conflict(axis, stacked):
            _report(*conflict, source)
    return values


def _along(axis: str, inputs: list[Input]) -> list[Named]:
    """Return every set of labels along one axis, with the name of its argument."""
    return [(one.name, labels) for one in inputs for own, labels in one.axis_labels if own == axis]


def _first_conflict(named: list[Named], stacked: list[Named]) -> tuple[str, str, Any] | None:
    """Return two arguments whose labels differ in order: both names, and the second's labels.

    The `stacked` labels are compared with the others, but not with each other.
    """
    firsts: dict[str, Any] = {}
    for i, (name, labels) in enumerate(named + stacked):
        for earlier, first in firsts.items():
            if _is_reordered(first, labels):
                return earlier, name, labels
        if i < len(named):
            firsts.setdefault(name, labels)
    return None


def _report(earlier: str, name: str, labels: Any, source: str) -> None:
    """Warn of a conflict, or refuse a mask whose labels can only be the arms' names."""
    if earlier != source:
        both = f"the entries of {name}" if name == earlier else f"{earlier} and {name}"
        warn(
            f"{both} have the same index labels in different orders, but are paired by "
            "position; reindex them alike, or pass plain arrays"
        )
        return
    fault = f"{name} is labelled with the arms, but not in the order of {source}"
    if name == "available" and not are_unnamed(tuple(map(str, labels))):
        raise ValueError(fault)
    warn(f"{fault}, and is read by position; reindex it, or pass a plain array")


def _is_reordered(first: Any, second: Any) -> bool:
    """Whether two pandas indexes, or plain sequences, have the same labels in different orders."""
    if first is second or len(first) != len(second) or not len(first):
        return False
    if hasattr(first, "nlevels") and hasattr(second, "nlevels"):
        return _is_reordered_index(first, second)
    return _is_reordered_list(to_list(first), to_list(second))


def _is_reordered_list(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Compare labels of mixed types as text, since a table's columns may be "0", "1", ..."""
    if {*map(type, first), *map(type, second)} in ({int}, {int, float}, {str}):
        return is_reordering(first, second)
    shares_one = str(second[0]) in map(str, first)
    return shares_one and is_reordering([*map(str, first)], [*map(str, second)])


def _is_reordered_index(first: Any, second: Any) -> bool:
    """Compare across dtypes as objects: pandas' own casts may fail, or drop an interrupt."""
    if first.nlevels != second.nlevels:
        return False
    dtypes = {type(first.dtype), type(second.dtype)}
    if len(dtypes) == 1 and first.equals(second):
        return False
    # A shortcut for IDs against 0, 1, 2, ...: one ID outside the range shows that they differ.
    for own, numbered in (first, second), (second, first):
        if type(numbered).__name__ == "RangeIndex" and own[0] not in numbered:
            return False
    if dtypes != {np.dtypes.Int64DType}:
        first, second = _as_objects(first), _as_objects(second)
    first, second = first.dropna(), second.dropna()
    return bool(not first.equals(second) and first.isin(second).all() and second.isin(first).all())


def _as_objects(index: Any) -> Any:
    return sys.modules["pandas"].Index(np.asarray(index, object), dtype=object)
