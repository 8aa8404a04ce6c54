"""A user's features crossed with those of each item."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from linucb import _core
from linucb._input import convert as _inputs
from linucb._input import indexes as _indexes
from linucb._input import libraries as _libraries
from linucb._policies.arm_set import ArmSet, for_core, retired_in
from linucb._policies.facade import Facade
from linucb._types import Floats, Ints


def _vector(user: Any) -> Floats:
    """A row of a sparse matrix keeps both of its axes."""
    values = _inputs.dense_doubles(user, "user")
    return values[0] if _libraries.is_sparse(user) and values.shape[:-1] == (1,) else values


class Crossed(Facade):
    """The K arms `np.kron(user, items[i])`, which a policy scores without forming them.

    `user` is (p,), and `items` is (K, q) or an ArmSet, whose retired rows stay retired. The policy
    has dim = p·q. A 1 in each vector gives the main effects and the intercept. `user` is copied,
    but an array of items is not.
    """

    __slots__ = ("_row_index",)
    _linucb: tuple[Floats, Any]  # type: ignore[assignment]  # the core reads (user, items) here
    _row_index: Any  # of the items, for _indexes.py

    def __init__(self, user: ArrayLike, items: ArrayLike) -> None:
        native: Any = user if _core.is_native_array(user) else _vector(user)
        own = native.astype(np.float64)
        if own.ndim != 1 or not own.size:
            raise _inputs.wrong_shape("user", "(p,), with p ≥ 1", own)
        if isinstance(items, ArmSet):
            self._linucb = own, for_core(items)
            self._row_index = items._row_index
        elif isinstance(items, Crossed):
            raise _inputs.wrong_type("items", "an array or an ArmSet", "a Crossed")
        else:
            self._linucb = own, _inputs.shaped(_inputs.dense(items), "items", [2], "(K, q)")
            self._row_index = _indexes.index_of(items)

    @property
    def shape(self) -> tuple[int, ...]:
        """(K, p·q). Retired rows count."""
        user, items = self._linucb
        return len(items), len(user) * items.shape[1]

    @property
    def retired(self) -> Ints:
        """The rows that are never chosen, sorted."""
        return retired_in(items_of(self))

    def __len__(self) -> int:
        return len(items_of(self))

    def __getitem__(self, index: Any) -> Floats:
        """Return one arm, (p·q,), or those of an index array, (n, p·q)."""
        if isinstance(index, tuple):
            return self[:][index]
        user, items = self._linucb
        rows = items[index]
        products: Floats = user[:, None] * rows[..., None, :]
        return products.reshape(*rows.shape[:-1], len(user) * rows.shape[-1])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a Crossed needs a copy to be one array")
        return np.asarray(self[:], dtype)

    def __repr__(self) -> str:
        user, items = self._linucb
        return f"<Crossed of {len(items):,} arms, dim={len(user)}×{items.shape[1]}>"


def items_of(offer: Crossed) -> Any:
    """Return the items: an array, or an ArmSet without column names."""
    return offer._linucb[1]
