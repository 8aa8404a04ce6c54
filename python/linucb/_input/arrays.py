"""Arrays of numbers and of booleans, from any form that users hold them in."""

import collections
import decimal
import functools
import itertools
import math
import numbers
import operator
import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._types import Bools, Floats
from . import libraries
from .errors import missing, place, wrong_shape, wrong_type

Array = NDArray[Any]
SEQUENCES = (list, tuple, collections.deque)
NUMBERS = frozenset((float, int, bool, np.float64))
_PLAIN = NUMBERS | {np.ndarray}  # the types that `np.asarray` always reads rightly
_ENTRY_BYTES = 40  # an integer object, and its place in a list


@functools.cache
def axes_by_ndim(shapes: str) -> dict[int, list[str]]:
    """Parse the shapes that an error would show: "(d,) or (n, d)" gives {1: [d], 2: [n, d]}.

    Whatever follows a semicolon is advice for the user, and is not parsed.
    """
    found = re.findall(r"\((.*?)\)", shapes.partition(";")[0])
    layouts = [re.findall(r"\w+", shape) for shape in found]
    return {len(axes): axes for axes in layouts}


def listed(values: Any, name: str) -> list[Any]:
    """Return a collection as a list. Refuse one that would fill the memory, as a range can."""
    try:
        length = operator.length_hint(values)
    except OverflowError:
        length = sys.maxsize
    _core.require_memory(name, float(_ENTRY_BYTES * length))
    return list(libraries.to_list(values))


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
    if isinstance(value, (np.ndarray, np.generic)):
        if "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray):
            got = "a masked array; use its filled() or compressed()"
            raise wrong_type(name, "an array without a mask", got)
        return value
    if libraries.library(value):
        return libraries.for_numpy(value, name)
    if hasattr(type(value), "todense"):
        got = f"the sparse {type(value).__name__}; use its toarray()"
        raise wrong_type(name, "a dense array", got)
    if isinstance(value, Mapping):  # NumPy would read its keys
        raise wrong_type(name, "an array", type(value).__name__)
    if isinstance(value, range | collections.UserList):  # so that size and entries are checked
        return _prepared(listed(value, name), name, depth)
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
        if libraries.is_missing(array.flat[first]):
            raise missing(name, f"{array.flat[first]} (a {kind.__name__})", position)
        cure = "; join the rows with numpy.stack" if kind in (list, np.ndarray) else ""
        raise wrong_type(name, expected, f"{kind.__name__} in {place(position)}{cure}")


def reals(value: Any, name: str) -> Array:
    """Return real numbers as float64 or float32, in place if the core can read them there."""
    array = value if type(value) is np.ndarray else as_array(value, name)
    kind = array.dtype.kind
    if kind in "biu":
        return array.astype(np.float64, "C")
    if _core.is_native_array(array):
        return array
    fits_float32 = np.can_cast(array.dtype, np.float32)  # as JAX's bfloat16, of kind "V", does
    if kind == "O":  # NumPy would also read "1.5" and None
        _require_objects(array, name, "real numbers", numbers.Real | np.bool_ | decimal.Decimal)
    elif kind != "f" and not fits_float32:
        raise wrong_type(name, "real numbers", "strings" if kind in "STU" else array.dtype)
    try:
        return array.astype(np.float32 if fits_float32 else np.float64, order="C")
    except OverflowError:
        raise ValueError(f"{name} holds a number too large for float64") from None


def dense(value: Any) -> Any:
    """Return a SciPy sparse matrix as an array, and anything else as it is."""
    return value.toarray() if hasattr(type(value), "toarray") else value


def sliceable_rows(value: Any) -> Any:
    """Return a SciPy sparse array as a CSR matrix, with all axes but the first flattened."""
    return _compressed(value.reshape(value.shape[0], math.prod(value.shape[1:])))


def _compressed(matrix: Any) -> Any:
    """Return a sparse matrix as CSR, with duplicate entries summed to the same bits as `toarray`.

    `toarray` sums them in their own dtype and in the order in which they are stored. The core does
    the same for float64. SciPy's `sum_duplicates` does not, since it sorts them first.
    """
    rows = matrix.tocsr()
    if rows.nnz == matrix.nnz and (rows.dtype == np.float64 or rows.has_canonical_format):
        return rows
    entries = matrix.tocoo()
    flat = np.ravel_multi_index((entries.row, entries.col), rows.shape)
    places, place_of_entry = np.unique(flat, return_inverse=True)
    sums = np.zeros(len(places), rows.dtype)
    np.add.at(sums, place_of_entry, entries.data)
    return type(rows)((sums, np.unravel_index(places, rows.shape)), rows.shape)


def dense_doubles(value: Any, name: str) -> Floats:
    """Return real numbers as float64, also from a SciPy sparse matrix."""
    if type(value) is np.ndarray and value.dtype == np.float64:
        return value
    return reals(dense(value), name).astype(np.float64, copy=False)


def shaped(value: Any, name: str, shapes: str, dim: int = 0) -> Array:
    """Return real numbers with as many axes as one of `shapes`, such as "(d,) or (n, d)".

    With `dim`, an empty list is a batch of no rows of that length.
    """
    array = reals(value, name)
    if dim and array.shape == (0,):
        array = array.reshape(0, dim)
    if array.ndim not in axes_by_ndim(shapes):
        raise wrong_shape(name, shapes, array)
    return array


def sparse_rows(value: Any, name: str, shapes: str) -> Array | _core.FormedRows:
    """Return a SciPy sparse array as the core's compressed rows, or as dense if it is a vector."""
    if value.ndim not in axes_by_ndim(shapes):
        raise wrong_shape(name, shapes, value)
    if value.ndim == 1:
        return reals(value.toarray(), name)
    rows = _compressed(value if value.ndim == 2 else value.reshape(-1, value.shape[-1]))
    wide = np.result_type(rows.indices, rows.indptr, np.int32)
    positions = (np.require(array, wide, ["C", "A"]) for array in (rows.indices, rows.indptr))
    return _core.FormedRows(value.shape, np.ascontiguousarray(reals(rows.data, name)), *positions)


def booleans(value: Any, name: str, shapes: str) -> Bools:
    """Return a contiguous array of booleans, with as many axes as one of `shapes`."""
    array = as_array(value, name)
    if array.dtype == object:
        _require_objects(array, name, "booleans, one for each arm", bool | np.bool_)
    elif array.dtype != bool and array.size:
        raise wrong_type(name, "booleans, one for each arm", array.dtype)
    if array.ndim not in axes_by_ndim(shapes):
        raise wrong_shape(name, shapes, array)
    return np.ascontiguousarray(array, bool)


def output(out: Any, arms: Any) -> Floats:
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
