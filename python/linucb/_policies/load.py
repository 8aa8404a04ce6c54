"""Opening a saved policy."""

from __future__ import annotations

import os
from typing import IO, Any

from .. import _core
from .._io import npz
from .._io.upgrade import upgrade
from .base import PUBLIC_CLASSES


def load(path: str | os.PathLike[str] | IO[bytes]) -> Any:
    """Return the policy that `save` wrote, of its own class, from a path or an open binary file.

    No code in it is run. A damaged, foreign or newer file is a ValueError that names the cause.
    """
    source: Any = path
    is_open = npz.is_open_file(source, "read")
    name = getattr(source, "name", source) if is_open else os.fsdecode(source)
    try:
        with npz.reading(source, streamed=_core.model_arrays) as written:
            saved = upgrade(written)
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
