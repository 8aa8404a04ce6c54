"""Opening a saved policy or ArmSet."""

from __future__ import annotations

import os
from typing import IO, Any

from .. import _core, _input
from .._io import contents, npz
from .._io.upgrade import upgrade
from .arms import ArmSet
from .base import PUBLIC_CLASSES


def load(path: str | os.PathLike[str] | IO[bytes]) -> Any:
    """Return the policy or `ArmSet` that `save` wrote, in this release or any earlier one.

    No code in the file is run. A policy gives the same scores to the bit on the same build and
    instruction set, and continues its random stream if it has a `seed`.

    Args:
        path: A path, or an open binary file that can seek. What was saved must be the last thing in
            the file, and start at its position, or at 0 if the position is at the end. The file is
            left open, at its end.

    Raises:
        ValueError: The file is damaged, foreign, or from a newer release.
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
    contents.check_arm_set(saved)
    ids = None if saved["ids"] is None else _input.to_list(_input.labels(saved["ids"], "ids"))
    index = None if saved["index"] is None else _input.new_index(saved["index"])
    columns = tuple(map(str, saved["columns"]))
    return ArmSet._unpickle(saved["features"], columns, saved["retired"], index, ids)
