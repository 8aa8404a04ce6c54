"""Single values: a number, an integer, a flag, a choice among strings, or an arm's label."""

import operator
from collections.abc import Collection
from typing import Any

import numpy as np

from .._types import Label
from . import libraries
from .arrays import shaped
from .errors import wrong_type

# The common NumPy scalars, which `number` reads without making an array.
_NUMPY_NUMBERS = frozenset((np.float32, np.int32, np.int64, np.bool_))


def number(value: Any, name: str) -> float:
    """Return one real number."""
    if isinstance(value, float) or type(value) in _NUMPY_NUMBERS:
        return float(value)
    if isinstance(value, int) and abs(value) < 2**63:
        return float(value)
    return float(shaped(value, name, "(), that of a number"))


def _whole_number(value: Any, name: str) -> int:
    """Return an integer of any size. Refuse a boolean, though NumPy 1 and torch index with one."""
    if not isinstance(value, np.integer) or isinstance(value, np.timedelta64):
        value = libraries.lone_value(value)
        kind = str(getattr(value, "dtype", "bool" if isinstance(value, bool) else "int"))
        if "int" not in kind or not hasattr(value, "__index__") or getattr(value, "ndim", 0) != 0:
            raise wrong_type(name, "an integer", type(value).__name__)
    return operator.index(value)


def integer(value: Any, name: str) -> int:
    """Return a 64-bit integer. A boolean or a float is refused."""
    whole = value if type(value) is int else _whole_number(value, name)
    if not -(2**63) <= whole < 2**63:
        raise ValueError(f"{name} must fit in 64 bits")
    return whole


def seed(value: Any, name: str = "seed") -> int:
    """Return the seed of a random stream."""
    whole = _whole_number(value, name)
    if not 0 <= whole < 2**64:
        raise ValueError(f"{name} must be between 0 and 2**64 - 1, got {whole}")
    return whole


def flag(value: Any, name: str) -> bool:
    """Return a boolean, for which None is False."""
    if not (value is None or isinstance(value, bool | np.bool_)):
        raise wrong_type(name, "a bool", type(value).__name__)
    return bool(value)


def one_of(value: Any, name: str, choices: Collection[str]) -> str:
    """Return a string that is among the choices."""
    if isinstance(value, str) and value in choices:
        return value
    error = ValueError if isinstance(value, str) else TypeError
    raise error(f"{name} must be one of {list(choices)}, got {value!r}")


def is_scalar(value: Any) -> bool:
    """Whether this is one value, and not a collection."""
    single = isinstance(value, int | str) or getattr(value, "ndim", None) == 0
    return single or not (hasattr(value, "__iter__") or hasattr(value, "__getitem__"))


def label(value: Any, name: str) -> Label:
    """Return a label or an ID: a string, or an integer that fits int64 or uint64."""
    if type(value) not in (str, int):
        value = libraries.lone_value(value)
    if isinstance(value, str):
        value.encode()  # the core holds UTF-8
        return value
    if isinstance(value, bool) or not (hasattr(value, "__index__") and is_scalar(value)):
        raise wrong_type(f"{name}: a label", "a string or an integer", type(value).__name__)
    whole = value if type(value) is int else _whole_number(value, name)
    if not -(2**63) <= whole < 2**64:
        raise ValueError(f"{name} must fit in 64 bits")
    return whole
