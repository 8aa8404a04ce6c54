"""The names of features: where input has them, and whether they fit those seen before."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from .._types import Label
from . import libraries
from .arrays import NUMBERS, SEQUENCES

Names = tuple[str, ...]


def column_names(value: Any, name: str) -> Names:
    """Return the columns of a table, or the index of a Series or of each in a list; else ()."""
    if value is None or type(value) is np.ndarray:
        return ()
    if isinstance(value, SEQUENCES):
        if not value or type(value[0]) in NUMBERS:
            return ()
        distinct = {column_names(row, name) for row in value} - {()}
        if len(distinct) > 1:
            raise ValueError(f"{name} must have the same columns in every row")
        return distinct.pop() if distinct else ()
    if libraries.is_series(value):
        return tuple(map(str, value.index))
    # An Arrow table's `columns` are its data.
    is_arrow = hasattr(type(value), "column_names")
    names = value.column_names if is_arrow else getattr(value, "columns", ())
    return tuple(map(str, names)) if isinstance(names, Collection) else ()


def column_labels(table: Any, name: str) -> tuple[Label, ...]:
    """Return the column names of a table as labels: a DataFrame's integers stay integers."""
    names = column_names(table, name)
    has_integers = libraries.is_frame(table) and table.columns.inferred_type == "integer"
    return tuple(map(int, names)) if has_integers else names


def are_unnamed(names: Names) -> bool:
    """Whether these are none, or 0, 1, 2, ...: what pandas calls columns that have no names."""
    return all(name == str(j) for j, name in enumerate(names))


def is_reordering(names: Sequence[Any], others: Sequence[Any]) -> bool:
    """Whether these are the same names in another order."""
    return list(names) != list(others) and sorted(names) == sorted(others)


def checked_columns(
    given: Names, known: Iterable[Any] | None, name: str, source: str = "the policy learned from"
) -> Names:
    """Return the names to remember after learning from `given`, and raise if they do not fit.

    Input without names is taken to be in the right order.
    """
    if given == known:
        return given
    learned = tuple(map(str, known or ()))  # an adapter's pickle may hold any hashable values
    if not given or not learned or given == learned:
        return learned or given
    reordered = is_reordering(given, learned)
    if not reordered and (are_unnamed(given) or are_unnamed(learned)):
        return given if are_unnamed(learned) else learned
    cure = "put them in that order" if reordered else "rename them, or pass a plain array"
    raise ValueError(
        f"{name} must have the columns that {source}, {list(learned)}, got {list(given)}; {cure}"
    )
