"""When two sequences of labels along one axis agree, so that their entries pair by position."""

import sys
from numbers import Real
from typing import Any

from .libraries import is_index, is_missing, to_list


def are_unnamed(labels: Any) -> bool:
    """Whether labels are empty, or the 0, 1, 2, ... that pandas and polars give by default."""
    if is_index(labels) and labels.dtype.kind == "i":
        return bool(labels.equals(sys.modules["pandas"].RangeIndex(len(labels))))
    return all(str(label) in (str(i), f"column_{i}") for i, label in enumerate(labels))


def first_conflict(first: Any, second: Any) -> tuple[int, Any, Any] | None:
    """Return the first position at which the labels disagree, with both labels; else None.

    A missing label agrees with any. So do the default labels 0, 1, 2, ..., except where they may be
    real labels: beside a pandas index of numbers, which may be a sample of the same table's rows,
    and beside names that start at 0 or have one of the default labels in another place.
    """
    are_indexes = is_index(first) and is_index(second)
    if are_indexes and len(first) and len(second):
        # Across dtypes, pandas' own comparison may fail, or drop an interrupt.
        if type(first.dtype) is type(second.dtype) and first.equals(second):
            return None
        for default, named in (first, second), (second, first):
            if not _is_number(named[0]) and are_unnamed(default):
                return None
    own, other = _comparable(first, second)
    if own == other:
        return None
    pairs = enumerate(zip(own, other, strict=False))
    conflicts = [(i, a, b) for i, (a, b) in pairs if a != b and None not in (a, b)]
    if not conflicts:
        return None
    if not are_indexes and own[0] != other[0] and (are_unnamed(own) or are_unnamed(other)):
        _, firsts, seconds = zip(*conflicts, strict=True)
        if set(firsts).isdisjoint(seconds):
            return None
    return conflicts[0]


def positions_in(labels: Any, wanted: Any) -> list[int] | None:
    """Return where each wanted label is among `labels`.

    Return None if one is absent or missing, if `labels` repeat, or if either has default labels.
    """
    own, other = _comparable(labels, wanted)
    positions = {label: i for i, label in enumerate(own)}
    if len(positions) < len(own) or None in other or are_unnamed(own) or are_unnamed(other):
        return None
    return [positions[label] for label in other] if positions.keys() >= set(other) else None


def _is_number(label: Any) -> bool:
    return isinstance(label, Real) or str(label).isdigit()


def _comparable(first: Any, second: Any) -> list[list[Any]]:
    """Return both as lists, with None for a missing label.

    If only one is all text, the other becomes text too, since a table's columns may be "0", "1".
    """
    both = [list(to_list(labels)) for labels in (first, second)]
    kinds = [set(map(type, labels)) for labels in both]
    if not kinds[0] | kinds[1] <= {int, str}:
        both = [[None if is_missing(label) else label for label in labels] for labels in both]
    if kinds.count({str}) == 1:
        both = [[None if label is None else str(label) for label in labels] for labels in both]
    return both
