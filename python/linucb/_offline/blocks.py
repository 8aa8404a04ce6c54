"""Going through a log a block of rows at a time, so that no large array is converted whole."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _input
from .._types import Ints

Rows = slice | Ints
_BLOCK = 2**18  # values of the widest argument that are held at a time


class LogArray:
    """An array with numbers for each row of a log. Indexing converts and checks those rows."""

    def __init__(self, value: Any, name: str, shapes: str) -> None:
        is_sparse = _input.is_sparse(value)
        array: Any = value if is_sparse else _input.as_array(value, name)
        if array.dtype == object:
            array = _input.reals(array, name)
        if array.ndim not in _input.axes_by_ndim(shapes):
            raise _input.wrong_shape(name, shapes, array)
        self.name, self.shape, self.ndim = name, array.shape, array.ndim
        self._array = _input.sliceable_rows(array) if is_sparse else array
        self._given, self._shapes = array, shapes

    def __getitem__(self, rows: Rows) -> _input.Array:
        block = _input.dense(self._array[rows])
        block = _input.reals(block.reshape(len(block), *self.shape[1:]), self.name)
        if not np.isfinite(block).all():
            row, *within = np.argwhere(~np.isfinite(block))[0]
            got = str(block[row][tuple(within)]).replace("nan", "NaN")
            where = _input.place([self.row_number(rows, row), *within])
            raise ValueError(f"{self.name} must be finite, got {got} in {where}")
        return block

    def of_arms(self, rows: Rows, arms: Ints) -> _input.Array:
        """Return the features of one arm in each of these rows, from an (n, K, d) array."""
        return self[rows][np.arange(len(arms)), arms]

    def whole(self) -> Any:
        """Return all the rows, as the core takes them. A sparse matrix stays sparse."""
        return _input.read_features(self._given, self.name, self._shapes).values

    def row_number(self, rows: Rows, row: Any) -> int:
        """Return the log's number for one row of a block."""
        return int(np.arange(self.shape[0])[rows][row])


def blocks(rows: int | Ints, width: int) -> Iterator[Rows]:
    """Split a count of rows, or an array of row numbers, if each row takes `width` values."""
    size = max(1, _BLOCK // max(1, width))
    for first in range(0, rows if isinstance(rows, int) else len(rows), size):
        part = slice(first, first + size)
        yield part if isinstance(rows, int) else rows[part]
