"""What the objects of pandas, Arrow, polars and torch hold, as NumPy and Python objects.

NumPy's own conversion of them is at times slow, refused or wrong. None of them is imported here.
"""

import functools
import importlib
import re
import sys
from typing import Any

import numpy as np

from .errors import missing, wrong_type

_LIBRARIES = ("pandas", "pyarrow", "polars", "torch")
# Arrow's types of times and of text, also within a dictionary's type.
_ARROW_NON_NUMBERS = re.compile(r"\b(date|time|duration|period|string|large_string)")


def optional(module: str, purpose: str) -> Any:
    """Return a module of a library that is not required, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(f"{purpose} needs {package}: pip install {package}") from error


@functools.lru_cache(256)
def _library_of_class(cls: type) -> str:
    packages = [str(base.__module__).partition(".")[0] for base in cls.__mro__]
    return next(filter(_LIBRARIES.__contains__, packages), "")


def library(value: Any) -> str:
    """Return which of the four libraries a value's class or a base class is from, else ""."""
    cls: type = type(value)
    return _library_of_class(cls)


def _is_pandas(value: Any, cls: str) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), cls, ()))


def is_series(value: Any) -> bool:
    """Whether this is a pandas Series."""
    return _is_pandas(value, "Series")


def is_frame(value: Any) -> bool:
    """Whether this is a pandas DataFrame."""
    return _is_pandas(value, "DataFrame")


def is_index(value: Any) -> bool:
    """Whether this is a pandas Index."""
    return _is_pandas(value, "Index")


def is_default_index(index: Any) -> bool:
    """Whether this is an unnamed RangeIndex from 0, as pandas gives where none is asked for."""
    is_range = _is_pandas(index, "RangeIndex") and index.name is None
    return is_range and (index.start, index.step) == (0, 1)


def is_sparse(value: Any) -> bool:
    """Whether this is a SciPy sparse matrix or array."""
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(value))


def is_table(value: Any) -> bool:
    """Whether this is a table of any library. Iterating over one does not give its rows."""
    return bool(library(value)) and hasattr(type(value), "columns")


def is_missing(value: Any) -> bool:
    """Whether this is None, NaN, or pandas' NA or NaT."""
    if isinstance(value, float):
        return value != value
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def scalar(value: Any) -> Any:
    """Return an Arrow scalar or a 0-d tensor as a Python object, and anything else as it is."""
    source = library(value)
    if source == "pyarrow" and hasattr(value, "as_py"):
        return value.as_py()
    if source == "torch" and getattr(value, "ndim", None) == 0:
        return value.item()
    return value


def lone_value(value: Any) -> Any:
    """Return an Arrow scalar, or a tensor of one element in any shape, as a Python object."""
    is_lone = library(value) == "torch" and hasattr(value, "numel") and value.numel() == 1
    return value.item() if is_lone else scalar(value)


def scalars(values: list[Any]) -> list[Any]:
    """Return a list in which Arrow scalars and 0-d tensors have become Python objects."""
    if any(map(_library_of_class, set(map(type, values)))):
        return list(map(scalar, values))
    return values


def to_list(values: Any) -> Any:
    """Return an array or a column as a list of Python objects, and anything else as it is."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "mM":
        return list(values)  # `tolist` would make integers of nanoseconds
    for convert in ("tolist", "to_pylist", "to_list"):  # most libraries'; Arrow's; polars'
        if hasattr(type(values), convert):
            return getattr(values, convert)()
    return values


def for_numpy(value: Any, name: str) -> Any:
    """Return an object of one of the libraries in a form that `np.asarray` reads rightly."""
    source = library(value)
    if source == "torch" and hasattr(value, "numpy"):
        # NumPy has no bfloat16 or float8. `force` detaches the tensor and moves it to the CPU.
        narrow = value.is_floating_point() and value.element_size() < 4
        return (value.float() if narrow else value).numpy(force=True)
    if source == "pyarrow":
        _check_arrow(value, name)
        return scalar(value)
    if source == "polars" and hasattr(value, "to_numpy"):
        return _polars_values(value, name)
    return _frame_values(value, name) if is_frame(value) else value


def _check_arrow(value: Any, name: str) -> None:
    """Refuse an Arrow object that holds times, text or nulls.

    Arrow would convert a null in a dictionary column to the dictionary's last value.
    """
    table = is_table(value)
    for j, column in enumerate(value.columns if table else [value]):
        if _ARROW_NON_NUMBERS.search(kind := str(getattr(column, "type", ""))):
            got = f"the {kind} column {value.column_names[j]!r}" if table else kind
            raise wrong_type(name, "real numbers", got)
        if getattr(column, "null_count", 0):
            row = int(np.argmax(np.asarray(column.is_null())))
            raise missing(name, "a null", (row, j) if table else (row,))


def _polars_values(value: Any, name: str) -> Any:
    """Return a polars table or column with only the types that it converts rightly."""
    if not is_table(value):
        return value.cast(_polars_type(value.dtype, value.name, name))
    others = {key: own for key, own in value.schema.items() if not own.is_float()}
    types = {key: _polars_type(own, key, name) for key, own in others.items()}
    return value.cast(types) if types else value


def _polars_type(dtype: Any, column: str, name: str) -> Any:
    """Return the type to read a column as, and refuse one that does not hold numbers.

    Beside numbers, polars would convert a date to a count of its own unit. It cannot convert
    128-bit integers, which are also its common type for signed and unsigned ones.
    """
    polars = sys.modules["polars"]
    if dtype == polars.Array:
        return polars.Array(_polars_type(dtype.inner, column, name), dtype.size)
    if dtype == polars.Struct:
        return polars.Struct({key: _polars_type(own, key, name) for key, own in dtype})
    if dtype.is_float() or dtype in (polars.Boolean, polars.Object):
        return dtype
    if dtype.is_numeric() or dtype == polars.Null:
        return polars.Float64
    cure = "; make it an Array with list.to_array" if dtype == polars.List else ""
    raise wrong_type(name, "real numbers", f"the {dtype} column {column!r}{cure}")


def _kind(dtype: Any) -> Any:
    """Return NumPy's `dtype.kind` for the values of a pandas column, categorical or not."""
    return dtype.categories.dtype.kind if hasattr(dtype, "categories") else dtype.kind


def _frame_values(frame: Any, name: str) -> Any:
    """Return a DataFrame of mixed numeric columns as one array, and any other as it is.

    Left to itself pandas makes an object of every cell, or an integer of a missing category.
    """
    dtypes = set(frame.dtypes.tolist())
    nullable = not all(isinstance(dtype, np.dtype) for dtype in dtypes)
    kinds = set(map(_kind, dtypes))
    if (len(dtypes) == 1 and not nullable) or not kinds <= set("biuf"):
        return frame
    values = frame.to_numpy(np.float64, na_value=np.nan)
    if nullable and np.isnan(values).any():
        row, column = np.argwhere(np.isnan(values))[0]
        raise missing(name, frame.iat[row, column], (row, column))
    return values.astype(bool) if kinds == {"b"} else values
