"""From input as users hold it to what the core takes: NumPy arrays, numbers and labels.

All knowledge of pandas, Arrow, torch, labels and column names is here. None of those libraries is
imported. `name` is the argument that an error blames.
"""

import decimal
import numbers
import operator
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linucb import _core
from linucb._types import Ints, Label

Array = NDArray[Any]
Names = tuple[str, ...]
_NUMBERS, _SEQUENCES = {float, int, bool}, (list, tuple)


def wrong_type(name: str, expected: str, got: object) -> TypeError:
    """Return the error for an argument that is not what it must be."""
    return TypeError(f"{name} must be {expected}, got {got}")


def wrong_shape(name: str, expected: str, got: Any) -> ValueError:
    """Return the error for an array of another shape."""
    return ValueError(f"{name} must have shape {expected}, got {got.shape}")


def _holds_masked(value: Any, depth: int = 3) -> bool:
    """NumPy would drop the mask, even of a row in a list."""
    if depth == 0 or not isinstance(value, _SEQUENCES):
        return isinstance(value, np.ma.MaskedArray)
    plain = set(map(type, value)) <= _NUMBERS
    return not plain and any(_holds_masked(item, depth - 1) for item in value)


def _array(value: Any, name: str) -> Array:
    if type(value) is np.ndarray:
        return value
    if "numpy.ma" in sys.modules and _holds_masked(value):
        got = "a masked array; use its filled() or compressed()"
        raise wrong_type(name, "an array without a mask", got)
    if hasattr(type(value), "todense"):
        got = f"the sparse {type(value).__name__}; use its toarray()"
        raise wrong_type(name, "a dense array", got)
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must be rectangular, with rows of one length: {error}") from None


def reals(value: Any, name: str) -> Array:
    """Return real numbers as float64 or float32, in place if the core can read them there."""
    array = _array(value, name)
    if _core.is_native_array(array):
        return array
    if array.dtype == object:  # NumPy would also read "1.5" and None
        for kind in dict.fromkeys(map(type, array.flat)):
            if not issubclass(kind, numbers.Real | np.bool_ | decimal.Decimal):
                raise wrong_type(name, "real numbers", kind.__name__)
    elif array.dtype.kind not in "biuf":
        got = "strings" if array.dtype.kind in "STU" else array.dtype
        raise wrong_type(name, "real numbers", got)
    single = array.dtype.kind == "f" and array.itemsize <= 4
    try:
        return array.astype(np.float32 if single else np.float64, order="C")
    except OverflowError:
        raise ValueError(f"{name} holds a number too large for float64") from None


def dense_doubles(value: Any, name: str) -> NDArray[np.float64]:
    """Return real numbers as float64, also from a SciPy sparse matrix."""
    if type(value) is np.ndarray and value.dtype == np.float64:
        return value
    dense = value.toarray() if hasattr(type(value), "toarray") else value
    return reals(dense, name).astype(np.float64, copy=False)


def shaped(value: Any, name: str, ndims: Collection[int], shapes: str, dim: int = 0) -> Array:
    """Return real numbers with one of these numbers of dimensions, which `shapes` describes."""
    array = reals(value, name)
    if dim and array.shape == (0,):
        array = array.reshape(0, dim)
    if array.ndim not in ndims:
        raise wrong_shape(name, shapes, array)
    return array


def number(value: Any, name: str) -> float:
    """Return one real number."""
    if isinstance(value, float) or (type(value) is int and abs(value) < 2**63):
        return float(value)
    return float(shaped(value, name, [0], "(), that of a number"))


def _index(value: Any, name: str) -> int:
    if not isinstance(value, np.integer):  # NumPy 1 and torch would read a boolean as 0 or 1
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


def outcomes(n: int, reward: Any, weight: Any) -> tuple[Array, Array | None]:
    """Return the rewards and weights of a batch of n rows. One weight may serve all."""
    rewards = shaped(reward, "reward", [1], "(n,) for n rows")
    if weight is None:
        return rewards, None
    weights = shaped(weight, "weight", [0, 1], "() or (n,)")
    return rewards, weights if weights.ndim else np.full(n, weights)


def outcome(reward: Any, weight: Any) -> tuple[float, float | None]:
    """Return the reward and weight of one row."""
    return number(reward, "reward"), None if weight is None else number(weight, "weight")


def mask(value: Any, most_ndim: int) -> NDArray[np.bool_] | None:
    """Return `available`, which must hold booleans."""
    if value is None:
        return None
    array = _array(value, "available")
    if array.dtype != bool and array.size:
        got = type(value).__name__ if array.dtype == object and not array.ndim else array.dtype
        raise wrong_type("available", "booleans, one for each arm", got)
    if not 1 <= array.ndim <= most_ndim:
        raise wrong_shape("available", "(K,)" if most_ndim == 1 else "(K,) or (n, K)", array)
    return np.ascontiguousarray(array, bool)


def output(out: Any, arms: Any) -> NDArray[np.float64]:
    """Return `out` as a plain array, checked as the place for one score of each arm."""
    if not isinstance(out, np.ndarray) or _array(out, "out").dtype != np.float64:
        raise wrong_type("out", "a float64 array", getattr(out, "dtype", type(out).__name__))
    if out.shape != (len(arms),):
        raise wrong_shape("out", f"({len(arms)},)", out)
    if not (out.flags.writeable and out.flags.aligned and out.flags.c_contiguous):
        raise ValueError("out must be writeable, aligned and contiguous")
    if np.may_share_memory(out, arms):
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
    for convert in ("to_pylist", "tolist"):  # Arrow's; NumPy's, pandas' and torch's
        if hasattr(type(values), convert):
            return list(getattr(values, convert)())
    return list(values)


def integers(values: Any, name: str) -> Any:
    """Return a collection of integers."""
    if type(values) is np.ndarray and values.dtype.kind == "i" and values.ndim == 1:
        return values.astype(np.int64)
    given = items(values, name, "integers")
    if set(map(type, given)) <= {int} and _core.are_native_labels(given):
        return given
    return [integer(value, f"each entry of {name}") for value in given]


def label(value: Any, name: str) -> Label:
    """Return the label of an arm."""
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
    return given if _core.are_native_labels(given) else [label(value, name) for value in given]


def count_or_labels(arms: Any, name: str) -> int | list[Label]:
    """Return the arms of a new policy."""
    if isinstance(arms, set | frozenset):
        raise wrong_type(name, "a count or a sequence of labels", "a set, which has no order")
    if is_label(arms) and not isinstance(arms, str):
        return integer(arms, name)
    return [label(value, name) for value in items(arms, name, "labels")]


def label_array(places: Ints, labels: list[Label], width: int | None) -> Array:
    """Return the labels at these places, as strings of this width, or without one as objects."""
    return np.array(labels, object if width is None else f"U{width or 1}").take(places)


def is_series(value: Any) -> bool:
    """Whether this is a pandas Series."""
    return isinstance(value, getattr(sys.modules.get("pandas"), "Series", ()))


def column_names(value: Any, name: str) -> Names:
    """Return the columns of a table, or the index of a Series or of each in a list; else ()."""
    if value is None or type(value) is np.ndarray:
        return ()
    if isinstance(value, _SEQUENCES):
        if not value or type(value[0]) in _NUMBERS:
            return ()
        distinct = {column_names(row, name) for row in value if not is_label(row)} - {()}
        if len(distinct) > 1:
            raise ValueError(f"{name} must have the same columns in every row")
        return distinct.pop() if distinct else ()
    if is_series(value):
        return tuple(map(str, value.index))
    # An Arrow table's `columns` are its data.
    is_arrow = hasattr(type(value), "column_names")
    names = value.column_names if is_arrow else getattr(value, "columns", ())
    return tuple(map(str, names)) if isinstance(names, Collection) else ()


def are_unnamed(names: Names) -> bool:
    """Whether these are none, or 0, 1, 2, ...: what pandas calls columns that have no names."""
    return all(name == str(j) for j, name in enumerate(names))


def is_reordering(names: Sequence[str], others: Sequence[str]) -> bool:
    """Whether these are the same names in another order."""
    return list(names) != list(others) and sorted(names) == sorted(others)


def checked_columns(given: Names, known: Iterable[Any] | None, name: str) -> Names:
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
        f"{name} must have the columns that the policy learned from, {list(learned)}, "
        f"got {list(given)}; {cure}"
    )
