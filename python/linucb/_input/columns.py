"""The names of features: where input has them, and whether they fit those seen before."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from .._types import Label
from . import libraries
from .agreement import are_unnamed, first_conflict
from .arrays import NUMBERS, SEQUENCES
from .indexes import Labelled

# The names of features. Those of crossed features are the user's, then "×", and then the items'.
Names = tuple[str, ...]
_CROSS = "×"
# What an index without a name is called once pandas or Dask has written it to Arrow or to CSV.
_STORED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__|Unnamed: 0")


def column_names(value: Any, name: str) -> Names:
    """Return the column names of a table, of a Labelled, or of one row; else ().

    A row with names is a Series or a named tuple. The entries of a list must agree.
    """
    if value is None or type(value) is np.ndarray:
        return ()
    if isinstance(value, Labelled):
        return value._columns
    names: Names = ()
    if not isinstance(value, SEQUENCES):
        names = _table_names(value, name)
    elif (fields := getattr(value, "_fields", ())) and np.ndim(value[0]) == 0:
        is_renamed = any(field.startswith("_") for field in fields)  # as by pandas' `itertuples`
        names = () if is_renamed else fields
    elif value and type(value[0]) not in NUMBERS:
        for own in dict.fromkeys(column_names(row, name) for row in value):
            names = checked_columns(own, names, f"each entry of {name}", "the first has")
    return names


def _table_names(table: Any, name: str) -> Names:
    """Return the names that another library's object has, of which none may be a stored index."""
    stored: list[Any] = []
    if libraries.is_series(table):
        given = table.index
    elif hasattr(type(table), "column_names"):  # Arrow, whose `columns` are its data
        given = table.column_names
        metadata = getattr(getattr(table, "schema", None), "pandas_metadata", None) or {}
        stored += metadata.get("index_columns", [])
    else:
        given = getattr(table, "columns", ())
    if libraries.library(table) in ("pyarrow", "polars"):
        stored.append("")  # the index's heading in a CSV file, which only pandas renames
    names = tuple(map(str, libraries.to_list(given))) if isinstance(given, Collection) else ()
    for column in names:
        if column in stored or _STORED_INDEX.fullmatch(column):
            raise ValueError(
                f"{name} has pandas' row index as the column {column!r}; drop it, or if it is a "
                "feature, rename it or pass a plain array"
            )
    return names


def column_labels(table: Any, name: str) -> tuple[Label, ...]:
    """Return the column names of a table as labels: a DataFrame's integers stay integers."""
    names = column_names(table, name)
    has_integers = libraries.is_frame(table) and table.columns.inferred_type == "integer"
    return tuple(map(int, names)) if has_integers else names


def crossed_names(user: Names, items: Names) -> Names:
    """Return the names of a user's features crossed with the items'. Either may have none."""
    return (*user, _CROSS, *items) if user or items else ()


def checked_columns(
    given: Names, known: Iterable[Any] | None, name: str, source: str = "the policy learned from"
) -> Names:
    """Return the column names to remember after learning from `given`, or raise if they differ.

    Input without names is taken to be in the right order. `source` tells the message where the
    `known` names are from.
    """
    if given == known:
        return given
    learned = tuple(map(str, known or ()))  # an adapter's pickle may hold any hashable values
    if not given or not learned or given == learned:
        return learned or given
    if _CROSS in given and _CROSS in learned:
        i, j = given.index(_CROSS), learned.index(_CROSS)
        user = checked_columns(given[:i], learned[:j], f"the user in {name}", source)
        items = checked_columns(given[i + 1 :], learned[j + 1 :], f"the items in {name}", source)
        return crossed_names(user, items)
    has_unnamed = are_unnamed(given) or are_unnamed(learned)
    if has_unnamed and (_CROSS in given + learned or not first_conflict(given, learned)):
        return given if are_unnamed(learned) else learned
    cure = "rename them, or pass a plain array"
    if sorted(given) == sorted(learned):
        cure = "put them in that order"
    elif set(given) < set(learned):  # as from `pd.get_dummies` on a few rows
        cure = f"add {[column for column in learned if column not in given]}"
    raise ValueError(
        f"{name} must have the columns that {source}, {list(learned)}, got {list(given)}; {cure}"
    )
