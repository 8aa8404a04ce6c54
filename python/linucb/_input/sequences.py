"""Flat collections of integers and of labels."""

from typing import Any

import numpy as np

from .. import _core
from .._types import Ints, Label
from . import libraries
from .agreement import are_unnamed
from .arrays import Array, as_array, listed
from .errors import missing, wrong_shape, wrong_type
from .values import integer, is_scalar, label


def items(values: Any, name: str, what: str) -> list[Any]:
    """Return the entries of a flat collection, as plain Python objects where it can give them."""
    if type(values) in (list, tuple, set):
        return list(values)
    if len(getattr(values, "shape", [0])) != 1 and not isinstance(values, np.generic):
        raise wrong_shape(name, "(n,)", values)  # a table would give its column names
    if is_scalar(values) or isinstance(values, bytes):
        raise wrong_type(name, f"a collection of {what}", type(values).__name__)
    return listed(values, name)


def _refuse_missing(values: list[Any], name: str) -> None:
    """Raise for the first null among labels or row numbers."""
    for row, value in enumerate(libraries.scalars(values)):
        if libraries.is_missing(value):
            raise missing(name, value, [row])


def integers(values: Any, name: str) -> Ints | list[int]:
    """Return a collection of integers."""
    if type(values) is np.ndarray and values.dtype.kind == "i" and values.ndim == 1:
        return values.astype(np.int64)
    given = items(values, name, "integers")
    if set(map(type, given)) <= {int} and max(map(abs, given), default=0) < 2**63:
        return given
    _refuse_missing(given, name)
    return [integer(value, f"each entry of {name}") for value in given]


def row_numbers(values: Any, name: str, index: Any) -> Ints | list[int]:
    """Return row numbers of a table whose pandas index is `index`, which may be None."""
    if index is not None and libraries.is_index(values) and not are_unnamed(index):
        raise ValueError(
            f"{name} must hold row numbers, got a pandas Index, which holds labels; "
            "convert them with the table's index.get_indexer"
        )
    return integers(values, name)


def labels(values: Any, name: str) -> Ints | list[Label]:
    """Return a collection of labels."""
    if type(values) is np.ndarray and values.dtype.kind == "i" and values.ndim == 1:
        return values.astype(np.int64)
    given = items(values, name, "labels")
    if _core.are_native_labels(given):
        return given
    _refuse_missing(given, name)
    return [label(value, name) for value in given]


def label_array(values: Any, name: str) -> Array:
    """Return unchecked labels in any shape as an array, in which each keeps its own type."""
    if libraries.is_table(values):
        columns = getattr(values, "column_names", values.columns)  # Arrow's `columns` are its data
        return np.array([libraries.to_list(values[column]) for column in columns], object).T
    if type(values) is list or libraries.library(values):
        return np.array(libraries.to_list(values), object)
    return as_array(values, name)


def count_or_labels(arms: Any, name: str) -> int | list[Label]:
    """Return the `arms` argument of a constructor: a count, or a list of labels."""
    if isinstance(arms, set | frozenset):
        raise wrong_type(name, "a count or a sequence of labels", "a set, which has no order")
    if is_scalar(arms) and not isinstance(arms, str):
        return integer(arms, name)
    given = labels(arms, name)
    return given if isinstance(given, list) else given.tolist()
