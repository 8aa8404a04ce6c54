"""From input as users hold it to what the core takes: NumPy arrays, numbers and labels.

With _libraries.py and _indexes.py, it holds all knowledge of other libraries, labels and column
names. `name` is the argument that an error blames.
"""

import collections
import decimal
import itertools
import numbers
import operator
import sys
import types
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linucb import _core
from linucb._input import libraries as _libraries
from linucb._input.errors import place
from linucb._types import Ints, Label

Array = NDArray[Any]
Names = tuple[str, ...]
SEQUENCES = (list, tuple, collections.deque)
_NUMBERS = {float, int, bool}
_PLAIN = {*_NUMBERS, np.float64, np.ndarray}
_ENTRY_BYTES = 40  # an integer object, and its place in a list


def wrong_type(name: str, expected: str, got: object) -> TypeError:
    """Return the error for an argument that is not what it must be."""
    return TypeError(f"{name} must be {expected}, got {got}")


def wrong_shape(name: str, expected: str, got: Any) -> ValueError:
    """Return the error for an array of another shape."""
    return ValueError(f"{name} must have shape {expected}, got {got.shape}")


def length_hint(values: Any, default: int = 0) -> int:
    """Return the length of a collection that can tell it. A range may exceed what `len` returns."""
    try:
        return operator.length_hint(values, default)
    except OverflowError:
        return sys.maxsize


def require_room(values: Any, name: str, bytes_each: float = _ENTRY_BYTES) -> None:
    """Refuse a lazy collection, such as a range, that would fill the memory if it were listed."""
    _core.require_memory(name, bytes_each * length_hint(values))


def _is_python_sequence(cls: type) -> bool:
    has_length = isinstance(getattr(cls, "__len__", None), types.FunctionType)
    return has_length and hasattr(cls, "__getitem__") and not hasattr(cls, "__array__")


def _prepared(value: Any, name: str, depth: int = 3) -> Any:
    """Return a value in a form that `np.asarray` reads rightly, down to the entries of lists."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, SEQUENCES):
        kinds = set(map(type, value))
        if kinds == {list}:  # one pass over all the rows is quicker than a call for each
            kinds = set(map(type, itertools.chain.from_iterable(value)))
        if depth == 0 or kinds <= _PLAIN:
            return value
        return [_prepared(item, name, depth - 1) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        if "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray):
            got = "a masked array; use its filled() or compressed()"
            raise wrong_type(name, "an array without a mask", got)
        return value
    if _libraries.library(value):
        return _libraries.for_numpy(value, name)
    if hasattr(type(value), "todense"):
        got = f"the sparse {type(value).__name__}; use its toarray()"
        raise wrong_type(name, "a dense array", got)
    if isinstance(value, Mapping):  # NumPy would read its keys
        raise wrong_type(name, "an array", type(value).__name__)
    if isinstance(value, range):
        require_room(value, name)
    if _is_python_sequence(type(value)):  # NumPy would drop an exception from its __len__
        require_room(value, name)
        return _prepared(list(value), name, depth)
    return value


def as_array(value: Any, name: str) -> Array:
    """Return an array of any dtype."""
    if type(value) is np.ndarray:
        return value
    value = _prepared(value, name)
    try:
        return np.asarray(value)
    except ValueError as error:
        if not isinstance(value, SEQUENCES):
            raise
        raise ValueError(f"{name} must be rectangular, with rows of one length: {error}") from error


def _require_objects(array: Array, name: str, expected: str, allowed: Any) -> None:
    """Raise for the first entry of an object array that is not of the `allowed` types."""
    for kind in dict.fromkeys(map(type, array.flat)):
        if issubclass(kind, allowed) and kind is not np.timedelta64:  # which counts as an integer
            continue
        if not array.ndim:
            raise wrong_type(name, expected, kind.__name__)
        first = list(map(type, array.flat)).index(kind)
        position = [int(i) for i in np.unravel_index(first, array.shape)]
        if _libraries.is_missing(array.flat[first]):
            raise _libraries.missing(name, f"{array.flat[first]} (a {kind.__name__})", position)
        cure = "; join the rows with numpy.stack" if kind in (list, np.ndarray) else ""
        raise wrong_type(name, expected, f"{kind.__name__} in {place(position)}{cure}")


def _refuse_missing(values: list[Any], name: str) -> None:
    """Raise for the first null among labels or row numbers."""
    for row, value in enumerate(_libraries.scalars(values)):
        if _libraries.is_missing(value):
            raise _libraries.missing(name, value, [row])


def reals(value: Any, name: str) -> Array:
    """Return real numbers as float64 or float32, in place if the core can read them there."""
    array = as_array(value, name)
    if _core.is_native_array(array):
        return array
    if array.dtype == object:  # NumPy would also read "1.5" and None
        _require_objects(array, name, "real numbers", numbers.Real | np.bool_ | decimal.Decimal)
    elif array.dtype.kind not in "biuf":
        got = "strings" if array.dtype.kind in "STU" else array.dtype
        raise wrong_type(name, "real numbers", got)
    single = array.dtype.kind == "f" and array.itemsize <= 4
    try:
        return array.astype(np.float32 if single else np.float64, order="C")
    except OverflowError:
        raise ValueError(f"{name} holds a number too large for float64") from None


def dense(value: Any) -> Any:
    """Return a SciPy sparse matrix as an array, and anything else as it is."""
    return value.toarray() if hasattr(type(value), "toarray") else value


def dense_doubles(value: Any, name: str) -> NDArray[np.float64]:
    """Return real numbers as float64, also from a SciPy sparse matrix."""
    if type(value) is np.ndarray and value.dtype == np.float64:
        return value
    return reals(dense(value), name).astype(np.float64, copy=False)


def shaped(value: Any, name: str, ndims: Collection[int], shapes: str, dim: int = 0) -> Array:
    """Return real numbers with one of these numbers of dimensions, which `shapes` describes."""
    array = reals(value, name)
    if dim and array.shape == (0,):
        array = array.reshape(0, dim)
    if array.ndim not in ndims:
        raise wrong_shape(name, shapes, array)
    return array


def features(value: Any, name: str, ndims: Collection[int], shapes: str, dim: int = 0) -> Any:
    """As `shaped`, but a SciPy sparse matrix stays sparse, in the core's compressed rows."""
    if not _libraries.is_sparse(value):
        return shaped(value, name, ndims, shapes, dim)
    if value.ndim not in ndims:
        raise wrong_shape(name, shapes, value)
    if value.ndim == 1:
        return reals(value.toarray(), name)
    rows = (value if value.ndim == 2 else value.reshape(-1, value.shape[-1])).tocsr()
    if rows.dtype != np.float64 and not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()  # in their own type, as toarray() does
    wide = np.result_type(rows.indices, rows.indptr, np.int32)
    positions = (np.require(array, wide, ["C", "A"]) for array in (rows.indices, rows.indptr))
    return _core.SparseRows(value.shape, np.ascontiguousarray(reals(rows.data, name)), *positions)


def number(value: Any, name: str) -> float:
    """Return one real number."""
    if isinstance(value, float) or (type(value) is int and abs(value) < 2**63):
        return float(value)
    return float(shaped(value, name, [0], "(), that of a number"))


def _index(value: Any, name: str) -> int:
    if not isinstance(value, np.integer):  # NumPy 1 and torch would read a boolean as 0 or 1
        value = _libraries.lone_value(value)
        kind = str(getattr(value, "dtype", "bool" if isinstance(value, bool) else "int"))
        if "int" not in kind or not hasattr(value, "__index__") or getattr(value, "ndim", 0) != 0:
            raise wrong_type(name, "an integer", type(value).__name__)
    return operator.index(value)


def integer(value: Any, name: str) -> int:
    """Return one integer, which no boolean or float is."""
    whole = value if type(value) is int else _index(value, name)
    if not -(2**63) <= whole < 2**63:
        raise ValueError(f"{name} must fit in 64 bits")
    return whole


def draws(value: Any) -> int | None:
    """Return the number of draws for Thompson sampling's chances. None is the default."""
    return None if value is None else integer(value, "draws")


def seed(value: Any, name: str = "seed") -> int:
    """Return the seed of a random stream."""
    whole = _index(value, name)
    if not 0 <= whole < 2**64:
        raise ValueError(f"{name} must be between 0 and 2**64 - 1, got {whole}")
    return whole


def flag(value: Any, name: str) -> bool:
    """Return a boolean, for which None is False."""
    if not (value is None or isinstance(value, bool | np.bool_)):
        raise wrong_type(name, "a bool", type(value).__name__)
    return bool(value)


def outcomes(rows: Any, reward: Any, weight: Any) -> tuple[Array, Array | None]:
    """Return the rewards and weights of a batch. One weight may serve all.

    A row of a sparse matrix keeps both of its axes, so a number may be the reward of one.
    """
    n = len(rows)
    ndims = [0, 1] if n == 1 and type(rows) is _core.SparseRows else [1]
    rewards = shaped(reward, "reward", ndims, "(n,) for n rows").reshape(-1)
    if weight is None:
        return rewards, None
    weights = shaped(weight, "weight", [0, 1], "() or (n,)")
    return rewards, weights if weights.ndim else np.full(n, weights)


def outcome(reward: Any, weight: Any) -> tuple[float, float | None]:
    """Return the reward and weight of one row."""
    return number(reward, "reward"), None if weight is None else number(weight, "weight")


def booleans(value: Any, most_ndim: int) -> NDArray[np.bool_]:
    """Return `available`, which must hold booleans."""
    array = as_array(value, "available")
    if array.dtype == object:
        _require_objects(array, "available", "booleans, one for each arm", bool | np.bool_)
    elif array.dtype != bool and array.size:
        raise wrong_type("available", "booleans, one for each arm", array.dtype)
    if not 1 <= array.ndim <= most_ndim:
        raise wrong_shape("available", "(K,)" if most_ndim == 1 else "(K,) or (n, K)", array)
    return array.astype(bool, copy=False)


def mask(value: Any, most_ndim: int) -> NDArray[np.bool_] | None:
    """Return `available`, if it is given, as the core takes it."""
    return None if value is None else np.ascontiguousarray(booleans(value, most_ndim))


def output(out: Any, arms: Any) -> NDArray[np.float64]:
    """Return `out` as a plain array, checked as the place for one score of each arm."""
    if not isinstance(out, np.ndarray) or as_array(out, "out").dtype != np.float64:
        raise wrong_type("out", "a float64 array", getattr(out, "dtype", type(out).__name__))
    if out.shape != (len(arms),):
        raise wrong_shape("out", f"({len(arms)},)", out)
    if not (out.flags.writeable and out.flags.aligned and out.flags.c_contiguous):
        raise ValueError("out must be writeable, aligned and contiguous")
    if isinstance(arms, np.ndarray) and np.may_share_memory(out, arms):  # an ArmSet is read-only
        raise ValueError("out must not overlap arms")
    return np.asarray(out)


def is_label(value: Any) -> bool:
    """Whether this is one label, and not a collection of them."""
    single = isinstance(value, int | str) or getattr(value, "ndim", None) == 0
    return single or not (hasattr(value, "__iter__") or hasattr(value, "__getitem__"))


def items(values: Any, name: str, what: str) -> list[Any]:
    """Return the entries of a flat collection, as plain Python objects where it can give them."""
    if type(values) in (list, tuple, set):
        return list(values)
    if len(getattr(values, "shape", [0])) != 1 and not isinstance(values, np.generic):
        raise wrong_shape(name, "(n,)", values)  # a table would give its column names
    if is_label(values) or isinstance(values, bytes):
        raise wrong_type(name, f"a collection of {what}", type(values).__name__)
    require_room(values, name)
    return list(_libraries.to_list(values))


def integers(values: Any, name: str) -> Any:
    """Return a collection of integers."""
    if type(values) is np.ndarray and values.dtype.kind == "i" and values.ndim == 1:
        return values.astype(np.int64)
    given = items(values, name, "integers")
    if set(map(type, given)) <= {int} and _core.are_native_labels(given):
        return given
    _refuse_missing(given, name)
    return [integer(value, f"each entry of {name}") for value in given]


def ordered_integers(values: Any, name: str) -> Any:
    """As `integers`, for a collection that has one for each row."""
    if isinstance(values, set | frozenset | dict):
        raise wrong_type(name, "numbers in order", type(values).__name__)
    return integers(values, name)


def label(value: Any, name: str) -> Label:
    """Return the label of an arm."""
    if type(value) not in (str, int):
        value = _libraries.lone_value(value)
    if isinstance(value, str):
        value.encode()  # the core holds UTF-8
        return value
    if isinstance(value, bool) or not (hasattr(value, "__index__") and is_label(value)):
        raise wrong_type(f"{name}: a label", "a string or an integer", type(value).__name__)
    return integer(value, name)


def labels(values: Any, name: str, *, ordered: bool = True) -> Any:
    """Return a collection of labels."""
    if type(values) is np.ndarray and values.dtype.kind == "i":
        return integers(values, name)
    if ordered and isinstance(values, set | frozenset | dict):
        raise wrong_type(name, "a label for each row, in order", type(values).__name__)
    given = items(values, name, "labels")
    if _core.are_native_labels(given):
        return given
    _refuse_missing(given, name)
    return [label(value, name) for value in given]


def count_or_labels(arms: Any, name: str) -> int | list[Label]:
    """Return the arms of a new policy."""
    if isinstance(arms, set | frozenset):
        raise wrong_type(name, "a count or a sequence of labels", "a set, which has no order")
    if is_label(arms) and not isinstance(arms, str):
        return integer(arms, name)
    require_room(arms, name, _core.label_bytes)
    given = items(arms, name, "labels")
    _refuse_missing(given, name)
    return [label(value, name) for value in given]


def labelled(places: Ints, labels: list[Label], width: int | None, chances: Any = None) -> Any:
    """Return the labels at these places, as strings of this width, or without one as objects.

    They are paired with the chances of a call that has them.
    """
    array = np.array(labels, object if width is None else f"U{width or 1}").take(places)
    return array if chances is None else (array, chances)


def column_names(value: Any, name: str) -> Names:
    """Return the columns of a table, or the index of a Series or of each in a list; else ()."""
    if value is None or type(value) is np.ndarray:
        return ()
    if isinstance(value, SEQUENCES):
        if not value or type(value[0]) in _NUMBERS:
            return ()
        distinct = {column_names(row, name) for row in value if not is_label(row)} - {()}
        if len(distinct) > 1:
            raise ValueError(f"{name} must have the same columns in every row")
        return distinct.pop() if distinct else ()
    if _libraries.is_series(value):
        return tuple(map(str, value.index))
    # An Arrow table's `columns` are its data.
    is_arrow = hasattr(type(value), "column_names")
    names = value.column_names if is_arrow else getattr(value, "columns", ())
    return tuple(map(str, names)) if isinstance(names, Collection) else ()


def are_unnamed(names: Names) -> bool:
    """Whether these are none, or 0, 1, 2, ...: what pandas calls columns that have no names."""
    return all(name == str(j) for j, name in enumerate(names))


def is_reordering(names: Sequence[Any], others: Sequence[Any]) -> bool:
    """Whether these are the same names in another order."""
    return list(names) != list(others) and sorted(names) == sorted(others)


def checked_columns(
    given: Names, known: Iterable[Any] | None, name: str, source: str = "the policy learned from"
) -> Names:
    """Return the names to remember after learning from `given`, and raise if they do not fit.

    Input without names is taken to be in the right order.
    """
    if given == known:
        return given
    learned = tuple(map(str, known or ()))  # an adapter's pickle may hold any hashable values
    if not given or not learned or given == learned:
        return learned or given
    reordered = is_reordering(given, learned)
    if not reordered and (are_unnamed(given) or are_unnamed(learned)):
        return given if are_unnamed(learned) else learned
    cure = "put them in that order" if reordered else "rename them, or pass a plain array"
    raise ValueError(
        f"{name} must have the columns that {source}, {list(learned)}, got {list(given)}; {cure}"
    )
