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
import pandas as pd
import pytest

import linucb
from support import Player, close, posix_only, rewritten, run_python, state

MEAN = [0.5, -0.25, 0.125]
MATRIX = [[2, 0.5, 0], [0.5, 1, -0.25], [0, -0.25, 3]]
UNUSUAL = {
    "LinUCB": {"noise": 0.3, "prior_mean": MEAN, "prior_precision": MATRIX, "discount": 0.98},
    "LinTS": {"prior_mean": pd.Series(MEAN, index=["age", "größe", "3"]), "ridge": 2},
    "VectorLinUCB": {"prior_precision": [1, 2, 3]},
    "DisjointLinUCB": {"prior_precision": MATRIX, "discount": 0.993},
    "DisjointLinTS": {"noise": 0.5, "discount": 0.99},
    "HybridLinUCB": {"discount": 0.993},
}


class Annotated(linucb.LinUCB):
    __slots__ = ("__dict__", "slot")

    def __init__(self, note):
        super().__init__(2)
        self.note, self.slot = note, 1


class Slotted(linucb.LinUCB):
    __slots__ = ("__private", "slot", "unset")


def unusual(kind):
    """A policy that uses every saved field: a prior, a discount, an assigned ε, or growth."""
    player, settings = Player(kind), UNUSUAL[kind] | {"epsilon": 0.5}
    if kind == "VectorLinUCB":
        policy = linucb.VectorLinUCB(3, 1, ties="random", seed=5, **settings)
        policy.grow(3)
    else:
        policy = player.new(**settings)
    player.play(policy, 5)
    policy.epsilon = 0.25
    return policy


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


def test_priors_discounts_growth_and_epsilon_continue_bit_for_bit(player, path):
    policy = unusual(player.kind)
    policy.save(path)
    twins = [linucb.load(path), pickle.loads(pickle.dumps(policy)), policy.copy()]
    choices = player.play(policy, 20)
    for twin in twins:
        assert player.play(twin, 20) == choices
        assert state(twin) == state(policy)
    policy.reset()
    for twin in twins:
        twin.reset()
        assert (twin.epsilon, state(twin)) == (0.5, state(policy))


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


def test_a_subclass_keeps_its_slots():
    policy = Slotted(2)
    policy.slot, policy._Slotted__private = 1, 2
    for twin in (policy.copy(), pickle.loads(pickle.dumps(policy))):
        assert (twin.slot, twin._Slotted__private, hasattr(twin, "unset")) == (1, 2, False)


def test_plain_numpy_can_read_the_file(path):
    policy = Player("LinUCB").trained()
    policy.save(path)
    with np.load(path, allow_pickle=False) as file:
        header = json.loads(file["header"].item())
        assert (header["linucb_format"], header["sizes"]) == (4, {"dim": 3})
        w = np.zeros((3, 3))
        w[np.tril_indices(3)] = file["state/factors"]
        close(w @ policy.cholesky, np.eye(3))
        close(file["state/thetas"], policy.theta, 0)


def test_a_prior_is_saved_once_and_in_its_own_shape(path):
    linucb.VectorLinUCB(3, 50, prior_precision=MATRIX).save(path)
    with np.load(path) as file:
        assert file["settings/prior_precision"].tolist() == MATRIX


def test_an_absent_setting_or_field_has_its_default(path):
    def drop(members):
        header = members["header"]
        del header["columns"], header["settings"]["alpha"], header["state"]["discount_phase"]
        del header["state"]["initial_settings"]
        del header["state"]["couplings"], members["state/couplings"]

    policy = Player("LinUCB").trained()
    policy.save(path)
    assert state(linucb.load(rewritten(path, drop))) == state(policy)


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


def put(*keys, value):
    """An edit of one entry of a file's members, at any depth."""

    def change(members):
        for key in keys[:-1]:
            members = members[key]
        members[keys[-1]] = value

    return change


def setting(name, value):
    return put("header", "settings", name, value=value)


def field(*keys, value):
    return put("header", "state", *keys, value=value)


def replace(name, change):
    return lambda members: members.update({name: change(members[name])})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (put("header", "linucb_format", value=5), "format 5, from a newer linucb"),
        (put("header", "linucb_format", value="1"), "format version"),
        (put("header", "linucb_format", value=3), "its header lacks"),
        (put("header", "class", value="Oracle"), "no policy class 'Oracle'"),
        (put("header", "columns", value=3), "column roles are not a dict"),
        (put("header", "columns", "features", value="abc"), "not a list of names"),
        (put("header", "settings", value=3), "settings are not a dict"),
        (put("header", "tuning", value={}), "unknown key 'tuning'.*newer linucb"),
        (put("header", "sizes", "ids", value=3), "unknown size 'ids'.*newer linucb"),
        (put("extra", value=np.ones(2)), "unknown key 'extra'.*newer linucb"),
        (setting("gamma", 1), "unknown setting 'gamma'.*newer linucb"),
        (field("moments", value=1), "moments.*newer linucb"),
        (setting("ridge", 0), "ridge must be"),
        (setting("epsilon", -1), "epsilon must be"),
        (setting("discount", 2), "discount must be"),
        (field("initial_settings", "epsilon", value=2), "epsilon must be"),
        (field("initial_settings", "epsilon", value="0"), "cannot load"),
        (lambda members: members["header"].pop("sizes"), "lacks 'sizes'"),
        (put("header", "sizes", "dim", value=8192), "shapes disagree"),
        (put("state/factors", 0, value=0), "diagonal is not positive"),
        (put("state/factors", 2, value=-0.1), "diagonal is not positive"),
        (put("state/factors", 1, value=np.nan), "NaN"),
        (put("state/factors", 1, value=1e9), "less certain than its prior"),
        (put("state/thetas", -1, value=np.inf), "theta holds"),
        (put("state/totals", 1, value=-1), "total is negative"),
        (replace("state/thetas", lambda thetas: thetas[1:]), "shapes disagree"),
        (replace("state/totals", lambda totals: np.r_[totals, 0]), "shapes disagree"),
        (replace("state/thetas", lambda thetas: thetas.astype("f4")), "wrong type"),
        (replace("state/streams", lambda streams: streams.astype("f8")), "cannot load"),
        (put("state/thetas", value=np.array([None])), "wrong type"),
        (lambda members: members.pop("state/streams"), "lacks the array 'state/streams'"),
        (field("totals", value={"npz_member": "state/thetas"}), "lacks the array 'state/thetas'"),
    ],
)
def test_impossible_files_name_their_cause(player, path, change, message):
    player.trained().save(path)
    with pytest.raises(ValueError, match=message):
        linucb.load(rewritten(path, change))


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("LinUCB", lambda members: members.pop("settings/prior_mean"), "prior_mean"),
        ("LinUCB", put("settings/prior_mean", value=np.ones(4)), "prior_mean"),
        ("LinUCB", setting("prior_mean", "x"), "cannot load"),
        ("LinUCB", setting("ridge", 1), "not both"),
        ("LinUCB", replace("settings/prior_precision", np.ones_like), "positive definite"),
        ("LinUCB", replace("settings/prior_precision", lambda p: p * 1e3), "less certain"),
        ("LinUCB", field("discount_phase", value=1), "discount_phase is 1"),
        ("LinUCB", field("initial_members", value=1), "initial_members"),
        ("HybridLinUCB", setting("prior_mean", MEAN), "unknown setting 'prior_mean'"),
        ("HybridLinUCB", field("discount_phase", value=7), "not below 7"),
        ("HybridLinUCB", field("discount_phase", value=-1), "discount_phase is -1"),
        ("VectorLinUCB", field("initial_members", value=5), "initial_members"),
        ("VectorLinUCB", field("initial_members", value=0), "initial_members"),
        ("VectorLinUCB", field("initial_members", value=1.0), "cannot load"),
    ],
)
def test_an_impossible_prior_phase_or_growth_is_refused(path, kind, change, message):
    unusual(kind).save(path)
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
        linucb.load(rewritten(path, put("header", "sizes", value={"dim": 2, "n": 10**7})))
    claim = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        claim, {"descr": "<f8", "fortran_order": False, "shape": (10**9,)}
    )
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"state/factors.npy": claim.getvalue()}).items():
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
        linucb.load(rewritten(path, put("header", "sizes", value={"dim": 2, "arms": 3_000_000})))
