"""The saved file: an uncompressed .npz with a JSON header. docs/saving.md gives the format."""

import copy
import io
import json
import os
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from linucb._io.atomic import replacing

FORMAT = 3
MODEL_ARRAYS = ("factors", "thetas", "totals", "couplings")  # as the core numbers them
PRIOR_ARRAYS = ("prior_mean", "prior_precision")  # settings, of which the header has the shapes
# What each format adds: keys of the header, with the values that stand for their absence; and
# settings and classes.
_ADDED_KEYS: dict[int, dict[str, Any]] = {
    2: {"discount_phase": 0, "first_n": None, "prior_columns": []},
    3: {"first_epsilon": 0.0},
}
_ADDED_NAMES = {2: {*PRIOR_ARRAYS, "discount"}, 3: {"epsilon", "DisjointLinTS"}}
_PIECE = 2**15  # values that are read or written at a time

Path = str | os.PathLike[str]


class Pieces(NamedTuple):
    """A flat array that need not be in memory whole. It can be gone through once."""

    size: int
    pieces: Iterable[NDArray[Any]]

    def joined(self, dtype: type) -> NDArray[Any]:
        """Return the whole array."""
        return np.concatenate([np.empty(0, dtype), *self.pieces])


def in_pieces(array: NDArray[Any]) -> Pieces:
    """Return a flat array as pieces."""
    return Pieces(array.size, (array[i : i + _PIECE] for i in range(0, array.size, _PIECE)))


def require_known_format(version: object) -> None:
    """Refuse a state that this release cannot read."""
    if type(version) is not int or version < 1:
        raise ValueError(f"the format version is {version!r}, not a whole number from 1")
    if version > FORMAT:
        raise ValueError(
            f"it is in format {version}, from a newer linucb; this one reads up to {FORMAT}"
        )


def arrays_of(state: dict[str, Any]) -> dict[str, str]:
    """Return the names of a state's arrays, with their types."""
    prior = PRIOR_ARRAYS if state["linucb_format"] > 1 else ()
    return dict.fromkeys(MODEL_ARRAYS, "f8") | {"streams": "u8"} | dict.fromkeys(prior, "f8")


def _keys_after(version: int) -> dict[str, Any]:
    later = [keys for since, keys in _ADDED_KEYS.items() if since > version]
    return {key: absent for keys in later for key, absent in keys.items()}


def _needs(state: dict[str, Any], version: int) -> bool:
    has_name = _ADDED_NAMES[version] & {state["class"], *state["settings"]}
    return bool(has_name) or any(state[k] != absent for k, absent in _ADDED_KEYS[version].items())


def in_oldest_format(state: dict[str, Any]) -> dict[str, Any]:
    """Return a policy's state, with flat arrays, in the first format that can hold it."""
    version = max((each for each in _ADDED_KEYS if _needs(state, each)), default=1)
    later, settings = _keys_after(version), state["settings"]
    saved = {"linucb_format": version} | {k: v for k, v in state.items() if k not in later}
    if version == 1:
        return saved
    prior = {name: settings[name] for name in PRIOR_ARRAYS if name in settings}
    return saved | {
        "settings": settings | {name: list(array.shape) for name, array in prior.items()},
        **{name: np.ravel(prior.get(name, [])) for name in PRIOR_ARRAYS},
    }


def from_any_format(state: dict[str, Any]) -> dict[str, Any]:
    """Undo `in_oldest_format`, for a state whose arrays are Pieces."""
    state = state | _keys_after(state["linucb_format"])
    if state["linucb_format"] == 1:
        return state
    settings = copy.copy(state["settings"])
    for name in PRIOR_ARRAYS:
        if name in settings:
            settings[name] = state[name].joined(np.float64).reshape(settings[name])
        elif state[name].size:
            raise ValueError(f"impossible state: it has a {name}, but its settings do not")
    return state | {"settings": settings}


class _Appender:
    """A file that cannot seek, as zipfile sees it. Its seeks would damage one in append mode."""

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


def is_open_file(target: object, call: str) -> bool:
    """Whether this is an open file with this call, which must be a binary one, and not a path."""
    if isinstance(target, io.TextIOBase):
        raise TypeError(f"path is a file in text mode; open it with '{call[0]}b'")
    if isinstance(target, bytes) and target.startswith(b"PK\3\4"):
        raise TypeError("path holds the bytes of a file; wrap them in io.BytesIO")
    return hasattr(target, call) and not isinstance(target, os.PathLike)


def write(target: Any, state: dict[str, Any]) -> None:
    """Write to an open file; or replace the file at a path whole, or leave it as it was.

    `numpy.savez` would write the same, but copy up to 32 MB of an array at a time.
    """
    arrays = arrays_of(state)
    header = {key: value for key, value in state.items() if key not in arrays}
    members = {"header": np.array(json.dumps(header).encode())} | {n: state[n] for n in arrays}
    is_open = is_open_file(target, "write")
    opened: Any = nullcontext(_Appender(target)) if is_open else replacing(target)
    with opened as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in members.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array_header_1_0(member, npy.header_data_from_array_1_0(array))
                for piece in in_pieces(array.ravel()).pieces:
                    member.write(piece.tobytes())


@contextmanager
def reading(file: IO[bytes]) -> Iterator[dict[str, Any]]:
    """Yield the state in a file, with each array as Pieces, and then leave the file at its end.

    No array claims more than the file's real size.
    """
    if not (hasattr(file, "seekable") and file.seekable()):
        raise ValueError("it cannot seek; read it into an io.BytesIO first")
    start = file.tell()
    file.seek(0, os.SEEK_END)
    size = file.tell()
    try:
        yield from_any_format(_read(file, start if start < size else 0, size))
    finally:
        file.seek(size)


def _read(file: IO[bytes], start: int, size: int) -> dict[str, Any]:
    with _reporting_damage():
        archive = zipfile.ZipFile(file)  # which finds the last archive, wherever the file stands
        if "header.npy" not in archive.namelist():
            raise ValueError("it has no header, so it is not a saved policy")
        if min(info.header_offset for info in archive.infolist()) != start:
            raise ValueError(f"it is damaged, or its last policy does not start at byte {start}")
        text = _read_member(archive, "header", "S", size).pieces
        header = json.loads(b"".join(piece.tobytes() for piece in text))
        if not isinstance(header, dict) or "linucb_format" not in header:
            raise ValueError("its header is not that of a saved policy")
        require_known_format(header["linucb_format"])
        kinds = arrays_of(header).items()
        return header | {name: _read_member(archive, name, kind, size) for name, kind in kinds}


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (ValueError, MemoryError):
        raise
    except Exception as error:  # zipfile and NumPy raise many kinds on damaged bytes
        raise ValueError(f"it is damaged, or not an .npz file ({error})") from error


def _read_member(archive: zipfile.ZipFile, name: str, kind: str, size: int) -> Pieces:
    info = archive.getinfo(f"{name}.npy")
    if info.compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{name} is compressed, which a saved policy never is")
    if info.file_size != info.compress_size or info.file_size > size:
        raise ValueError(f"{name} claims {info.file_size} bytes in a file of {size}")
    member = archive.open(info)
    if npy.read_magic(member) != (1, 0):
        raise ValueError(f"{name} is not a version 1 .npy array")
    shape, _, dtype = npy.read_array_header_1_0(member)
    if not dtype.str[1:].startswith(kind) or len(shape) > 1:
        raise ValueError(f"{name} has the wrong type or shape: {dtype} {shape}")
    count, held = shape[0] if shape else 1, info.file_size - member.tell()
    if count * dtype.itemsize != held:
        raise ValueError(f"{name} claims the shape {shape}, but holds {held} bytes")
    return Pieces(count, _read_pieces(member, dtype))


def _read_pieces(member: IO[bytes], dtype: np.dtype[Any]) -> Iterator[NDArray[Any]]:
    with _reporting_damage():
        while piece := member.read(_PIECE * dtype.itemsize):  # the last read checks the CRC
            yield np.frombuffer(piece, dtype).astype(dtype.newbyteorder("="))
