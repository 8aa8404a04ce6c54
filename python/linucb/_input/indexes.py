"""The pandas index of an argument: where it is found, and how an ArmSet extends and saves one."""

import importlib.util
import sys
from typing import Any

import numpy as np

from .._types import Label
from .agreement import are_unnamed
from .libraries import is_frame, is_missing, is_series
from .values import label


class Labelled:
    """The base of this package's array-likes, which keep the labels of the tables they are from."""

    __slots__ = ()
    _columns: tuple[str, ...] = ()  # the names of the features
    _row_index: Any = None  # the pandas index along the first axis
    _item_index: Any = None  # the pandas index along the second of three axes


def index_of(value: Any) -> Any:
    """Return the pandas index along the first axis, or None."""
    if isinstance(value, Labelled):
        return value._row_index
    return value.index if is_series(value) or is_frame(value) else None


def arm_index_of(arms: Any) -> Any:
    """Return the pandas index along the axis K of (K, d) or (m, K, d) arms, or None."""
    if isinstance(arms, Labelled) and len(arms.shape) == 3:  # type: ignore[attr-defined]
        return arms._item_index
    return index_of(arms)


def joined_index(first: Any, count: int, second: Any, added: int) -> Any:
    """Return the pandas index of `count` rows and `added` more. Either part may have None."""
    if second is not None and are_unnamed(second):
        second = None
    if first is None and second is None:
        return None
    pandas = sys.modules["pandas"]
    if second is None and are_unnamed(first):
        return pandas.RangeIndex(count + added)
    first, second = (
        pandas.Index([None] * length) if index is None else index
        for index, length in ((first, count), (second, added))
    )
    if first.dtype == second.dtype != object:
        return first.append(second)
    # `append` would look for a common dtype, which can round integers to floats.
    labels = np.concatenate([np.asarray(first, object), np.asarray(second, object)])
    return pandas.Index(labels, dtype=object)


def index_labels(index: Any) -> list[Label | None]:
    """Return a pandas index as strings and integers, with None for a label that is missing."""
    name = "to be saved, the index of features (or else pickle the set)"
    return [None if is_missing(one) else label(one, name) for one in index.tolist()]


def new_index(labels: list[Any]) -> Any:
    """Return a pandas Index of these labels. Without pandas nothing could use it, so None."""
    if importlib.util.find_spec("pandas") is None:
        return None
    return importlib.import_module("pandas").Index(labels, dtype=object if None in labels else None)
