"""The features of users crossed with those of items, which are never formed whole."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import _core, _input
from .._types import Floats, Ints
from .arms import ArmSet, ids_in, retired_in
from .native import Native
from .rows import check_subscript, named_rows


class Crossed(Native, _input.Labelled):
    """The K arms `np.kron(user, items[i])`, which a policy scores without forming them.

    It goes wherever `arms` do, for a policy whose `dim` is p·q. Put a 1 in each vector, for the
    main effects and the intercept. Its scores equal those of the formed matrix to rounding. It has
    `len`, and `numpy.asarray` forms it, in float64.

    Args:
        user: (p,), which is copied. With m users, (m, p), it stands for the (m, K, p·q) arms of m
            decisions. A sparse matrix of one row is one user.
        items: A (K, q) array, which is not copied; or an `ArmSet`, whose IDs and retired rows hold
            here too.
    """

    # (user, items). The core takes only a tuple, so a list sends calls to Python, to check labels.
    _linucb: tuple[Floats, Any] | list[Any]

    def __init__(self, user: ArrayLike, items: ArrayLike) -> None:
        is_native = _core.is_native_array(user)
        own = np.array(user if is_native else _read_users(user), np.float64)
        if own.ndim not in (1, 2) or not own.shape[-1]:
            raise _input.wrong_shape("user", "(p,) or (m, p), with p ≥ 1", own)
        if isinstance(items, ArmSet):
            self._linucb = own, items._unnamed()
            self._row_index, columns = items._row_index, items._columns
        elif isinstance(items, Crossed):
            raise _input.wrong_type("items", "an array or an ArmSet", "a Crossed")
        else:
            self._linucb = own, _input.shaped(_input.dense(items), "items", "(K, q)")
            self._row_index, columns = _input.index_of(items), _input.column_names(items, "items")
        user_columns = () if is_native else _input.column_names(user, "user")
        if user_columns or columns:
            self._linucb = list(self._linucb)
            self._columns = _input.crossed_names(user_columns, columns)
        if own.ndim == 2:
            self._row_index, self._item_index = _input.index_of(user), self._row_index

    @staticmethod
    def pairs(users: ArrayLike, items: ArrayLike) -> Pairs:
        """Return the n rows `np.kron(users[i], items[i])`, which `update` forms a few at a time.

        Dense arrays of float32 or float64 are not copied. Two tables must have the same index.

        Args:
            users: (n, p).
            items: (n, q).
        """
        return Pairs(users, items)

    def _unnamed(self) -> Crossed:
        """Return the same arms without their labels, as the core takes them."""
        offer = Crossed.__new__(Crossed)
        offer._linucb = self._linucb[0], self._items
        return offer

    @property
    def _items(self) -> Any:
        """The items: an array, or an ArmSet without column names."""
        return self._linucb[1]

    @property
    def shape(self) -> tuple[int, ...]:
        """(K, p·q), or (m, K, p·q). Retired rows count."""
        user, items = self._linucb
        return *user.shape[:-1], len(items), user.shape[-1] * items.shape[1]

    @property
    def retired(self) -> Ints:
        """The rows that are never chosen, sorted."""
        return retired_in(self._items)

    @property
    def ids(self) -> NDArray[Any] | None:
        """The items' IDs, or None."""
        return ids_in(self._items)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Floats]:
        is_by_id = len(self.shape) == 2 and self.ids is not None
        return map(self.__getitem__, _input.to_list(self.ids) if is_by_id else range(len(self)))

    def __getitem__(self, index: Any) -> Floats:
        """Return what the formed array has at this index, with IDs for row numbers if it has them.

        For one user, `offer[slate]` is (k, p·q). For m users, `offer[range(m), best]` is (m, p·q).
        Only the rows that are picked are formed, unless the index picks features too.
        """
        user, items = self._linucb
        parts = index if isinstance(index, tuple) else (index,)
        take, arm_axis = items.__getitem__, user.ndim - 1
        if isinstance(items, ArmSet) and items._has_ids:  # so turn the IDs into positions
            take = items._at
            before, after = parts[:arm_axis], parts[arm_axis + 1 :]
            if len(parts) > arm_axis and not any(part is ... or part is None for part in before):
                index = parts = (*before, items._by_position(parts[arm_axis]), *after)
        for part, labels in zip(parts, (self._row_index, self._item_index), strict=False):
            check_subscript(part, labels)
        while len(parts) > 1 and _is_whole_axis(parts[-1]):
            parts = parts[:-1]
        if len(parts) > user.ndim or any(part is ... for part in parts):  # it may pick features
            return np.asarray(self[:])[index]
        if user.ndim == 1:
            rows = _products(user, take(parts[0] if parts else ()))
        else:
            # Subscript two (m, K) grids, to find the user and the item of each row that is picked.
            users, arms = np.broadcast_arrays(*np.ix_(range(len(user)), range(len(items))))
            chosen = arms[parts]
            played = take(chosen.ravel()).reshape(*chosen.shape, items.shape[1])
            rows = _products(user[users[parts]], played)
        return named_rows(rows, self._columns) if self._columns else rows

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        _require_copy(copy)
        return np.asarray(self[:], dtype)

    def __repr__(self) -> str:
        user, items = self._linucb
        users = f"{_input.counted(len(user), 'user')} and " if user.ndim == 2 else ""
        arms = _input.counted(len(items), "arm")
        return f"<Crossed of {users}{arms}, dim={user.shape[-1]}×{items.shape[1]}>"


class Pairs(_input.Labelled):
    """The n rows `np.kron(users[i], items[i])`, from `Crossed.pairs`."""

    def __init__(self, users: ArrayLike, items: ArrayLike) -> None:
        left = _input.read_features(_input.dense(users), "users", "(n, p)")
        right = _input.read_features(_input.dense(items), "items", "(n, q)")
        try:
            self._factors = _input.align(left, right)
        except ValueError:
            raise ValueError(
                "users and items must have the same labels, since row i of both is one event; "
                "give each the log's index with set_axis, or pass plain arrays"
            ) from None
        self._rows = _core.FormedRows(*self._factors)
        self._columns = _input.crossed_names(left.columns, right.columns)
        indexes = [one.row_labels for one in (left, right) if one.row_labels is not None]
        self._row_index = min(indexes, key=_input.are_unnamed, default=None)  # prefer real labels

    @property
    def shape(self) -> tuple[int, ...]:
        """(n, p·q)."""
        return self._rows.shape

    def __len__(self) -> int:
        return len(self._rows)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        _require_copy(copy)
        return np.asarray(_products(*self._factors), dtype)

    def __reduce__(self) -> Any:
        labels = {"_columns": self._columns, "_row_index": self._row_index}
        return Pairs, tuple(self._factors), labels


def _products(users: Any, items: Any) -> Floats:
    """Return user ⊗ item along the last axis, in float64."""
    rows = np.multiply(users[..., :, None], items[..., None, :], dtype=np.float64)
    return rows.reshape(*rows.shape[:-2], users.shape[-1] * items.shape[-1])


def _is_whole_axis(part: Any) -> bool:
    return part is ... or (isinstance(part, slice) and part == slice(None))


def _read_users(user: Any) -> Floats:
    """Return the users' features. A row of a sparse matrix, which has two axes, is one user."""
    values = _input.dense_doubles(user, "user")
    return values[0] if _input.is_sparse(user) and values.shape[:-1] == (1,) else values


def _require_copy(copy: bool | None) -> None:
    if copy is False:
        raise ValueError("crossed features need a copy to be one array")
