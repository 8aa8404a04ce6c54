"""A catalogue of arms."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import _core, _input
from .._io import npz
from .._io.upgrade import FORMAT
from .._types import Ints, Label
from .native import Native, added_attributes, set_attributes
from .rows import check_subscript, gathered, named_rows

Rows = NDArray[np.floating[Any]]


class ArmSet(Native, _input.Labelled):
    """A catalogue of arms, on which a policy finds the best without scoring most of them.

    A policy gives the same answers on it as on the plain array, ties included. Features that change
    with each request should stay plain arrays.

    A set is immutable, and any number of policies and threads may share it. `extended` and
    `without` return sets that share its storage, and a policy's search state carries over to them.
    It has `len`, can be pickled, and `numpy.asarray` gives its rows.

    Args:
        features: (K, d). They are checked and copied once, and float32 stays float32.
        ids: K distinct strings or integers. The set then has no row numbers, so every call takes
            and returns IDs. `len`, masks and scores cover the items that are left, in the order of
            `ids`.
    """

    __slots__ = ("_columns", "_compiled", "_has_ids", "_ids", "_row_index", "_rows")
    _compiled: _core.ArmSet
    _has_ids: bool
    _rows: Rows | None  # the cached result of `_whole`
    _ids: NDArray[Any] | None  # the cached IDs

    def __init__(self, features: ArrayLike, ids: Iterable[Label] | None = None) -> None:
        if isinstance(features, ArmSet) and ids is None:
            self._become(features)
            return
        given = _input.read_features(features, "features", "(K, d)")
        own_ids, retired = _read_ids(ids, features), retired_in(features)
        if own_ids is not None and len(retired):
            raise ValueError("features has retired rows, which a set with ids would bring back")
        core = _core.ArmSet(given.values, own_ids).without(retired)
        index = _input.index_of(features) if own_ids is None else None
        self._become(self._wrap(core, given.columns, index, own_ids is not None))

    @staticmethod
    def _wrap(
        core: _core.ArmSet, columns: _input.Names = (), index: Any = None, has_ids: bool = False
    ) -> ArmSet:
        """Return a plain ArmSet around a compiled one."""
        arms = ArmSet.__new__(ArmSet)
        arms._linucb = None if columns else core  # None sends calls to Python, to check the names
        arms._compiled = core
        arms._columns = columns
        arms._has_ids = has_ids
        arms._row_index = index
        arms._rows = arms._ids = None
        return arms

    def _become(self, other: ArmSet) -> None:
        """Take over the state of another set."""
        for name in ("_linucb", *ArmSet.__slots__):
            object.__setattr__(self, name, getattr(other, name))  # a subclass may be frozen

    def _unnamed(self) -> ArmSet:
        """Return the set without its column names, as the core takes it."""
        return self._wrap(self._compiled, has_ids=self._has_ids) if self._columns else self

    @property
    def shape(self) -> tuple[int, ...]:
        """(K, d). Retired rows count, but items whose IDs were removed do not."""
        return self._compiled.shape()

    @property
    def retired(self) -> Ints:
        """The row numbers that `without` has retired, sorted. A set with IDs has none."""
        return self._compiled.retired()

    @property
    def ids(self) -> NDArray[Any] | None:
        """The IDs as a read-only array, in the order of the items; or None."""
        if not self._has_ids:
            return None
        if (ids := self._ids) is None:
            ids = self._compiled.ids()
            ids.flags.writeable = False
            object.__setattr__(self, "_ids", ids)
        return ids.view()

    def extended(self, features: ArrayLike, ids: Iterable[Label] | None = None) -> ArmSet:
        """Return a set that also has these rows.

        The amortised cost is O(m·d·log K), and O(K) more if a pandas index must be copied.

        Args:
            features: (m, d). Without IDs, they are numbered from `len(self)`. A float32 set that
                would have to round them is first copied as float64.
            ids: Their IDs, if and only if the set has IDs. One that it has already gets the new
                features, and moves to the end of `ids`.
        """
        is_unlabelled = ids is None and self._row_index is None
        if is_unlabelled and (core := self._compiled.try_extended(features)):
            return self._wrap(core, self._columns)
        if len(retired_in(features)):
            raise ValueError("features has retired rows, which adding it would bring back")
        given = _input.read_features(_input.dense(features), "features", "(m, d)", self.shape[1])
        columns = _input.checked_columns(given.columns, self._columns, "features", "the set has")
        rows, index = given.values, None if self._has_ids else _input.index_of(features)
        core = self._wide_enough_for(rows).extended(rows, _read_ids(ids, features))
        index = _input.joined_index(self._row_index, len(self), index, len(rows))
        return self._wrap(core, columns, index, self._has_ids)

    def _wide_enough_for(self, rows: Rows) -> _core.ArmSet:
        """Return the compiled set, or a float64 copy of it if it would round these rows."""
        if rows.dtype == np.float32 or not self._compiled.is_float32():
            return self._compiled
        with np.errstate(over="ignore"):
            if np.array_equal(rows.astype(np.float32), rows):
                return self._compiled
        wide = _core.ArmSet(ArmSet.__array__(self, np.float64), self._id_list())
        return wide.without(self._compiled.retired())

    def without(self, rows: Iterable[Label]) -> ArmSet:
        """Return a set that never offers these arms.

        A set with IDs drops the items, so learn a late reward from the set that the item was shown
        from. A set without IDs retires the rows: they keep their numbers, their scores and their
        memory, and retiring one twice is harmless.

        Args:
            rows: IDs, or in a set without them row numbers.

        Raises:
            KeyError: An ID is unknown.
            ValueError: A row number is out of range.
        """
        if (core := self._compiled.without(rows)) is None:  # `rows` is not native
            if self._has_ids:
                core = self._compiled.without(_input.labels(rows, "ids"))
            else:
                core = self._compiled.without(_input.row_numbers(rows, "rows", self._row_index))
        return self._wrap(core, self._columns, self._row_index, self._has_ids)

    def _id_list(self) -> list[Label] | None:
        return self._compiled.ids().tolist() if self._has_ids else None

    def __len__(self) -> int:
        return len(self._rows) if self._rows is not None else self.shape[0]

    def __contains__(self, item: Label) -> bool:
        """Return whether the set has this ID. For a set without IDs it is a `TypeError`."""
        if not self._has_ids:
            raise TypeError("only a set with ids can tell whether it has an item")
        try:
            self._compiled.positions([_input.label(item, "the ID")])
        except KeyError:
            return False
        return True

    def __getitem__(self, index: Any) -> Rows:
        """Return the features of one arm, (d,), or of an array of arms, (n, d).

        A set without IDs is indexed as an array is. One with IDs takes IDs, which may repeat, a
        boolean mask, or `[:]`.
        """
        if self._has_ids:
            index = self._by_position(index)
        return self._at(index)

    def _at(self, index: Any) -> Rows:
        """Return the rows that a subscript picks by their positions."""
        whole = self._rows if self._rows is not None else self._whole()
        rows = whole[index] if whole is not None else gathered(self._compiled, index)
        if not self._columns:
            return rows
        if type(index) is tuple:  # it may pick columns, so the result has no names
            check_subscript(index[0] if index else ..., self._row_index)
            return rows
        check_subscript(index, self._row_index)
        return named_rows(rows, self._columns)

    def _by_position(self, index: Any) -> Any:
        """Return a subscript with positions in place of IDs. A mask or `:` has no IDs."""
        if type(index) is tuple and index:
            return self._by_position(index[0]), *index[1:]
        if isinstance(index, slice) and index != slice(None):
            raise TypeError("a set with ids has no row numbers to slice; slice its ids instead")
        if index is ... or isinstance(index, slice | tuple):
            return index
        if _input.is_scalar(index):
            return int(self._compiled.positions([_input.label(index, "the subscript")])[0])
        ids = _input.label_array(index, "the subscript")
        if ids.size and isinstance(ids.flat[0], bool | np.bool_):
            mask = _input.read_mask(index, is_batch=False)
            return _input.align(mask, arms=self._id_list, source="the set's ids")[0]
        positions = self._compiled.positions(_input.labels(ids.ravel(), "the subscript"))
        return positions.reshape(ids.shape)

    def __iter__(self) -> Iterator[Rows]:
        return (ArmSet._at(self, i) for i in range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        rows = self._whole()
        if rows is None:
            if copy is False:
                raise ValueError("an extended ArmSet needs a copy to be one array")
            return np.asarray(gathered(self._compiled, slice(None)), dtype)  # a copy already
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

    def save(self, path: str | os.PathLike[str] | IO[bytes]) -> None:
        """Write the set for `linucb.load`. `path` is as in `LinUCB.save`.

        Raises:
            TypeError: The file would lose a subclass's attributes, or a pandas index of other than
                strings and integers. Pickle keeps both.
        """
        if lost := added_attributes(self, ArmSet):
            raise TypeError(f"a saved set would lose its {', '.join(lost)}; use pickle")
        index = None if self._row_index is None else _input.index_labels(self._row_index)
        saved = {
            "linucb_format": FORMAT,
            "class": "ArmSet",
            "features": ArmSet.__array__(self),
            "ids": self._id_list(),
            "retired": self._compiled.retired(),
            "columns": list(self._columns),
            "index": index,
        }
        npz.write(path, saved)

    @classmethod
    def _unpickle(
        cls,
        rows: ArrayLike,
        columns: _input.Names,
        retired: Any = (),
        index: Any = None,
        ids: list[Label] | None = None,
    ) -> ArmSet:
        """Return a set without calling __init__, which a subclass may give other parameters."""
        core = _core.ArmSet(_input.reals(rows, "features"), ids)
        core = core.without(_input.integers(retired, "retired"))
        arms = cls.__new__(cls)
        arms._become(cls._wrap(core, columns, index, ids is not None))
        return arms

    def __reduce__(self) -> tuple[Any, ...]:
        rows, retired = ArmSet.__array__(self), self._compiled.retired()
        parts = rows, self._columns, retired, self._row_index, self._id_list()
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
        arms += " with IDs" * self._has_ids
        dtype = "float32" if self._compiled.is_float32() else "float64"
        return f"<ArmSet of {arms}, dim={dim}, {dtype}>"


def _read_ids(ids: Any, features: Any) -> list[Label] | None:
    """Return `ids` as a list. If it is None, return the IDs that `features` has, or None."""
    if ids is None:
        return None if (own := ids_in(features)) is None else own.tolist()
    given = _input.read_labels(ids, "ids")
    _input.require_agreement([("features", _input.index_of(features)), ("ids", given.row_labels)])
    return _input.to_list(given.values)


def ids_in(features: Any) -> NDArray[Any] | None:
    """Return the IDs of an ArmSet or a Crossed, `reference.Crossed` included; else None."""
    return features.ids if hasattr(type(features), "ids") else None


def retired_in(features: Any) -> Ints:
    """Return the retired rows of an ArmSet or a Crossed, `reference.Crossed` included."""
    return features.retired if hasattr(type(features), "retired") else np.empty(0, np.int64)


def require_plain_rows(features: Any, name: str) -> None:
    """Raise if reading these arms, or a list of such, as an array would drop IDs or retirements."""
    parts = features if isinstance(features, _input.SEQUENCES) else [features]
    if not any(hasattr(kind, "retired") for kind in set(map(type, parts))):
        return
    if any(ids_in(part) is not None for part in parts):
        raise ValueError(
            f"{name} has IDs, which this call would drop; pass plain arrays, or one set with among"
        )
    if any(len(retired_in(part)) for part in parts):
        raise ValueError(
            f"{name} has retired rows, which this call would offer again; "
            "pass plain arrays, with `available` or `exclude`"
        )
