"""A catalogue of arms."""

import copy
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from linucb import _core
from linucb._input import convert as _inputs
from linucb._input import indexes as _indexes
from linucb._policies import subclasses as _subclasses
from linucb._policies.facade import Facade, Overridable, link, link_of
from linucb._types import Ints

Rows = NDArray[np.floating[Any]]


class ArmSet(Facade):
    """A catalogue of arms, (K, d), checked and copied once.

    `select` and `top_k` give the plain array's answers on it without scoring most arms. It is
    immutable, and any number of policies and threads may share it. float32 stays float32.
    `extended` and `without` return sets that share its storage, and a policy's search state.
    """

    __slots__ = ("_row_index", "_rows", "_unnamed")
    _row_index: Any  # a DataFrame's, for _indexes.py; pickles leave it out
    _rows: Rows | None  # see `_whole`
    _unnamed: "ArmSet | None"  # for the core, once the column names are checked

    def __init__(self, features: ArrayLike) -> None:
        if hasattr(self, "_linucb"):  # it is immutable
            return
        if isinstance(features, ArmSet):
            _, core, names = link_of(features)
        else:
            names = _inputs.column_names(features, "features")
            core = _core.ArmSet(_inputs.features(features, "features", [2], "(K, d)"))
            if len(retired := retired_in(features)):
                core = core.without(retired)
        _attach(self, core, names, _indexes.index_of(features))

    @property
    def shape(self) -> tuple[int, ...]:
        """(K, d). Retired rows count."""
        shape: tuple[int, int] = link_of(self).compiled.shape()
        return shape

    retired = Overridable(
        lambda arms: link_of(arms).compiled.retired(), "The rows that are never chosen, sorted."
    )

    def extended(self, features: ArrayLike) -> "ArmSet":
        """Return an ArmSet with these rows too, (m, d), which are numbered from `len(self)`.

        They take this set's precision. The amortised cost follows m, and not the size of the set.
        """
        _, core, names = link_of(self)
        if not _core.is_native_array(features) or cast(Rows, features).ndim != 2:
            names = _inputs.checked_columns(
                _names_to_add(features), names, "features", "the set has"
            )
            features = _inputs.features(features, "features", [2], "(m, d)", self.shape[1])
        return arm_set_for(core.extended(features), names)

    def without(self, rows: Iterable[int]) -> "ArmSet":
        """Return an ArmSet with these rows retired: they keep their numbers, but go unchosen."""
        _, core, names = link_of(self)
        numbers = rows if _core.are_native_integers(rows) else _inputs.integers(rows, "rows")
        return arm_set_for(core.without(numbers), names, self._row_index)

    def __len__(self) -> int:
        return len(self._rows) if self._rows is not None else self.shape[0]

    def __getitem__(self, index: Any) -> Rows:
        """Return one arm, (d,), or those of an index array, (n, d)."""
        rows = self._rows if self._rows is not None else _whole(self)
        return rows[index] if rows is not None else _gathered(self, index)

    def __iter__(self) -> Iterator[Rows]:
        rows = _whole(self)
        return (
            iter(rows.view())
            if rows is not None
            else map(partial(_gathered, self), range(len(self)))
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        rows = _whole(self)
        if rows is None:
            if copy is False:
                raise ValueError("an extended ArmSet needs a copy to be one array")
            return np.asarray(_gathered(self, slice(None)), dtype)  # which is a copy already
        if copy is False and dtype is not None and np.dtype(dtype) != rows.dtype:
            raise ValueError(f"an ArmSet of {rows.dtype} needs a copy to be {np.dtype(dtype)}")
        return np.array(rows, dtype) if copy else np.asarray(rows.view(), dtype)

    @classmethod
    def _unpickle(cls, rows: ArrayLike, columns: _inputs.Names, retired: Any = ()) -> "ArmSet":
        """Return a set without calling __init__, which a subclass may give other parameters."""
        arms, core = cls.__new__(cls), _core.ArmSet(_inputs.reals(rows, "features"))
        _attach(arms, core.without(_inputs.integers(retired, "retired")), columns)
        return arms

    def __reduce__(self) -> tuple[Any, ...]:
        _, core, names = link_of(self)
        rows, retired = ArmSet.__array__(self), core.retired()
        parts = (rows, names, retired) if len(retired) else (rows, names)
        return self._unpickle, parts, _subclasses.attributes(self, ArmSet)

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
        (count, dim), retired = self.shape, len(link_of(self).compiled.retired())
        arms = f"{count:,} arms" + (f" ({retired:,} retired)" if retired else "")
        return f"<ArmSet of {arms}, dim={dim}, {ArmSet.__getitem__(self, slice(0)).dtype}>"


def _attach(arms: ArmSet, core: Any, names: _inputs.Names, index: Any = None) -> None:
    link(arms, core, names)
    object.__setattr__(arms, "_row_index", index)
    object.__setattr__(arms, "_rows", None)
    object.__setattr__(arms, "_unnamed", arm_set_for(core) if names else None)


def arm_set_for(core: Any, names: _inputs.Names = (), index: Any = None) -> ArmSet:
    """Return a set for a compiled one."""
    arms = ArmSet.__new__(ArmSet)
    _attach(arms, core, names, index)
    return arms


def for_core(arms: ArmSet) -> ArmSet:
    """Return the set without its column names, once they have been checked."""
    return arms if arms._unnamed is None else arms._unnamed


def retired_in(features: Any) -> Ints:
    """Return the retired rows of an ArmSet or a Crossed. Other features have none."""
    if isinstance(features, ArmSet):
        return cast(Ints, link_of(features).compiled.retired())
    return features.retired if hasattr(type(features), "retired") else np.empty(0, np.int64)


def refuse_retired(features: Any, name: str) -> None:
    """Raise if reading these arms, or a list of such, as an array would offer a retired row."""
    parts = features if isinstance(features, _inputs.SEQUENCES) else [features]
    may_have = any(hasattr(kind, "retired") for kind in set(map(type, parts)))
    if may_have and any(len(retired_in(part)) for part in parts):
        raise ValueError(
            f"{name} has retired rows, which this call would offer again; "
            "pass plain arrays, with `available` or `exclude`"
        )


def _names_to_add(features: Any) -> _inputs.Names:
    if len(retired_in(features)):
        raise ValueError("features has retired rows, which adding it would bring back")
    if isinstance(features, ArmSet):
        return tuple(link_of(features).columns)
    return _inputs.column_names(features, "features")


def _whole(arms: ArmSet) -> Rows | None:
    """Return the rows, unless they lie in several places. Only views of them may be handed out."""
    core = link_of(arms).compiled
    if arms._rows is None and (base := core.view()) is not None:
        base.flags.writeable = False
        # A view, so that it is not the `base` of the views that are handed out.
        object.__setattr__(arms, "_rows", base.view())
    return arms._rows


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


def _gathered(arms: ArmSet, index: Any) -> Rows:
    """Return what an array of the rows would. The usual indexes copy only the rows they name."""
    core = link_of(arms).compiled
    count, dim = core.shape()
    first, columns = index, slice(None)
    if type(index) is tuple and len(index) == 2 and type(index[1]) in (int, slice):
        first, columns = index
    numbers = _row_numbers(first, count)
    if numbers is None:
        return cast(Rows, _gathered(arms, slice(None))[index])
    gathered = core.gather(numbers.ravel()).reshape(*numbers.shape, dim)
    rows: Rows = gathered[..., columns] if numbers.ndim else gathered[columns]
    return rows
