"""The arms that the judged policy may choose in each row of a log, and their offsets."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _core, _input
from .._types import Bools, Floats, Ints
from .blocks import Rows, blocks
from .names import ArmNames


class RowLists:
    """`among` or `exclude` as sorted positions: one list for all of a log's rows, or one for each.

    They are checked here as well as in the core, which never sees those of a table of chances.
    """

    def __init__(
        self, given: _input.Lists, name: str, names: ArmNames, shape: tuple[int, int]
    ) -> None:
        n, self._arms = shape
        if len(given.starts) not in (0, n + 1):
            got = len(given.starts) - 1
            raise ValueError(f"{name} must be one list, or one for each of {n} rows, got {got}")
        self._is_shared = not len(given.starts)
        lengths = [len(given.arms)] if self._is_shared else np.diff(given.starts)
        rows = np.arange(len(lengths)).repeat(lengths)
        positions = given.arms if given.are_positions else names.positions(given.arms, name)
        if name == "exclude" and not names.are_positions:  # it may have IDs that the set lacks
            rows, positions = rows[positions >= 0], positions[positions >= 0]
        if (is_wrong := (positions < 0) | (positions >= self._arms)).any():
            got = positions[is_wrong][0]
            raise ValueError(f"{name} must hold numbers from 0 to {self._arms - 1}, got {got}")
        pairs = np.sort(rows * self._arms + positions)
        rows, self._positions = np.divmod(pairs, self._arms)
        if name == "among" and (is_twice := np.diff(pairs) == 0).any():
            row = rows[is_twice.argmax()]
            raise ValueError(f"among must list each arm once, but repeats one in row {row}")
        self._starts = np.searchsorted(rows, np.arange(len(lengths) + 1))
        self.longest = int(np.diff(self._starts).max())

    def native(self, rows: Ints) -> _core.Lists:
        """Return the lists of some rows, as the core takes them."""
        if self._is_shared:
            return _input.Lists(self._positions, are_positions=True).native()
        lengths, positions = self._of(rows)
        return _core.Lists(positions, np.append(0, lengths.cumsum()).astype(np.int64), True)

    def padded(self, rows: Ints) -> Ints:
        """Return the lists of some rows as a table, with -1 after the end of each."""
        if self._is_shared:
            return np.broadcast_to(self._positions, (len(rows), self.longest))
        lengths, positions = self._of(rows)
        table = np.full((len(rows), lengths.max()), -1, np.int64)
        table[np.arange(table.shape[1]) < lengths[:, None]] = positions
        return table

    def has(self, rows: Ints, arms: Ints) -> Bools:
        """Return whether the list of `rows[i]` has `arms[i, j]`, for each i and j."""
        if self._is_shared:
            return np.isin(arms, self._positions)
        lengths, positions = self._of(rows)
        firsts = np.arange(len(rows)) * self._arms
        listed = np.append(firsts.repeat(lengths) + positions, np.iinfo(np.int64).max)  # sorted
        asked = firsts[:, None] + arms
        return np.asarray(listed[listed.searchsorted(asked)] == asked)

    def _of(self, rows: Ints) -> tuple[Ints, Ints]:
        """Return the length of each of these rows' lists, and the lists one after another."""
        lengths = self._starts[rows + 1] - self._starts[rows]
        shifts = self._starts[rows] - (lengths.cumsum() - lengths)
        return lengths, self._positions[shifts.repeat(lengths) + np.arange(lengths.sum())]


@dataclass(frozen=True)
class Offers:
    """The filters of a log of n rows and K arms. One that was not given is None."""

    shape: tuple[int, int]
    retired: Ints
    available: Bools | None  # (K,) or (n, K)
    offset: Floats | None  # (K,) or (n, K)
    among: RowLists | None
    exclude: RowLists | None

    @property
    def width(self) -> int:
        """The most arms that a row offers, before any is ruled out."""
        return self.shape[1] if self.among is None else self.among.longest

    @property
    def are_all(self) -> bool:
        """Whether no argument rules an arm out."""
        return self.available is None and self.among is None and self.exclude is None

    def _numbers(self, rows: Rows) -> Ints:
        """Return the numbers of a block's rows."""
        return np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows

    def keywords(self, rows: Rows) -> dict[str, Any]:
        """Return the filters with which the core decides for these rows."""
        arrays = {"available": self.available, "offset": self.offset}
        lists = {"among": self.among, "exclude": self.exclude}
        return {
            name: array[rows] if array.ndim == 2 else array
            for name, array in arrays.items()
            if array is not None
        } | {name: each.native(self._numbers(rows)) for name, each in lists.items() if each}

    def pools(self, rows: Rows) -> Ints | None:
        """Return each row's `among`, sorted and padded with -1; or None if there is none."""
        return None if self.among is None else self.among.padded(self._numbers(rows))

    def allow(self, rows: Rows, arms: Ints | None = None) -> Bools:
        """Return whether the i-th of these rows offers `arms[i, j]`; by default, each of all K."""
        numbers = self._numbers(rows)
        available = np.broadcast_to(True if self.available is None else self.available, self.shape)
        if arms is None:
            arms, allowed = np.arange(self.shape[1]), available[numbers]
        else:
            allowed = available[numbers[:, None], arms] & (arms >= 0)
        if len(self.retired):
            allowed &= ~np.isin(arms, self.retired)
        if self.among is not None:
            allowed &= self.among.has(numbers, arms)
        if self.exclude is not None:
            allowed &= ~self.exclude.has(numbers, arms)
        return allowed

    @functools.cached_property
    def counts(self) -> tuple[Ints, Ints]:
        """The number of arms that each row offers, and the number of rows that offer each arm."""
        n, k = self.shape
        if self.are_all:
            return np.broadcast_to(k - len(self.retired), n), n * self.allow(slice(1))[0]
        arms, rows_of_arm = np.empty(n, np.int64), np.zeros(k, np.int64)
        within_pools = replace(self, among=None)
        for rows in blocks(n, self.width):
            pools = self.pools(rows)
            allowed = within_pools.allow(rows, pools)
            arms[rows] = allowed.sum(axis=1)
            rows_of_arm += (
                allowed.sum(axis=0) if pools is None else np.bincount(pools[allowed], minlength=k)
            )
        return arms, rows_of_arm


def checked_offers(
    filters: dict[str, Any], names: ArmNames, shape: tuple[int, int], retired: Ints
) -> Offers:
    """Return the offers of a log, given its aligned arguments."""
    available, offset = filters.get("available"), filters.get("offset")
    if isinstance(offset, dict):
        prices, offset = offset, np.zeros(shape[1])
        offset[names.positions(list(prices), "offset")] = list(prices.values())
    for name, array in ("available", available), ("offset", offset):
        if array is not None and array.shape not in (shape, shape[1:]):
            raise _input.wrong_shape(name, f"{shape} or {shape[1:]}", array)
    among, exclude = (
        RowLists(filters[name], name, names, shape) if name in filters else None
        for name in ("among", "exclude")
    )
    return Offers(shape, retired, available, offset, among, exclude)
