"""A file is replaced whole or not at all, and otherwise as `open(path, "wb")` would write it."""

import contextlib
import errno
import os
import stat
import struct
import sys
import tempfile
from pathlib import Path

import pytest

import linucb
from linucb._io.atomic import replacing
from skips import skip_on_this_platform
from support import posix_only, symlink

ACL = "system.posix_acl_access"
ALICE, BOB, CAROL, TEAM = 1234, 1235, 1236, 2000
IS_ROOT = os.name == "posix" and os.geteuid() == 0
needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root can act as other users")


@pytest.fixture
def notes(monkeypatch):
    """A file in a current folder that every user can reach, which pytest's own folders are not."""
    with tempfile.TemporaryDirectory() as folder, monkeypatch.context() as patch:
        os.chmod(folder, 0o777)
        patch.chdir(folder)
        Path("notes").write_bytes(b"old")
        yield Path("notes")


@contextlib.contextmanager
def acting_as(user, groups=()):
    """Gives up root's rights for a block. An ordinary user stays who they are."""
    if not IS_ROOT:
        yield
        return
    own_group, own_groups = os.getegid(), os.getgroups()
    try:
        os.setgroups(groups)
        os.setegid(user)
        os.seteuid(user)
        yield
    finally:
        os.seteuid(0)
        os.setegid(own_group)
        os.setgroups(own_groups)


def write(path):
    with replacing(path) as file:
        file.write(b"new")


def access(file):
    status = os.stat(file)
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)


def contents():
    return {str(file): file.read_bytes() for file in Path().rglob("*") if file.is_file()}


def acl(user, group_rights):
    """Lets the owner and one more user read and write."""
    entries = [(1, 6, -1), (2, 6, user), (4, group_rights, -1), (16, 6, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def set_attribute(path, name, value):
    try:
        os.setxattr(path, name, value)
    except (OSError, AttributeError):
        skip_on_this_platform(f"this file system has no {name}")


def raising(error):
    def call(*arguments, **options):
        raise error

    return call


def test_a_new_file_has_the_mode_that_open_gives(notes):
    write("new")
    assert access("new") == access(notes)


@posix_only("modes")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o755, 0o200])
def test_the_mode_is_kept_and_never_exceeded(notes, mode, monkeypatch):
    notes.chmod(mode)
    seen, fchown = [], os.fchown

    def spy(descriptor, *owners):
        seen.append(access(descriptor)[2])
        fchown(descriptor, *owners)

    monkeypatch.setattr(os, "fchown", spy)
    with replacing(notes) as file:
        assert access(file.fileno())[2] == mode
    assert seen[0] == mode & 0o600
    assert access(notes)[2] == mode


@needs_root
def test_save_keeps_the_owner_and_group(notes):
    os.chown(notes, ALICE, TEAM)
    notes.chmod(0o640)
    linucb.LinUCB(3).save(notes)
    assert (access(notes), linucb.load(notes).dim) == ((ALICE, TEAM, 0o640), 3)


@needs_root
@pytest.mark.parametrize(
    ("owner", "groups", "mode", "expected"),
    [
        (ALICE, [TEAM], 0o660, (BOB, TEAM, 0o660)),
        (ALICE, [], 0o666, (BOB, BOB, 0o666)),
        (BOB, [], 0o640, (BOB, BOB, 0o600)),
        (BOB, [], 0o604, (BOB, BOB, 0o600)),
    ],
)
def test_an_owner_or_group_that_cannot_be_kept(notes, owner, groups, mode, expected):
    os.chown(notes, owner, TEAM)
    notes.chmod(mode)
    with acting_as(BOB, groups):
        write(notes)
    assert (access(notes), notes.read_bytes()) == (expected, b"new")


def test_attributes_and_the_acl_are_kept(notes):
    attributes = {"user.origin": b"here", ACL: acl(CAROL, 4)}
    for name, value in attributes.items():
        set_attribute(notes, name, value)
    write(notes)
    assert {name: os.getxattr(notes, name) for name in attributes} == attributes


@needs_root
def test_an_acl_gives_another_group_no_rights(notes):
    os.chown(notes, BOB, TEAM)
    set_attribute(notes, ACL, acl(CAROL, 6))
    set_attribute(notes, "user.origin", b"here")
    with acting_as(BOB):
        write(notes)
    assert os.getxattr(notes, ACL) == acl(CAROL, 0)
    assert os.getxattr(notes, "user.origin") == b"here"


def test_an_acl_that_cannot_be_copied_leaves_the_file_private(notes, monkeypatch):
    set_attribute(notes, ACL, acl(CAROL, 0))
    monkeypatch.setattr(os, "setxattr", raising(OSError(errno.EINVAL, "no")))
    write(notes)
    assert access(notes)[2] == 0o600


def test_the_new_file_has_the_time_of_the_write(notes):
    os.utime(notes, (1000, 1000))
    with replacing(notes):
        pass
    assert notes.stat().st_mtime > 1000


def test_only_a_new_file_inherits_the_folders_acl(notes):
    set_attribute(".", "system.posix_acl_default", acl(CAROL, 4))
    write(notes)
    write("new")
    assert ACL not in os.listxattr(notes)
    assert ACL in os.listxattr("new")


@posix_only("modes")
def test_a_file_system_that_refuses_modes_and_owners(notes, monkeypatch):
    notes.chmod(0o644)
    for name in ("chmod", "fchmod", "fchown", "listxattr"):
        monkeypatch.setattr(os, name, raising(OSError(errno.ENOTSUP, "no")), raising=False)
    write(notes)
    assert (contents(), access(notes)[2]) == ({"notes": b"new"}, 0o600)


def test_a_read_only_file_is_refused(notes):
    notes.chmod(0o444)
    with acting_as(BOB), contextlib.suppress(PermissionError), notes.open("r+"):
        skip_on_this_platform("this user may write to a read-only file")
    with acting_as(BOB), pytest.raises(PermissionError, match="'notes'"):
        write(notes)
    assert contents() == {"notes": b"old"}


@posix_only("modes")
def test_a_read_only_folder_is_named(notes):
    notes.chmod(0o666)
    os.chmod(".", 0o555)
    with acting_as(BOB), pytest.raises(PermissionError, match=f"{Path.cwd().name}.*'notes'"):
        write(notes)
    assert contents() == {"notes": b"old"}


def test_another_hard_link_keeps_the_earlier_content(notes):
    os.link(notes, "backup")
    write(notes)
    assert contents() == {"notes": b"new", "backup": b"old"}


@posix_only("POSIX rules for paths")
@pytest.mark.parametrize(
    "path",
    ["notes/", "notes/.", "notes/../x", "new/.", "new/../notes", "loop", "astray"],
)
def test_a_path_that_open_refuses(notes, path):
    os.symlink("loop", "loop")
    os.symlink("new/../notes", "astray")
    with pytest.raises(OSError, match=f"'{path}'"):
        write(path)
    assert contents() == {"notes": b"old"}


@pytest.mark.parametrize("path", ["", "new/", "new/x", "notes/x"])
def test_a_path_that_open_refuses_everywhere(notes, path):
    with pytest.raises(OSError, match=f"'{path}'"):
        write(path)
    assert contents() == {"notes": b"old"}


@posix_only("POSIX rules for paths")
@pytest.mark.parametrize(
    ("path", "written"),
    [(b"bytes", "bytes"), ("a" * 255, "a" * 255), ("a/dangling", "a/b/new"), ("down/../x", "a/x")],
    ids=["bytes", "longest name", "dangling link", "parent of a link"],
)
def test_a_path_that_open_accepts(notes, path, written):
    os.makedirs("a/b")
    os.symlink("b/new", "a/dangling")
    os.symlink("a/b", "down")
    write(path)
    assert Path(written).read_bytes() == b"new"
    assert os.path.samefile(path, written)


def test_a_symbolic_link_is_followed(notes):
    symlink("notes", "link")
    write("link")
    assert (notes.read_bytes(), os.path.islink("link")) == (b"new", True)


def test_a_device_is_refused():
    with pytest.raises(ValueError, match="regular file"):
        write(os.devnull)


@posix_only("mkfifo")
def test_a_pipe_is_refused(notes):
    os.mkfifo("pipe")
    with pytest.raises(ValueError, match="regular file"):
        write("pipe")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_deleted_file_is_refused(notes):
    with notes.open() as file:
        notes.unlink()
        with pytest.raises(FileNotFoundError):
            write(f"/proc/self/fd/{file.fileno()}")
    assert contents() == {}


@pytest.mark.skipif(os.name == "posix", reason="POSIX lets an open file be replaced")
def test_a_file_that_is_open_stays_as_it_was(notes):
    with notes.open(), pytest.raises(PermissionError, match="'notes'"):
        write(notes)
    assert contents() == {"notes": b"old"}


@posix_only("fcntl")
@pytest.mark.parametrize("is_supported", [True, False])
def test_macos_empties_the_drives_cache_before_and_after_the_rename(
    notes, is_supported, monkeypatch
):
    fcntl, calls = pytest.importorskip("fcntl"), []

    def spy(descriptor, command):
        calls.append((command, notes.read_bytes()))
        if not is_supported:
            raise OSError(errno.ENOTSUP, "no")

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
        patch.setattr(fcntl, "fcntl", spy)
        write(notes)
    assert calls == [(51, b"old"), (51, b"new")]


def test_a_change_of_folder_during_the_write(notes):
    os.mkdir("a")
    with replacing(notes) as file:
        file.write(b"new")
        os.chdir("a")
    os.chdir("..")
    assert contents() == {"notes": b"new"}


@pytest.mark.parametrize(
    "step", [pytest.param("fchown", marks=posix_only("fchown")), "fsync", "replace"]
)
def test_ctrl_c_leaves_only_the_earlier_file(notes, step, monkeypatch):
    monkeypatch.setattr(os, step, raising(KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        write(notes)
    assert contents() == {"notes": b"old"}


def test_ctrl_c_in_the_block_leaves_only_the_earlier_file(notes):
    with pytest.raises(KeyboardInterrupt), replacing(notes):
        raise KeyboardInterrupt
    assert contents() == {"notes": b"old"}
