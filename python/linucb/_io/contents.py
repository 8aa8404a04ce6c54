"""What a saved policy or ArmSet must hold, since a file may be damaged or from a newer release.

Each check raises a ValueError, or a KeyError for a key that is missing.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from .._types import Floats
from .npz import Member

COLUMN_ROLES = ("features", "shared", "prior")
_POLICY_KEYS = ("linucb_format", "class", "sizes", "settings", "columns", "state")
_ARM_SET_KEYS = ("linucb_format", "class", "features", "retired", "columns", "ids", "index")


def check_policy(saved: dict[str, Any], sizes: Collection[str], settings: Collection[str]) -> None:
    """Check all but a policy's state, given the names of its class's sizes and settings."""
    columns = saved.get("columns", {})
    _require_known(saved, _POLICY_KEYS, "key")
    _require_known(saved["sizes"], sizes, "size")
    _require_known(saved["settings"], settings, "setting")
    _require_known(columns, COLUMN_ROLES, "column role")
    if not isinstance(saved["sizes"].get("arms", []), list):  # a count would be allocated unchecked
        raise ValueError("impossible state: the arms are not a list of labels")
    if not all(isinstance(names, list) for names in columns.values()):
        raise ValueError("impossible state: the columns are not a list of names")


def model_array(saved: object, name: str) -> Floats | Member:
    """Return one of the models' flat arrays: a member of a file, or the bytes in a pickle."""
    array = np.frombuffer(saved, "<f8") if isinstance(saved, bytes) else saved
    if not isinstance(array, np.ndarray | Member):
        raise ValueError(f"impossible state: {name} is not an array")
    if array.dtype.type != np.float64 or len(array.shape) != 1:
        raise ValueError(f"{name} has the wrong type or shape: {array.dtype} {array.shape}")
    return array


def check_arm_set(saved: dict[str, Any]) -> None:
    """Check that the parts of an ArmSet have the right types, and lengths that fit its rows."""
    _require_known(saved, _ARM_SET_KEYS, "key")
    rows = saved["features"]
    if not isinstance(rows, np.ndarray) or rows.ndim != 2 or rows.dtype.char not in "fd":
        raise ValueError("impossible state: the features are not a matrix of floats")
    for name, size in ("ids", len(rows)), ("index", len(rows)), ("columns", rows.shape[1]):
        is_whole = isinstance(saved[name], list) and len(saved[name]) == size
        if not is_whole and saved[name] != ([] if name == "columns" else None):
            raise ValueError(f"impossible state: {name} is not a list of {size}")
    if saved["ids"] is not None and (len(saved["retired"]) or saved["index"] is not None):
        raise ValueError("impossible state: a set with IDs has no retired rows and no index")


def _require_known(entries: object, known: Collection[str], what: str) -> None:
    """Raise unless a part of a saved file is a dict with none but these keys."""
    if not isinstance(entries, dict):
        raise ValueError(f"impossible state: its {what}s are not a dict")
    for name in entries:
        if name not in known:
            raise ValueError(f"it has the unknown {what} {name!r}; it may be from a newer linucb")
