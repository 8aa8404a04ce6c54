"""A fixed catalogue of arms."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from linucb import _core, _indexes, _inputs, _subclasses
from linucb._facade import Facade, link, link_of


class ArmSet(Facade):
    """A fixed catalogue of arms, (K, d), checked and copied once.

    `select` and `top_k` give the plain array's answers on it without scoring most arms. It is
    immutable, and any number of policies and threads may share it. float32 stays float32.
    """

    __slots__ = ("_row_index", "_rows", "_unnamed")
    _row_index: Any  # a DataFrame's, for _indexes.py; pickles leave it out
    _rows: NDArray[np.floating[Any]]  # only views of it are handed out
    _unnamed: "ArmSet | None"

    def __init__(self, features: ArrayLike) -> None:
        if hasattr(self, "_linucb"):  # it is immutable
            return
        if isinstance(features, ArmSet):
            _, core, names = link_of(features)
        else:
            names = _inputs.column_names(features, "features")
            core = _core.ArmSet(_inputs.shaped(features, "features", [2], "(K, d)"))
        _attach(self, core, names, _indexes.index_of(features))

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
        return iter(self._rows.view())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False and dtype is not None and np.dtype(dtype) != self._rows.dtype:
            raise ValueError(
                f"an ArmSet of {self._rows.dtype} needs a copy to be {np.dtype(dtype)}"
            )
        return np.array(self._rows, dtype) if copy else np.asarray(self._rows.view(), dtype)

    @classmethod
    def _unpickle(cls, rows: ArrayLike, columns: _inputs.Names) -> "ArmSet":
        """Return a set without calling __init__, which a subclass may give other parameters."""
        arms = cls.__new__(cls)
        _attach(arms, _core.ArmSet(_inputs.reals(rows, "features")), columns)
        return arms

    def __reduce__(self) -> tuple[Any, ...]:
        names = link_of(self).columns
        return self._unpickle, (self._rows.view(), names), _subclasses.attributes(self, ArmSet)

    def __setstate__(self, state: dict[str, Any] | list[str]) -> None:
        if isinstance(state, list):  # a pickle may hold the column names here
            _attach(self, link_of(self).compiled, tuple(state))
        else:
            _subclasses.set_attributes(self, state)

    def __copy__(self) -> "ArmSet":
        duplicate = type(self).__new__(type(self))
        _attach(duplicate, link_of(self).compiled, link_of(self).columns, self._row_index)
        _subclasses.set_attributes(duplicate, _subclasses.attributes(self, ArmSet))
        return duplicate

    def __deepcopy__(self, memo: dict[int, Any]) -> "ArmSet":
        if type(self) is ArmSet:
            return self
        duplicate = memo[id(self)] = self.__copy__()
        attributes = copy.deepcopy(_subclasses.attributes(self, ArmSet), memo)
        _subclasses.set_attributes(duplicate, attributes)
        return duplicate

    def __repr__(self) -> str:
        return f"<ArmSet of {len(self):,} arms, dim={self.shape[1]}, {self._rows.dtype}>"


def _attach(arms: ArmSet, core: Any, names: _inputs.Names, index: Any = None) -> None:
    link(arms, core, names)
    base = core.view()
    base.flags.writeable = False
    own = {
        "_row_index": index,
        "_rows": base.view(),  # so that it is not the `base` of the views that are handed out
        "_unnamed": arm_set_for(core) if names else None,  # for the core, once names are checked
    }
    _subclasses.set_attributes(arms, own)


def arm_set_for(core: Any) -> ArmSet:
    """Return a set without column names for a compiled one."""
    arms = ArmSet.__new__(ArmSet)
    _attach(arms, core, ())
    return arms
