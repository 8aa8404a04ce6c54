"""A user's features crossed with those of each item."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._types import Floats, Ints
from ._arguments import finite


def retired_rows(arms: Any) -> Ints:
    """Return the rows that an ArmSet or a Crossed never offers. Other arms have none."""
    return np.array(arms.retired if hasattr(type(arms), "retired") else [], np.int64)


def ids_of(arms: Any) -> list[Any] | None:
    """Return the IDs of an ArmSet or a Crossed, if it has any."""
    ids = arms.ids if hasattr(type(arms), "ids") else None
    return None if ids is None else ids.tolist()


class Crossed:
    """The reference for `linucb.Crossed`. It forms the matrix of `np.kron(user, items[i])`."""

    _ids: Any = None  # which the pickles of 1.0 lack

    def __init__(self, user: ArrayLike, items: ArrayLike) -> None:
        context, rows = finite("user", user), finite("items", items)
        if hasattr(user, "toarray") and context.shape[:-1] == (1,):  # a row of a sparse matrix
            context = context[0]
        if context.ndim not in (1, 2) or rows.ndim != 2:
            raise ValueError("user must have shape (p,) or (m, p), and items (K, q)")
        self._rows = np.kron(context[..., None, :], rows)
        self._retired = retired_rows(items)
        self._ids = None if ids_of(items) is None else np.array(ids_of(items), object)
        self.shape = self._rows.shape

    @staticmethod
    def pairs(users: ArrayLike, items: ArrayLike) -> Floats:
        """Return the rows `np.kron(users[i], items[i])`."""
        left, right = finite("users", users), finite("items", items)
        rows = [np.kron(user, item) for user, item in zip(left, right, strict=True)]
        return np.reshape(rows, (len(left), left.shape[1] * right.shape[1]))

    @property
    def retired(self) -> Ints:
        """The rows that are never chosen."""
        return np.array(self._retired, np.int64)

    @property
    def ids(self) -> Any:
        """The items' IDs, or None."""
        return self._ids

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._rows)

    def __getitem__(self, index: Any) -> Any:
        """Index the matrix. If the items have IDs, those take the place of row numbers."""
        parts, axis = list(index if isinstance(index, tuple) else [index]), self._rows.ndim - 2
        has_ellipsis = any(part is ... for part in parts[: axis + 1])
        if self._ids is None or len(parts) <= axis or has_ellipsis or type(parts[axis]) is slice:
            return self._rows[index]
        if np.asarray(parts[axis]).dtype != bool:  # a mask goes by position
            positions = {name: i for i, name in enumerate(self._ids)}
            find = np.vectorize(positions.__getitem__, [np.int64])
            parts[axis] = find(np.array(parts[axis], object))
        return self._rows[tuple(parts)]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Any:
        return np.array(self._rows, dtype)
