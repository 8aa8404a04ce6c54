"""A fixed catalogue of arms."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from linucb import _core, _inputs
from linucb._facade import Facade, link, link_of


class ArmSet(Facade):
    """A fixed catalogue of arms, (K, d), checked and copied once.

    `select` and `top_k` give the plain array's answers on it without scoring most arms. It is
    immutable, and any number of policies and threads may share it. float32 stays float32.
    """

    __slots__ = ("_rows", "_unnamed")
    _rows: NDArray[np.floating[Any]]
    _unnamed: "ArmSet | None"

    def __init__(self, features: ArrayLike) -> None:
        if hasattr(self, "_linucb"):  # it is immutable
            return
        if isinstance(features, ArmSet):
            _, core, names = link_of(features)
        else:
            names = _inputs.column_names(features, "features")
            core = _core.ArmSet(_inputs.shaped(features, "features", [2], "(K, d)"))
        _attach(self, core, names)

    @property
    def shape(self) -> tuple[int, ...]:
        """(K, d)."""
        return self._rows.shape

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> NDArray[np.floating[Any]]:
        """Return one arm, (d,), or those of an index array, (n, d)."""
        rows: NDArray[np.floating[Any]] = self._rows[index]
        return rows

    def __iter__(self) -> Iterator[NDArray[np.floating[Any]]]:
        return iter(self._rows)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._rows, dtype) if copy else np.asarray(self._rows, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._rows,), list(link_of(self).columns)

    def __setstate__(self, columns: list[str]) -> None:
        _attach(self, link_of(self).compiled, tuple(columns))

    def __deepcopy__(self, memo: dict[int, Any]) -> "ArmSet":
        return self

    def __repr__(self) -> str:
        return f"<ArmSet of {len(self):,} arms, dim={self.shape[1]}, {self._rows.dtype}>"


def _attach(arms: ArmSet, core: Any, names: _inputs.Names) -> None:
    link(arms, core, names)
    arms._rows = core.view()
    arms._rows.flags.writeable = False
    arms._unnamed = arm_set_for(core) if names else None  # for the core, once they are checked


def arm_set_for(core: Any) -> ArmSet:
    """Return a set without column names for a compiled one."""
    arms = ArmSet.__new__(ArmSet)
    _attach(arms, core, ())
    return arms
