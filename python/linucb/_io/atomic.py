"""Replacing a file whole, or not at all."""

from __future__ import annotations

import errno
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

_ACL = "system.posix_acl_access"  # the extended attribute in which Linux keeps a file's ACL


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
                _copy_access(target, earlier, file)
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


def _copy_access(source: str, status: os.stat_result, file: BinaryIO) -> None:
    """Give a new, private file the owner, group and permissions of `source`.

    Nobody gains a right, even for a moment: if the system refuses a step, the file stays private.
    """
    if sys.platform == "win32":  # where a new file takes the permissions of its folder
        return
    descriptor = file.fileno()
    with suppress(OSError):  # only root may give a file away
        os.fchown(descriptor, status.st_uid if os.geteuid() == 0 else -1, status.st_gid)
    keeps_group = os.fstat(descriptor).st_gid == status.st_gid

    with suppress(OSError):
        if _has_acl(descriptor):  # from the folder; a wider mode would bring it into force
            os.removexattr(descriptor, _ACL)
        if keeps_group:
            if _has_acl(source):  # copystat hides a failure, and the mode alone may allow more
                os.setxattr(descriptor, _ACL, os.getxattr(source, _ACL))
            # A name can be swapped for a link, but only Linux's copystat takes a descriptor.
            shutil.copystat(source, descriptor if sys.platform == "linux" else file.name)  # type: ignore[arg-type]
            os.utime(descriptor)  # copystat has set the earlier file's times
        elif not _has_acl(source):
            # Users move between "group" and "others", so each gets only the rights that both had.
            common = (status.st_mode >> 3) & status.st_mode & 0o7
            os.fchmod(descriptor, (status.st_mode & 0o700) | (common << 3) | common)


def _has_acl(file: str | int) -> bool:
    try:
        return sys.platform == "linux" and _ACL in os.listxattr(file)
    except OSError:  # a file system without extended attributes
        return False
