"""Files and pickles: they continue bit for bit, and damage never passes for a policy."""

import copy
import io
import json
import os
import pickle
import signal
import subprocess
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest

import linucb
from support import ROOT, Player, close, posix_only, rewritten, run_python, state


class Annotated(linucb.LinUCB):
    __slots__ = ("__dict__", "slot")

    def __init__(self, note):
        super().__init__(2)
        self.note, self.slot = note, 1


@pytest.fixture
def path(tmp_path):
    return tmp_path / "policy"


def test_every_copy_continues_bit_for_bit(player, path):
    policy = player.trained(seed=1)
    policy.save(path)
    twins = [linucb.load(path), pickle.loads(pickle.dumps(policy))]
    quick = [policy.copy(), copy.copy(policy), copy.deepcopy(policy)]
    quick += [pickle.loads(pickle.dumps(policy, protocol)) for protocol in range(6)]
    assert all(type(t) is type(policy) and state(t) == state(policy) for t in twins + quick)
    choices = player.play(policy, 10_000)
    for twin in twins:
        assert player.play(twin, 10_000) == choices
        assert state(twin) == state(policy)
    assert os.listdir(path.parent) == ["policy"]


def test_settings_arms_and_the_origin_are_kept(path):
    policy = linucb.DisjointLinUCB(2, ["a\0", 2**63 - 1], alpha=0.1 + 0.2, ties="random")
    origin = state(policy)
    policy.add_arm("😀")
    policy.remove_arm("a\0")
    policy.alpha = 0
    policy.save(str(path))
    loaded = linucb.load(str(path))
    assert (loaded.arms, loaded.alpha) == ([2**63 - 1, "😀"], 0)
    loaded.reset()
    assert state(loaded) == origin
    ruled = linucb.LinUCB(2, noise=0.3, rule="worst_case", arm_bound=3, delta=0.2, seed=2**64 - 1)
    ruled.save(path)
    assert repr(linucb.load(path)) == repr(ruled)


def test_a_subclass_keeps_its_attributes():
    policy = Annotated(["kept"])
    for twin in (policy.copy(), pickle.loads(pickle.dumps(policy))):
        assert (type(twin), twin.note, twin.slot) == (Annotated, ["kept"], 1)
        assert twin.note is not policy.note


def test_plain_numpy_can_read_the_file(path):
    policy = Player("LinUCB").trained()
    policy.save(path)
    with np.load(path, allow_pickle=False) as file:
        assert json.loads(file["header"].item())["sizes"] == {"dim": 3}
        w = np.zeros((3, 3))
        w[np.tril_indices(3)] = file["factors"]
        close(w @ policy.cholesky, np.eye(3))
        close(file["thetas"], policy.theta, 0)


@pytest.mark.parametrize("suffix", ["npz", "pickle"])
def test_format_1_still_opens(first_player, suffix):
    """Each fixture is `player.trained()`. Never write them again: add a folder for a new format."""
    player = first_player
    file = ROOT / "tests" / "saved" / "format-1" / f"{player.kind}.{suffix}"
    loaded = linucb.load(file) if suffix == "npz" else pickle.loads(file.read_bytes())
    fresh = player.trained()
    assert repr(loaded) == repr(fresh)
    close(loaded.theta, fresh.theta, 1e-13)
    assert player.play(loaded, 50, seed=1) == player.play(fresh, 50, seed=1)


def test_no_truncation_or_changed_byte_passes_for_another_policy(player, path):
    policy = player.trained()
    policy.save(path)
    whole, expected = path.read_bytes(), state(policy)
    masks = [1 << bit for bit in range(8)] + [255] if player.kind == "LinUCB" else [1]
    cuts = (whole[:n] for n in range(len(whole)))
    flips = (
        whole[:i] + bytes([b ^ m]) + whole[i + 1 :] for i, b in enumerate(whole) for m in masks
    )
    refusals = []
    with path.open("r+b", buffering=0) as file:
        for content in (*cuts, *flips):
            file.seek(0)
            file.write(content)
            file.truncate(len(content))
            try:
                assert state(linucb.load(path)) == expected
            except ValueError as error:
                refusals.append(str(error))
    assert len(refusals) > len(whole)
    assert all(message.startswith("cannot load") for message in refusals)


def put(name, index, value):
    return lambda members: members[name].__setitem__(index, value)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (put("header", "linucb_format", 4), "format 4, from a newer linucb"),
        (put("header", "linucb_format", "1"), "format version"),
        (put("header", "class", "Oracle"), "no policy class 'Oracle'"),
        (put("header", "settings", {"ridge": 0}), "ridge must be"),
        (put("header", "settings", {"gamma": 1}), "no such sizes or settings"),
        (put("header", "columns", 3), "cannot load"),
        (lambda members: members["header"].pop("sizes"), "lacks 'sizes'"),
        (lambda members: members["header"]["sizes"].update(dim=8192), "shapes disagree"),
        (put("factors", 0, 0), "diagonal is not positive"),
        (put("factors", 2, -0.1), "diagonal is not positive"),
        (put("factors", 1, np.nan), "NaN"),
        (put("factors", 1, 1e9), "less certain than its prior"),
        (put("thetas", -1, np.inf), "theta holds"),
        (put("totals", 1, -1), "total is negative"),
        (lambda members: members.update(thetas=members["thetas"][1:]), "shapes disagree"),
        (lambda members: members.update(totals=np.r_[members["totals"], 0]), "shapes disagree"),
        (lambda members: members.update(thetas=np.array([None])), "wrong type"),
        (lambda members: members.pop("streams"), "streams"),
    ],
)
def test_impossible_files_name_their_cause(player, path, change, message):
    player.trained().save(path)
    with pytest.raises(ValueError, match=message):
        linucb.load(rewritten(path, change))


def test_foreign_files(path):
    linucb.LinUCB(2).save(path)
    with pytest.raises(ValueError, match="compressed"):
        linucb.load(rewritten(path, len, np.savez_compressed))
    np.savez(path, weights=np.ones(3))
    with pytest.raises(ValueError, match="not a saved policy"):
        linucb.load(path.with_suffix(".npz"))
    path.write_bytes(pickle.dumps(linucb.LinUCB(2)))
    with pytest.raises(ValueError, match=r"not an \.npz file"):
        linucb.load(path)
    with pytest.raises(FileNotFoundError):
        linucb.load(path.with_name("missing"))


def test_a_small_file_cannot_claim_a_huge_size(path):
    linucb.VectorLinUCB(2, 2).save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with pytest.raises(ValueError, match="shapes disagree"):
        linucb.load(rewritten(path, put("header", "sizes", {"dim": 2, "n": 10**7})))
    claim = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        claim, {"descr": "<f8", "fortran_order": False, "shape": (10**9,)}
    )
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"factors.npy": claim.getvalue()}).items():
            archive.writestr(name, content)
    tracemalloc.start()
    with pytest.raises(ValueError, match="claims the shape"):
        linucb.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


@posix_only("limit on a file's size")
def test_a_failed_write_leaves_the_earlier_file(path):
    linucb.LinUCB(2).save(path)
    before = path.read_bytes()
    code = """
        import resource, sys, linucb
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
        try: linucb.LinUCB(200).save(sys.argv[1])
        except OSError as error: print(error.strerror)
    """
    assert "too large" in run_python(code, path)
    assert (path.read_bytes(), os.listdir(path.parent)) == (before, ["policy"])


@posix_only("limit on a file's size")
def test_a_killed_writer_leaves_the_earlier_file(path):
    linucb.LinUCB(2).save(path)
    before = path.read_bytes()
    code = """if True:  # the system kills the writer part of the way through the file
        import resource, signal, sys, linucb
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        linucb.LinUCB(200).save(sys.argv[1])
    """
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == -signal.SIGXFSZ
    assert path.read_bytes() == before


@posix_only("modes")
def test_links_and_permissions_survive(path):
    linucb.LinUCB(2).save(path)
    path.chmod(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    linucb.LinUCB(3).save(link)
    assert (link.is_symlink(), linucb.load(path).dim, path.stat().st_mode & 0o777) == (
        True,
        3,
        0o600,
    )


def test_a_folder_and_a_missing_folder_are_refused(path):
    with pytest.raises(ValueError, match="regular file"):
        linucb.LinUCB(2).save(path.parent)
    with pytest.raises(FileNotFoundError, match="missing"):
        linucb.LinUCB(2).save(path.parent / "missing" / "policy")


def test_a_count_of_arms_in_a_file_is_refused_before_it_is_allocated(path):
    linucb.DisjointLinUCB(2, 2).save(path)
    with pytest.raises(ValueError, match="not a list of labels"):
        linucb.load(rewritten(path, put("header", "sizes", {"dim": 2, "arms": 3_000_000})))
