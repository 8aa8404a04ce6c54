"""A user's features crossed with those of each item."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from linucb import _core, _indexes, _inputs
from linucb._arm_set import ArmSet
from linucb._facade import Facade
from linucb._types import Floats, Ints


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
        native: Any = user if _core.is_native_array(user) else _inputs.dense_doubles(user, "user")
        own = native.astype(np.float64)
        if own.ndim != 1 or not own.size:
            raise _inputs.wrong_shape("user", "(p,), with p ≥ 1", own)
        if isinstance(items, ArmSet):
            self._linucb = own, items if items._unnamed is None else items._unnamed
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
        items = self._linucb[1]
        return ArmSet.retired.read(items) if isinstance(items, ArmSet) else np.empty(0, np.int64)

    def __len__(self) -> int:
        return len(self._linucb[1])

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
