"""Replacing a file whole, or not at all."""

import errno
import os
import stat
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

# Linux keeps an ACL in this attribute: a 4-byte version, then entries of (tag, rights, id).
_ACL = "system.posix_acl_access"
_ACL_ENTRY = struct.Struct("<HHI")
_OWNING_GROUP = 4


@contextmanager
def replacing(path: str | bytes | os.PathLike[str] | os.PathLike[bytes]) -> Iterator[BinaryIO]:
    """Yield a new file, which replaces `path` only if the block ends without an exception.

    It refuses what `open(path, "wb")` refuses, and anything but a regular file. Symbolic links are
    followed. The owner, group, mode and extended attributes are kept where the system allows.
    The folder must be writable, and other hard links keep the earlier content.
    """
    path = os.fsdecode(path)
    earlier = _writable_status(path)
    target = resolve(path)
    folder = os.path.dirname(target)
    temporary = os.path.join(folder, f".linucb-{os.urandom(8).hex()}.tmp")
    mode = 0o666 if earlier is None else earlier.st_mode & 0o600  # private until access is copied
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if earlier is not None:
                _copy_access(target, earlier, file.fileno())
            yield file
            file.flush()
            _sync(file.fileno())
        os.replace(temporary, target)
    except BaseException as error:
        with suppress(OSError):
            os.remove(temporary)
        if isinstance(error, OSError) and error.filename == temporary:
            reason = f"{error.strerror} (in putting a new file into {folder!r})"
            raise OSError(error.errno, reason, path) from None
        raise
    with suppress(OSError):  # Windows, and some file systems, cannot sync a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


def _sync(descriptor: int) -> None:
    """Wait until the file would survive a power cut."""
    os.fsync(descriptor)
    if sys.platform == "darwin":  # whose fsync leaves the data in the drive's cache
        import fcntl

        with suppress(OSError):  # not every file system has it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def _writable_status(path: str) -> os.stat_result | None:
    """Return the status of the file, or None if there is none. Raise if it may not be written."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        raise ValueError(f"path must name a regular file, and {path!r} is not one")
    os.close(os.open(path, os.O_WRONLY))  # a rename ignores the file's own permissions
    return status


def resolve(path: str) -> str:
    """Return the absolute name that `open` would write to.

    `realpath` alone would also accept "missing/" and "missing/../name".
    """
    target = path
    while os.path.islink(target):
        target = os.path.join(os.path.dirname(target), os.readlink(target))
    folder, name = os.path.split(target)
    is_deleted = os.path.exists(path) and not os.path.exists(target)  # but still open, in /dev/fd
    if not name or not os.path.isdir(folder or ".") or is_deleted:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    return os.path.join(os.path.realpath(folder), name)


def _copy_access(source: str, status: os.stat_result, descriptor: int) -> None:
    """Give an open file the owner, group, attributes and mode of `source`, as far as is allowed.

    If the group cannot be kept, users move between "group" and "others", so those get only the
    rights that both had. `shutil.copystat` would not cut them down.
    """
    if sys.platform == "win32":  # where a new file takes the permissions of its folder
        return
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    mode = stat.S_IMODE(status.st_mode)
    keeps_group = os.fstat(descriptor).st_gid == status.st_gid
    limit = 0o7 if keeps_group else (mode >> 3) & mode & 0o7

    names = _attribute_names(source)
    for name in names - {_ACL}:
        with suppress(OSError):
            os.setxattr(descriptor, name, os.getxattr(source, name))

    with suppress(OSError):  # if refused, the file stays private
        if _ACL in names:  # an ACL sets the mode too
            os.setxattr(descriptor, _ACL, _limit_group(os.getxattr(source, _ACL), limit))
        else:
            if _ACL in _attribute_names(descriptor):  # inherited from the folder
                os.removexattr(descriptor, _ACL)
            os.fchmod(descriptor, mode & (~0o77 | limit << 3 | limit))


def _attribute_names(file: str | int) -> set[str]:
    try:
        return set(os.listxattr(file))
    except (OSError, AttributeError):  # Python has listxattr only on Linux
        return set()


def _limit_group(acl: bytes, limit: int) -> bytes:
    """Return the ACL with the owning group's rights cut down to `limit`."""
    return acl[:4] + b"".join(
        _ACL_ENTRY.pack(tag, rights & limit if tag == _OWNING_GROUP else rights, who)
        for tag, rights, who in _ACL_ENTRY.iter_unpack(acl[4:])
    )
