"""An argument's values together with its labels, and the readers that return one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from . import libraries
from .arrays import NUMBERS, SEQUENCES, axes_by_ndim, booleans, shaped, sparse_rows
from .columns import Names, column_names
from .errors import wrong_type
from .indexes import Labelled, index_of
from .sequences import integers, labels
from .values import number

_UNLABELLED = NUMBERS | {np.ndarray, type(None)}


class Input:
    """One argument of a call, read from what the user has `given`.

    `shapes` names its axes, as in "(K, d) or (m, K, d)".

    Attributes:
        name: The argument's name.
        values: Its entries, as the core takes them.
        columns: The names of its features, or ().
        row_labels: The labels along its axis "n" or "m", or None.
        arm_labels: The labels along its axis "K": no entry if it has none, one entry for a table,
            and for a list of tables or Series the index of each, or None.
        arm_axis: Which axis is "K". It is set only if there are `arm_labels`.
    """

    __slots__ = ("arm_axis", "arm_labels", "columns", "name", "row_labels", "values")

    def __init__(self, given: Any, name: str, shapes: str, values: Any) -> None:
        self.name, self.values = name, values
        self.columns: Names = ()
        self.row_labels: Any = None
        self.arm_labels: Sequence[Any] = ()
        if type(given) in _UNLABELLED or _holds_plain_numbers(given):
            return
        layouts = axes_by_ndim(shapes)
        axes = layouts[len(values.shape) if len(layouts) > 1 else min(layouts)]
        index = index_of(given)
        if axes[-1] not in ("n", "m", "K"):  # any other letter stands for features
            self.columns = column_names(given, name)
        if axes[0] in ("n", "m"):
            self.row_labels = index
        if axes[0] == "K" and index is not None:
            self.arm_axis, self.arm_labels = 0, [index]
        elif axes[1:2] == ["K"]:
            self.arm_axis, self.arm_labels = 1, _second_axis_labels(given, name)


def _holds_plain_numbers(given: Any) -> bool:
    """Whether rectangular input is a list of numbers or of lists of them, which have no labels."""
    if type(given) is not list or not given:
        return False
    first = given[0]
    if type(first) is list and first and set(map(type, given)) == {list}:
        first = first[0]
    return type(first) in NUMBERS


def _second_axis_labels(given: Any, name: str) -> list[Any]:
    """Return a table's columns, a Crossed's items' index, or the index of each entry in a list."""
    if isinstance(given, SEQUENCES):
        indexes = list(map(index_of, given))
        return indexes if any(index is not None for index in indexes) else []
    if libraries.is_frame(given):
        return [given.columns]
    if isinstance(given, Labelled) and given._item_index is not None:
        return [given._item_index]
    return [column_names(given, name)] if libraries.is_table(given) else []


def read_features(value: Any, name: str, shapes: str, dim: int = 0) -> Input:
    """Read real numbers with as many axes as one of `shapes`. A sparse matrix stays sparse.

    With `dim`, an empty list is a batch of no rows of that length.
    """
    if type(value) not in (np.ndarray, list) and libraries.is_sparse(value):
        return Input(None, name, shapes, sparse_rows(value, name, shapes))
    return Input(value, name, shapes, shaped(value, name, shapes, dim))


def read_outcomes(rows: Input, reward: Any, weight: Any) -> tuple[Any, Any]:
    """Read the reward and the weight: numbers for one row, and Inputs for a batch.

    One weight may serve a whole batch. SciPy gives a row of a sparse matrix as (1, d), so a
    sparse batch of one row may have a number as its reward.
    """
    if rows.values.ndim == 1:
        return number(reward, "reward"), None if weight is None else number(weight, "weight")
    n = len(rows.values)
    is_sparse_row = n == 1 and type(rows.values) is _core.FormedRows
    rewards = _per_row(reward, "reward", "() or (n,)" if is_sparse_row else "(n,) for n rows", n)
    return rewards, None if weight is None else _per_row(weight, "weight", "() or (n,)", n)


def _per_row(value: Any, name: str, shapes: str, n: int) -> Input:
    array = shaped(value, name, shapes)
    return Input(value, name, "(n,)", array if array.ndim else np.full(n, array))


def read_mask(available: Any, is_batch: bool) -> Input:
    """Read `available`. A batch may have a row of booleans for each decision."""
    shapes = "(K,) or (n, K)" if is_batch else "(K,)"
    return Input(available, "available", shapes, booleans(available, "available", shapes))


def read_labels(values: Any, name: str) -> Input:
    """Read a label for each row."""
    if isinstance(values, (set, frozenset, dict)):
        raise wrong_type(name, "a label for each row, in order", type(values).__name__)
    return Input(values, name, "(n,)", labels(values, name))


def read_integers(values: Any, name: str) -> Input:
    """Read an integer for each row."""
    if isinstance(values, (set, frozenset, dict)):
        raise wrong_type(name, "numbers in order", type(values).__name__)
    return Input(values, name, "(n,)", integers(values, name))
