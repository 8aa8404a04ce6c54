"""A catalogue of arms, and the rows that are taken from one."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import _core, _input
from .._types import Ints
from .native import Native, added_attributes, set_attributes

Rows = NDArray[np.floating[Any]]


class NamedRows(np.ndarray[Any, Any]):
    """Rows that carry their arms' column names to `update`. Other results have none."""

    _columns: _input.Names = ()
    _row_index = None  # by which `_input` knows our own arms

    def __getitem__(self, index: Any) -> Any:
        part = np.asarray(self)[index]
        return (
            named_rows(part, self._columns) if self.ndim > 1 and type(index) is not tuple else part
        )

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __reduce__(self) -> Any:
        return np.asarray(self).__reduce__()

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def named_rows(rows: Any, columns: _input.Names) -> Any:
    """Return whole rows with their column names."""
    named = rows.view(NamedRows)
    named._columns = columns
    return named


def check_subscript(index: Any, labels: Any) -> None:
    """Raise if `index`, which is read by position along an axis with `labels`, has other labels."""
    if type(index) is int or labels is None:
        return
    if _input.is_series(index) and index.dtype.kind == "b":
        _input.require_agreement([("the arms", labels), ("the mask", index.index)])
    elif _input.is_index(index) and index.dtype.kind != "b":
        _input.row_numbers(index, "the subscript", labels)


class ArmSet(Native):
    """A catalogue of arms, whose `features`, (K, d), are checked and copied once.

    `select` and `top_k` give the plain array's answers on it without scoring most arms. It is
    immutable, and any number of policies and threads may share it. float32 stays float32.
    `extended` and `without` return sets that share its storage, and a policy's search state.
    """

    __slots__ = ("_columns", "_compiled", "_row_index", "_rows")
    _compiled: _core.ArmSet
    _columns: _input.Names
    _row_index: Any  # a DataFrame's index, for `_input.align`
    _rows: Rows | None  # the cached result of `_whole`

    def __init__(self, features: ArrayLike) -> None:
        if isinstance(features, ArmSet):
            core, columns = features._compiled, features._columns
        else:
            given = _input.read_features(features, "features", "(K, d)")
            core, columns = _core.ArmSet(given.values), given.columns
            if len(retired := retired_in(features)):
                core = core.without(retired)
        self._become(self._wrap(core, columns, _input.index_of(features)))

    @staticmethod
    def _wrap(core: _core.ArmSet, columns: _input.Names = (), index: Any = None) -> ArmSet:
        """Return a plain ArmSet around a compiled one."""
        arms = ArmSet.__new__(ArmSet)
        arms._linucb = None if columns else core  # None sends calls to Python, to check the names
        arms._compiled = core
        arms._columns = columns
        arms._row_index = index
        arms._rows = None
        return arms

    def _become(self, other: ArmSet) -> None:
        for name in ("_linucb", *ArmSet.__slots__):
            object.__setattr__(self, name, getattr(other, name))  # a subclass may be frozen

    def _unnamed(self) -> ArmSet:
        """Return the set without its column names, as the core takes it."""
        return self._wrap(self._compiled) if self._columns else self

    @property
    def shape(self) -> tuple[int, ...]:
        """(K, d). Retired rows count."""
        return self._compiled.shape()

    @property
    def retired(self) -> Ints:
        """The rows that are never chosen, sorted."""
        return self._compiled.retired()

    def extended(self, features: ArrayLike) -> ArmSet:
        """Return an ArmSet with these rows too, (m, d), which are numbered from `len(self)`.

        The amortised cost follows m, and not the size of the set, but a pandas index is copied.
        A float32 set that would have to round the rows is first copied as float64.
        """
        rows: Any = features
        columns, index = self._columns, None
        if not (_core.is_native_array(rows) and rows.ndim == 2):
            if len(retired_in(features)):
                raise ValueError("features has retired rows, which adding it would bring back")
            given = _input.read_features(_input.dense(rows), "features", "(m, d)", self.shape[1])
            columns = _input.checked_columns(given.columns, columns, "features", "the set has")
            rows, index = given.values, _input.index_of(features)
        core = self._wide_enough_for(rows).extended(rows)
        index = _input.joined_index(self._row_index, len(self), index, len(rows))
        return self._wrap(core, columns, index)

    def _wide_enough_for(self, rows: Rows) -> _core.ArmSet:
        """Return the compiled set, or a float64 copy of it if it would round these rows."""
        if rows.dtype == np.float32 or self._compiled.gather([]).dtype == np.float64:
            return self._compiled
        with np.errstate(over="ignore"):
            if np.array_equal(rows.astype(np.float32), rows):
                return self._compiled
        return _core.ArmSet(ArmSet.__array__(self, np.float64)).without(self._compiled.retired())

    def without(self, rows: Iterable[int]) -> ArmSet:
        """Return an ArmSet with these rows retired: they keep their numbers, but go unchosen."""
        core = self._compiled.without(_input.row_numbers(rows, "rows", self._row_index))
        return self._wrap(core, self._columns, self._row_index)

    def __len__(self) -> int:
        return len(self._rows) if self._rows is not None else self.shape[0]

    def __getitem__(self, index: Any) -> Rows:
        """Return one arm, (d,), or those of an index array, (n, d)."""
        whole = self._rows if self._rows is not None else self._whole()
        rows = whole[index] if whole is not None else self._gathered(index)
        if not self._columns or type(index) is tuple:  # which may pick columns
            return rows
        check_subscript(index, self._row_index)
        return cast(Rows, named_rows(rows, self._columns))

    def __iter__(self) -> Iterator[Rows]:
        return (ArmSet.__getitem__(self, i) for i in range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        rows = self._whole()
        if rows is None:
            if copy is False:
                raise ValueError("an extended ArmSet needs a copy to be one array")
            return np.asarray(self._gathered(slice(None)), dtype)  # which is a copy already
        if copy is False and dtype is not None and np.dtype(dtype) != rows.dtype:
            raise ValueError(f"an ArmSet of {rows.dtype} needs a copy to be {np.dtype(dtype)}")
        return np.array(rows, dtype) if copy else np.asarray(rows.view(), dtype)

    def _whole(self) -> Rows | None:
        """Return the rows as one array, or None if they lie in several places.

        Hand out only views of the array: whoever holds it could change its shape in place.
        """
        if self._rows is None and (base := self._compiled.view()) is not None:
            base.flags.writeable = False
            # A caller can reach `base` as any view's `.base`, and reshape it. So cache a view.
            object.__setattr__(self, "_rows", base.view())
        return self._rows

    def _gathered(self, index: Any) -> Rows:
        """Return `np.asarray(self)[index]`. The usual indexes copy only the rows that they name."""
        count, dim = self._compiled.shape()
        first, columns = index, slice(None)
        if type(index) is tuple and len(index) == 2 and type(index[1]) in (int, slice):
            first, columns = index
        numbers = _row_numbers(first, count)
        if numbers is None:
            return cast(Rows, self._gathered(slice(None))[index])
        gathered = self._compiled.gather(numbers.ravel()).reshape(*numbers.shape, dim)
        rows: Rows = gathered[..., columns] if numbers.ndim else gathered[columns]
        return rows

    @classmethod
    def _unpickle(
        cls, rows: ArrayLike, columns: _input.Names, retired: Any = (), index: Any = None
    ) -> ArmSet:
        """Return a set without calling __init__, which a subclass may give other parameters."""
        arms, core = cls.__new__(cls), _core.ArmSet(_input.reals(rows, "features"))
        arms._become(cls._wrap(core, columns, index).without(retired))
        return arms

    def __reduce__(self) -> tuple[Any, ...]:
        parts = ArmSet.__array__(self), self._columns, self._compiled.retired(), self._row_index
        return self._unpickle, parts, added_attributes(self, ArmSet)

    def __setstate__(self, state: dict[str, Any] | list[str]) -> None:
        if isinstance(state, list):  # the earliest pickles hold the column names here
            self._become(self._wrap(self._compiled, tuple(state)))
        else:
            set_attributes(self, state, ArmSet)

    def __copy__(self) -> ArmSet:
        duplicate = type(self).__new__(type(self))
        duplicate._become(self)
        set_attributes(duplicate, added_attributes(self, ArmSet), ArmSet)
        return duplicate

    def __deepcopy__(self, memo: dict[int, Any]) -> ArmSet:
        if type(self) is ArmSet:
            return self
        duplicate = memo[id(self)] = self.__copy__()
        set_attributes(duplicate, copy.deepcopy(added_attributes(self, ArmSet), memo), ArmSet)
        return duplicate

    def __repr__(self) -> str:
        (count, dim), retired = self.shape, len(self._compiled.retired())
        arms = _input.counted(count, "arm") + (f" ({retired:,} retired)" if retired else "")
        return f"<ArmSet of {arms}, dim={dim}, {self._gathered(slice(0)).dtype}>"


def _row_numbers(index: Any, count: int) -> Ints | None:
    """Return the rows that an index names, or None if it does more than pick rows."""
    if type(index) is int and -count <= index < count:
        return np.array(index % count, np.int64)  # NumPy 1's default on Windows has 32 bits
    if isinstance(index, slice):
        return np.arange(*index.indices(count), dtype=np.int64)
    if isinstance(index, tuple):
        return None
    given = np.asarray(index, np.int64 if isinstance(index, list) and not index else None)
    if given.dtype == bool and given.shape == (count,):
        return np.flatnonzero(given)
    if given.dtype.kind not in "iu":
        return None
    in_range = -count <= int(given.min(initial=0)) and int(given.max(initial=0)) < count
    return np.asarray(given.astype(np.int64) % count) if in_range else None


def retired_in(features: Any) -> Ints:
    """Return the retired rows of an ArmSet, or of our or the reference's Crossed; else none."""
    return features.retired if hasattr(type(features), "retired") else np.empty(0, np.int64)


def refuse_retired(features: Any, name: str) -> None:
    """Raise if reading these arms, or a list of such, as an array would offer a retired row."""
    parts = features if isinstance(features, _input.SEQUENCES) else [features]
    may_have = any(hasattr(kind, "retired") for kind in set(map(type, parts)))
    if may_have and any(len(retired_in(part)) for part in parts):
        raise ValueError(
            f"{name} has retired rows, which this call would offer again; "
            "pass plain arrays, with `available` or `exclude`"
        )
