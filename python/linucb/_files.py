"""The saved file: an uncompressed .npz with a JSON header. docs/saving.md gives the format."""

import io
import json
import os
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from linucb._atomic import replacing

FORMAT = 1
ARRAYS = {"factors": "f8", "thetas": "f8", "totals": "f8", "couplings": "f8", "streams": "u8"}

Path = str | os.PathLike[str]


def require_known_format(version: object) -> None:
    """Refuse a state that this release cannot read."""
    if type(version) is not int or version < 1:
        raise ValueError(f"the format version is {version!r}, not a whole number from 1")
    if version > FORMAT:
        raise ValueError(
            f"it is in format {version}, from a newer linucb; this one reads up to {FORMAT}"
        )


def write(path: Path, state: dict[str, Any]) -> None:
    """Replace the file at `path` whole, or leave it as it was."""
    header = {key: value for key, value in state.items() if key not in ARRAYS}
    members = {name: state[name] for name in ARRAYS}
    with replacing(path) as file:
        np.savez(file, header=json.dumps(header).encode(), **members)


def read(path: Path) -> dict[str, Any]:
    """Return the state in a file. What it allocates is bounded by the file's real size."""
    with open(os.fspath(path), "rb") as file:
        try:
            return _read_archive(file)
        except (ValueError, MemoryError):
            raise
        except Exception as error:  # zipfile and NumPy raise many kinds on damaged bytes
            raise ValueError(f"it is damaged, or not an .npz file ({error})") from error


def _read_archive(file: IO[bytes]) -> dict[str, Any]:
    size = os.fstat(file.fileno()).st_size
    with zipfile.ZipFile(file) as archive:
        if "header.npy" not in archive.namelist():
            raise ValueError("it has no header, so it is not a saved policy")
        header = json.loads(_read_member(archive, "header", "S", size).tobytes())
        if not isinstance(header, dict) or "linucb_format" not in header:
            raise ValueError("its header is not that of a saved policy")
        require_known_format(header["linucb_format"])
        return header | {name: _read_member(archive, name, ARRAYS[name], size) for name in ARRAYS}


def _read_member(archive: zipfile.ZipFile, name: str, kind: str, size: int) -> NDArray[Any]:
    info = archive.getinfo(f"{name}.npy")
    if info.compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{name} is compressed, which a saved policy never is")
    if max(info.file_size, info.compress_size) > size:
        raise ValueError(f"{name} claims {info.file_size} bytes in a file of {size}")
    content = archive.read(info)  # checks the CRC
    stream = io.BytesIO(content)
    if npy.read_magic(stream) != (1, 0):
        raise ValueError(f"{name} is not a version 1 .npy array")
    shape, _, dtype = npy.read_array_header_1_0(stream)
    if not dtype.str[1:].startswith(kind) or len(shape) > 1:
        raise ValueError(f"{name} has the wrong type or shape: {dtype} {shape}")
    held = len(content) - stream.tell()
    if (shape[0] if shape else 1) * dtype.itemsize != held:
        raise ValueError(f"{name} claims the shape {shape}, but holds {held} bytes")
    return np.frombuffer(content, dtype, offset=stream.tell()).astype(dtype.newbyteorder("="))
