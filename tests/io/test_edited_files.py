"""An edited file gives a ValueError or a working policy, in memory that follows the file's size."""

import io
import json
import pickle
import random
import sys

import numpy as np
import pytest

import linucb
from support import KINDS, ROOT, Player, rewritten, run_python, state

NUMBERS = [0, 1, -1, 2, 5, 8192, 10**7, 2**63 - 1, 2**64, 10**400, 0.5, 1e-320, 1e99, 1e308]
VALUES = [*NUMBERS, *KINDS, None, True, "", "\ud800", "random", "log_det", np.nan, np.inf]
VALUES += [[], {}, [1, 1], ["a", None], [[1]], {"dim": 3}, list(range(3000))]
KEYS = ["dim", "n", "shared_dim", "arms", "alpha", "noise", "ridge", "rule", "delta", "arm_bound"]


def edit_header(rng, members):
    """Replace, add or remove one entry, at any depth."""
    node = members["header"]
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (isinstance(node[key], dict | list) and node[key] and rng.random() < 0.8):
            break
        node = node[key]
    if rng.random() < 0.15:
        del node[key]
    else:
        added = isinstance(node, dict) and rng.random() < 0.15
        node[rng.choice(KEYS) if added else key] = json.loads(json.dumps(rng.choice(VALUES)))


def edit_array(rng, members):
    name = rng.choice(sorted(members.keys() - {"header"}))
    array, value = members[name], rng.choice([0, -1, 0.5, 3, 1e-320, 1e19, 1e99, 1e308, np.nan])
    with np.errstate(all="ignore"):
        entry = np.array(value).astype(np.result_type(array, value))  # −1 wraps in unsigned
        members[name] = rng.choice(
            [
                np.where(np.arange(array.size) == rng.randrange(array.size + 1), entry, array.flat),
                array * float(value),
                np.resize(array, rng.choice([0, 1, array.size + 1, 2 * array.size, 10_000])),
                array.astype(rng.choice(["f4", "i8", ">f8", ">u8"])),
                array.reshape(1, -1),
            ]
        )


def edited_files(folder, kind, count):
    """Write files that have one to three edits each, and return their paths."""
    rng, player, paths = random.Random(kind), Player(kind), []
    has_rules = kind in ("LinUCB", "VectorLinUCB", "DisjointLinUCB")
    originals = [(ROOT / "tests" / "saved" / "format-3" / f"{kind}.npz").read_bytes()]
    for settings in ({}, {"noise": 0.5} if has_rules else {"ridge": 2}):
        player.trained(**settings).save(buffer := io.BytesIO())
        originals.append(buffer.getvalue())

    def edit(members):
        for _ in range(rng.choice([1, 1, 2, 3])):
            rng.choice([edit_header, edit_array])(rng, members)

    for number in range(count):
        paths.append(folder / f"{kind}-{number}")
        paths[-1].write_bytes(rng.choice(originals))
        rewritten(paths[-1], edit)
    return paths


def require_working(policy, path):
    """It scores, chooses and learns, and it can be saved and loaded again."""
    x = np.ones((1, policy.dim)) / policy.dim
    assert state(pickle.loads(pickle.dumps(policy))) == state(policy)
    if isinstance(policy, linucb.VectorLinUCB):
        policy.update(x[policy.select(x)], np.ones(len(policy)))
    elif hasattr(policy, "arms"):
        policy.add_arm("one more")
        shared = (
            [np.ones((len(policy.arms), policy.shared_dim))]
            if hasattr(policy, "shared_dim")
            else []
        )
        assert np.isfinite(getattr(policy, "ucb", policy.width)(x[0], *shared)).all()
        policy.update(policy.select(x[0], *shared), x[0], *[rows[0] for rows in shared], 1)
    else:
        policy.update(x[policy.select(x)], 1)
    assert np.isfinite(policy.theta).all()
    policy.save(path)
    assert state(linucb.load(path)) == state(policy)
    policy.reset()


@pytest.mark.parametrize("kind", KINDS)
def test_an_edited_file_is_refused_or_works(tmp_path, kind):
    refusals, paths = [], edited_files(tmp_path, kind, 400)
    for path in paths:
        try:
            policy = linucb.load(path)
        except ValueError as error:
            refusals.append(str(error))
        else:
            require_working(policy, path)
    assert all(message.startswith("cannot load") for message in refusals)
    assert 0.5 < len(refusals) / len(paths) < 0.97


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_no_edited_file_takes_much_memory(tmp_path):
    paths = [path for kind in KINDS for path in edited_files(tmp_path, kind, 400)]
    assert max(path.stat().st_size for path in paths) < 300_000
    # The growth of the address space also counts memory that is allocated but never touched.
    code = """
        import contextlib, pathlib, re, sys, linucb
        def peak():
            return int(re.search(r"VmPeak:\\s*(\\d+)", open("/proc/self/status").read())[1])
        linucb.set_num_threads(1)
        before = peak()
        for path in pathlib.Path(sys.argv[1]).iterdir():
            with contextlib.suppress(ValueError):
                linucb.load(path)
        print(peak() - before)
    """
    quarantine = "detect_leaks=0:quarantine_size_mb=0"  # or AddressSanitizer keeps what is freed
    assert int(run_python(code, tmp_path, ASAN_OPTIONS=quarantine)) < 30_000  # kB
