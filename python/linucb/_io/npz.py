"""A nested dict as an uncompressed .npz file.

Each array in the dict is a member that is named by its path, such as "state/factors". All else is
JSON in the member "header", where {"npz_member": path} stands for each array.
"""

from __future__ import annotations

import io
import json
import math
import os
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from .atomic import replacing
from .upgrade import require_known_format

_REFERENCE = "npz_member"
_PIECE = 2**15  # the number of values that are read or written at a time


def is_open_file(target: object, call: str) -> bool:
    """Return whether `target` is a binary file with the method `call`, and not a path."""
    if isinstance(target, io.TextIOBase):
        raise TypeError(f"path is a file in text mode; open it with '{call[0]}b'")
    if isinstance(target, bytes) and target.startswith(b"PK\3\4"):
        raise TypeError("path holds the bytes of a file; wrap them in io.BytesIO")
    return hasattr(target, call) and not isinstance(target, os.PathLike)


def pieces(array: NDArray[Any] | Member) -> Iterator[tuple[int, NDArray[Any]]]:
    """Yield an array in flat pieces of native byte order, each with the place where it starts."""
    for start in range(0, array.size, _PIECE):
        if isinstance(array, Member):
            piece = array.read(_PIECE)
        else:
            piece = array.reshape(-1)[start : start + _PIECE]
        yield start, piece.astype(piece.dtype.newbyteorder("="))


# Writing


def write(target: Any, saved: dict[str, Any]) -> None:
    """Write to an open file; or replace the file at a path whole, or leave it as it was.

    `numpy.savez` would write the same, but copy up to 32 MB of an array at a time.
    """
    arrays: dict[str, NDArray[Any]] = {}
    header = np.array(json.dumps(_without_arrays(saved, (), arrays)).encode())
    opened: Any = (
        nullcontext(_Appender(target)) if is_open_file(target, "write") else replacing(target)
    )
    with opened as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in {"header": header, **arrays}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array_header_1_0(member, npy.header_data_from_array_1_0(array))
                for _, piece in pieces(array):
                    member.write(piece.tobytes())


def _without_arrays(value: Any, path: tuple[Any, ...], arrays: dict[str, NDArray[Any]]) -> Any:
    """Return `value` with a reference in place of each array, and put the arrays in `arrays`."""
    if isinstance(value, np.ndarray):
        name = "/".join(map(str, path))
        arrays[name] = np.asarray(value, value.dtype.newbyteorder("="), order="C")
        return {_REFERENCE: name}
    if isinstance(value, dict):
        return {key: _without_arrays(item, (*path, key), arrays) for key, item in value.items()}
    if isinstance(value, list) and not set(map(type, value)) <= {int, str}:  # skip lists of labels
        return [_without_arrays(item, (*path, i), arrays) for i, item in enumerate(value)]
    return value


class _Appender:
    """Hides a file's `seek` from zipfile, whose seeks would damage a file in append mode."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def write(self, data: bytes) -> int:
        rest = data
        while rest:  # an unbuffered file may take only a part
            written = self._file.write(rest)
            if written is None and isinstance(self._file, io.RawIOBase):
                raise BlockingIOError("the file is non-blocking, and cannot take more now")
            rest = b"" if written is None else rest[written:]
        return len(data)

    def flush(self) -> None:
        self._file.flush()


# Reading


class Member:
    """An array in an open file. It can be read once, whole or through `pieces`."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        info = archive.getinfo(f"{name}.npy")
        self._file = archive.open(info)
        if npy.read_magic(self._file) != (1, 0):
            raise ValueError(f"{name} is not a version 1 .npy array")
        self.shape, is_fortran, self.dtype = npy.read_array_header_1_0(self._file)
        if self.dtype.kind not in "biufSU" or not self.dtype.itemsize or is_fortran:
            raise ValueError(f"{name} has the wrong type or order: {self.dtype} {self.shape}")
        self.size, held = math.prod(self.shape), info.file_size - self._file.tell()
        if self.size * self.dtype.itemsize != held:
            raise ValueError(f"{name} claims the shape {self.shape}, but holds {held} bytes")

    def read(self, count: int) -> NDArray[Any]:
        """Return the next `count` values, or all that are left. The last read checks the CRC."""
        with _reporting_damage():
            return np.frombuffer(self._file.read(count * self.dtype.itemsize), self.dtype)

    def whole(self) -> NDArray[Any]:
        """Return the array, in its own shape."""
        flat = np.empty(self.size, self.dtype.newbyteorder("="))
        for start, piece in pieces(self):
            flat[start : start + _PIECE] = piece
        return flat.reshape(self.shape)


@contextmanager
def reading(source: Any, streamed: Collection[str] = ()) -> Iterator[dict[str, Any]]:
    """Yield the dict in a file, in the format in which it was written.

    `source` is a path, or an open file, which is left at its end. An array under a key in
    `streamed` comes as a Member, so that it need never be in memory whole. All the arrays together
    take no more memory than the file's real size.
    """
    is_open = is_open_file(source, "read")
    with nullcontext(source) if is_open else open(os.fspath(source), "rb") as file:
        if not (hasattr(file, "seekable") and file.seekable()):
            raise ValueError("it cannot seek; read it into an io.BytesIO first")
        start = file.tell()
        file.seek(0, os.SEEK_END)
        size = file.tell()
        try:
            with _reporting_damage():
                saved = _read(_checked_archive(file, start if start < size else 0, size), streamed)
            yield saved
        finally:
            file.seek(size)


def _checked_archive(file: IO[bytes], start: int, size: int) -> zipfile.ZipFile:
    """Open the archive that starts at byte `start` of a file of `size` bytes, and is its last."""
    archive = zipfile.ZipFile(file)  # which finds the last archive, wherever the file stands
    members = archive.infolist()
    if "header.npy" not in archive.namelist():
        raise ValueError("it has no header, so it is not a saved policy")
    if min(info.header_offset for info in members) != start:
        raise ValueError(f"it is damaged, or its last policy does not start at byte {start}")
    if any(info.compress_type != zipfile.ZIP_STORED for info in members):
        raise ValueError("it is compressed, which a saved policy never is")
    claimed = sum(info.file_size for info in members)
    if claimed > size or any(info.file_size != info.compress_size for info in members):
        raise ValueError(f"it is damaged: its members claim {claimed} bytes in a file of {size}")
    return archive


def _read(archive: zipfile.ZipFile, streamed: Collection[str]) -> dict[str, Any]:
    """Return the header's dict, with each array in the place of its reference."""
    text = Member(archive, "header").whole().tobytes()
    require_known_format(json.loads(text))  # first, since a newer file may have other members
    unread = {name.removesuffix(".npy") for name in archive.namelist()} - {"header"}

    def take(name: str) -> NDArray[Any] | Member:
        if name not in unread:  # reading a member twice would multiply the memory
            raise ValueError(f"it lacks the array {name!r}")
        unread.remove(name)
        member = Member(archive, name)
        return member if name.rpartition("/")[2] in streamed else member.whole()

    def resolve(entry: dict[str, Any]) -> Any:
        return take(entry[_REFERENCE]) if entry.keys() == {_REFERENCE} else entry

    header: dict[str, Any] = json.loads(text, object_hook=resolve)
    # The headers of formats 1 to 3 hold no references, so their arrays are added by name.
    return header | {name: take(name) for name in sorted(unread)}


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (ValueError, MemoryError):
        raise
    except Exception as error:  # zipfile and NumPy raise many kinds on damaged bytes
        raise ValueError(f"it is damaged, or not an .npz file ({error})") from error
