"""The arguments that say which arms are on offer, and at what price."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._types import Ints, Label
from . import libraries
from .arguments import Input, read_mask
from .arrays import shaped, sliceable_rows
from .errors import wrong_shape, wrong_type
from .sequences import items, label_array, labels, row_numbers
from .values import integer, is_scalar, label

_NO_STARTS = np.empty(0, np.int64)


class Lists(NamedTuple):
    """One list of arms, or one for each decision: `arms[starts[i]:starts[i + 1]]`."""

    arms: Any
    starts: Ints = _NO_STARTS  # empty for one list
    are_positions: bool = False  # whether `arms` are positions even if the call's arms have labels

    def native(self) -> _core.Lists:
        """Return the lists as the core takes them."""
        return _core.Lists(*self)

    def without(self, padding: Label) -> Lists:
        """Return the lists without any entry that is this label."""
        arms = label_array(self.arms, "the lists")
        is_kept = arms != padding
        return Lists(arms[is_kept], np.append(0, is_kept.cumsum())[self.starts].astype(np.int64))


class Naming(NamedTuple):
    """How a call's arms are known: by labels or IDs, or else by their row numbers."""

    arms: int  # how many there are
    has_label: Callable[[Label], bool] | None  # None for row numbers
    table_index: Any = None  # for row numbers, the pandas index of the arms' table

    def read(self, values: Any, name: str) -> Any:
        """Read a flat collection of labels, or of row numbers."""
        if self.has_label:
            return labels(values, name)
        return row_numbers(values, name, self.table_index)

    def has(self, arm: Any) -> bool:
        """Return whether this is one of the arms."""
        return self.has_label(arm) if self.has_label else 0 <= arm < self.arms


def read_filters(
    given: Mapping[str, Any], naming: Naming, decisions: int | None, is_log: bool = False
) -> dict[str, Any]:
    """Read those of `available`, `offset`, `fill`, `among` and `exclude` that are not None.

    `decisions` is the size of a batch, or None for a single decision.
    """
    filters: dict[str, Any] = {}
    is_batch = decisions is not None
    if given["available"] is not None:
        filters["available"] = read_mask(given["available"], is_batch)
    if given["offset"] is not None:
        filters["offset"] = _read_offset(given["offset"], naming, is_batch)
    if given.get("fill") is not None:
        filters["fill"] = (label if naming.has_label else integer)(given["fill"], "fill")
    for name in ("among", "exclude"):
        if given[name] is None:
            continue
        lists = _read_lists(given[name], name, naming, is_batch)
        if is_log or libraries.library(given[name]):
            _refuse_one_arm_each(lists, name, decisions)
        # The lists may be an earlier call's result, and so be padded with `fill`.
        if "fill" in filters and not lists.are_positions and not naming.has(filters["fill"]):
            lists = lists.without(filters["fill"])
        filters[name] = Input(given[name], name, "(n,)", lists) if len(lists.starts) else lists
    return filters


def _read_lists(values: Any, name: str, naming: Naming, is_batch: bool) -> Lists:
    """Read `among` or `exclude`: one list of arms, or in a batch perhaps one for each decision."""
    if libraries.is_sparse(values):
        return _sparse_lists(values, name, naming.arms, is_batch)
    if isinstance(values, Mapping) and not all(map(is_scalar, values.values())):
        raise wrong_type(name, "a list, or a list for each decision in order", "a dict of lists")
    if len(getattr(values, "shape", ())) == 2 and is_batch and not libraries.is_table(values):
        table = label_array(values, name)
        starts = np.arange(len(table) + 1, dtype=np.int64) * table.shape[1]
        return Lists(naming.read(table.ravel(), name), starts)
    is_flat = getattr(getattr(values, "dtype", None), "kind", "O") in "iuU"
    if not is_batch or is_flat or libraries.is_index(values):
        return Lists(naming.read(values, name))
    entries = items(values, name, "labels" if naming.has_label else "integers")
    if not entries or is_scalar(libraries.scalar(entries[0])):
        return Lists(naming.read(entries, name))
    lists = [libraries.to_list(naming.read(entry, f"each list of {name}")) for entry in entries]
    starts = np.cumsum([0, *map(len, lists)], dtype=np.int64)
    return Lists(list(itertools.chain.from_iterable(lists)), starts)


def _refuse_one_arm_each(lists: Lists, name: str, decisions: int | None) -> None:
    """Refuse a column with an arm for each decision, which would be read as one list for them all.

    Its length alone may be a coincidence, so it must also repeat an arm.
    """
    count = len(lists.arms)
    if not len(lists.starts) and count == decisions and len(set(lists.arms)) < count:
        raise ValueError(
            f"{name} is one list for all the decisions, but has an entry for each and repeats "
            "some; for one arm in each row, pass np.asarray(column)[:, None], and for one list, "
            "drop the repeats. Lists that a CSV file holds as text must be parsed first"
        )


def _sparse_lists(matrix: Any, name: str, arms: int, is_batch: bool) -> Lists:
    """Return each row's nonzero columns. Outside a batch, a matrix of one row is one list."""
    if matrix.ndim > 2 or matrix.shape[-1] != arms:
        raise wrong_shape(name, f"(m, {arms}), with a column for each arm", matrix)
    rows = sliceable_rows(matrix.reshape(-1, arms)).copy()
    rows.sum_duplicates()
    rows.eliminate_zeros()
    is_one = matrix.ndim == 1 or (rows.shape[0] == 1 and not is_batch)
    starts = _NO_STARTS if is_one else rows.indptr.astype(np.int64)
    return Lists(rows.indices.astype(np.int64), starts, are_positions=True)


def _read_offset(offset: Any, naming: Naming, is_batch: bool) -> Input | dict[Any, float]:
    """Return the offsets of all the arms, or a dict of those of some labelled ones."""
    # K offsets under pandas' default index are read as an array, whose labels `align` then checks.
    is_by_label = libraries.is_series(offset) and not (
        len(offset) == naming.arms and libraries.is_default_index(offset.index)
    )
    if naming.has_label and (isinstance(offset, Mapping) or is_by_label):
        arms = libraries.to_list(labels(offset.keys(), "offset"))
        values = list(offset.values()) if isinstance(offset, Mapping) else offset
        if len(values) and not is_scalar(next(iter(values))):
            raise wrong_type("offset", "a DataFrame, to vary by decision", "arrays by label")
        prices = dict(zip(arms, shaped(values, "offset", "(n,)").tolist(), strict=True))
        if len(prices) < len(arms):
            raise ValueError("offset must have each arm once, but its index repeats one")
        return prices
    if isinstance(offset, Mapping):
        raise wrong_type("offset", "an array, since these arms have no labels or IDs", "a dict")
    shapes = "(K,) or (n, K)" if is_batch else "(K,)"
    numbers = np.require(shaped(offset, "offset", shapes), np.float64, ["C", "A"])
    return Input(offset, "offset", shapes, numbers)
