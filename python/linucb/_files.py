"""The saved file: an uncompressed .npz with a JSON header. docs/saving.md gives the format."""

import json
import os
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from linucb._atomic import replacing

FORMAT = 1
MODEL_ARRAYS = ("factors", "thetas", "totals", "couplings")  # as the core numbers them
ARRAYS = dict.fromkeys(MODEL_ARRAYS, "f8") | {"streams": "u8"}
_PIECE = 2**15  # values that are read or written at a time

Path = str | os.PathLike[str]


class Pieces(NamedTuple):
    """A flat array that need not be in memory whole. It can be gone through once."""

    size: int
    pieces: Iterable[NDArray[Any]]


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


def write(path: Path, state: dict[str, Any]) -> None:
    """Replace the file at `path` whole, or leave it as it was.

    `numpy.savez` would write the same, but copy up to 32 MB of an array at a time.
    """
    header = {key: value for key, value in state.items() if key not in ARRAYS}
    members = {"header": np.array(json.dumps(header).encode())} | {n: state[n] for n in ARRAYS}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in members.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array_header_1_0(member, npy.header_data_from_array_1_0(array))
                for piece in in_pieces(array.ravel()).pieces:
                    member.write(piece.tobytes())


def read(file: IO[bytes]) -> dict[str, Any]:
    """Return the state in a file, with each array as Pieces, for which the file must stay open.

    No array claims more than the file's real size.
    """
    size = os.fstat(file.fileno()).st_size
    with _reporting_damage():
        archive = zipfile.ZipFile(file)
        if "header.npy" not in archive.namelist():
            raise ValueError("it has no header, so it is not a saved policy")
        text = _read_member(archive, "header", "S", size).pieces
        header = json.loads(b"".join(piece.tobytes() for piece in text))
        if not isinstance(header, dict) or "linucb_format" not in header:
            raise ValueError("its header is not that of a saved policy")
        require_known_format(header["linucb_format"])
        return header | {name: _read_member(archive, name, ARRAYS[name], size) for name in ARRAYS}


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
