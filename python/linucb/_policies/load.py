"""Opening a saved policy or ArmSet."""

from __future__ import annotations

import os
from typing import IO, Any

import numpy as np

from .. import _core, _input
from .._io import npz
from .._io.upgrade import upgrade
from .arms import ArmSet
from .base import PUBLIC_CLASSES, require_known


def load(path: str | os.PathLike[str] | IO[bytes]) -> Any:
    """Return the policy or ArmSet that `save` wrote, from a path or an open binary file.

    No code in it is run. A damaged, foreign or newer file is a ValueError that names the cause.
    """
    source: Any = path
    is_open = npz.is_open_file(source, "read")
    name = getattr(source, "name", source) if is_open else os.fsdecode(source)
    try:
        with npz.reading(source, streamed=_core.model_arrays) as written:
            saved = upgrade(written)
            if saved["class"] == "ArmSet":
                return _arm_set(saved)
            if saved["class"] not in PUBLIC_CLASSES:
                raise ValueError(f"there is no policy class {saved['class']!r}")
            cls = PUBLIC_CLASSES[saved["class"]]
            policy = cls.__new__(cls)
            policy._restore_snapshot(saved)
    except KeyError as error:
        raise ValueError(f"cannot load {name!r}: its header lacks {error}") from error
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"cannot load {name!r}: {error}") from error
    return policy


def _arm_set(saved: dict[str, Any]) -> ArmSet:
    """Return the set of a file, which may be damaged, or have come from a newer release."""
    lists = ("columns", "ids", "index")
    require_known(saved, ("linucb_format", "class", "features", "retired", *lists), "key")
    rows, retired = saved["features"], saved["retired"]
    columns, ids, index = (saved[name] for name in lists)
    if not isinstance(rows, np.ndarray) or rows.ndim != 2 or rows.dtype.char not in "fd":
        raise ValueError("impossible state: the features are not a matrix of floats")
    for name, size in ("ids", len(rows)), ("index", len(rows)), ("columns", rows.shape[1]):
        is_whole = isinstance(saved[name], list) and len(saved[name]) == size
        if not is_whole and saved[name] != ([] if name == "columns" else None):
            raise ValueError(f"impossible state: {name} is not a list of {size}")
    if ids is not None and (len(retired) or index is not None):
        raise ValueError("impossible state: a set with IDs has no retired rows and no index")
    ids = None if ids is None else _input.to_list(_input.labels(ids, "ids"))
    index = None if index is None else _input.new_index(index)
    return ArmSet._unpickle(rows, tuple(map(str, columns)), retired, index, ids)
