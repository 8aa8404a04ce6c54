"""The files that the command reads and writes. An error names the flag."""

import errno
import glob
import os
import stat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._io.atomic import replacing, resolve

# The errors of a rename onto a writable file in a read-only folder, or onto a mount point.
_CANNOT_RENAME = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)


def read_array(flag: str, path: str, ndim: int) -> NDArray[Any]:
    """Return the array of a .npy file."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise ValueError(f"{flag}: cannot read {path!r}: {error.strerror}") from error
    except Exception as error:  # NumPy's header parser raises many kinds
        content = "integers or of NumPy's str" if flag == "--labels" else "numbers"
        raise ValueError(f"{flag}: {path!r} is not a .npy file of {content} ({error})") from error
    if array.ndim != ndim:
        raise ValueError(f"{flag}: {path!r} must hold a {ndim}-D array, got shape {array.shape}")
    return array


def _identity(path: str) -> tuple[int, int] | str:
    """Return a value that is equal for all names of one file, even one that is not yet made."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _is_special(path: str) -> bool:
    """Whether this is a pipe, a device or anything else that is not a regular file."""
    return os.path.exists(path) and not os.path.isfile(path)


def _require_writable(path: str) -> None:
    """Raise the OSError that writing would, and leave every file as it is."""
    try:
        is_folder = stat.S_ISDIR(os.stat(path).st_mode)
    except FileNotFoundError:
        # Only making the file shows that it can be made: on Windows, `access` allows any folder.
        target = resolve(path)
        open(target, "xb").close()
        os.unlink(target)
        return
    if is_folder or not os.access(path, os.W_OK):
        code = errno.EISDIR if is_folder else errno.EACCES
        raise OSError(code, os.strerror(code))


def check_outputs(inputs: list[tuple[str, str]], outputs: dict[str, str | None]) -> None:
    """Refuse an output that cannot be written, or that is an input or the other output."""
    taken = {_identity(path): flag for flag, path in inputs}
    for flag, path in outputs.items():
        if path is None:
            continue
        try:
            _require_writable(path)
        except OSError as error:
            raise ValueError(f"{flag}: cannot write {path!r}: {error.strerror}") from error
        other = taken.setdefault(_identity(path), flag)
        if other != flag and not _is_special(path):
            raise ValueError(f"{flag}: {path!r} would overwrite the file of {other}")


def write(flag: str, path: str, content: bytes) -> None:
    """Replace a file whole, append to one that the shell has opened, or else write in place."""
    try:
        descriptors = glob.glob("/dev/fd/*") if os.name == "posix" else []
        is_open = _identity(path) in map(_identity, descriptors)  # as by `>> file`
        if is_open or _is_special(path) or not _replace(path, content):
            with open(path, "ab" if is_open else "wb") as file:
                file.write(content)
    except OSError as error:  # the same errno gives the same class, such as BrokenPipeError
        raise OSError(error.errno, f"{flag}: cannot write {path!r}: {error.strerror}") from error


def _replace(path: str, content: bytes) -> bool:
    """Replace a file whole. Return False if it can only be written in place."""
    try:
        with replacing(path) as file:
            file.write(content)
    except OSError as error:
        if error.errno in _CANNOT_RENAME:
            return False
        raise
    return True
