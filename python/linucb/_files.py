"""The saved file: an uncompressed .npz with a JSON header. docs/saving.md gives the format."""

import contextlib
import io
import json
import os
import stat
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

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
    target = os.path.realpath(os.fsdecode(path))  # a symbolic link stays one
    if os.path.exists(target) and not os.path.isfile(target):
        raise ValueError(f"path must name a regular file, and {target!r} is not one")
    folder = os.path.dirname(target)
    temporary = os.path.join(folder, f".linucb-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
            np.savez(file, header=json.dumps(header).encode(), **members)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.remove(temporary)
        if isinstance(error, OSError) and error.filename == temporary:
            error.filename = target
        raise
    with contextlib.suppress(OSError):  # not every file system can sync a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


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
