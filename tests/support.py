"""Data and comparisons that several test files use."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import textwrap
import types
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linucb
from linucb import _core
from skips import skip_on_this_platform

ROOT = Path(__file__).parent.parent
# The rows of the files in tests/saved: sin(i²)/2, written out since the last bit of sin varies.
SAVED_ROWS = np.array(
    [
        [0.42073549240394825, -0.3784012476539641, 0.2060592426208783],
        [-0.14395165833253265, -0.06617587504888651, -0.4958894267215579],
        [-0.4768763263797359, 0.4600130190983953, -0.3149439971372269],
        [-0.2531828205548794, 0.49940761236178977, -0.24551079694923467],
    ]
)
RADII = [
    {"alpha": 0.7},
    {"noise": 0.3, "theta_bound": 1.0},
    {"noise": 0.3, "rule": "log_det", "ridge": 0.5, "theta_bound": 1.0, "delta": 0.1},
    {"noise": 0.3, "rule": "worst_case", "theta_bound": 2.0},
]


def sphere(rng, *shape):
    x = rng.normal(size=shape)
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def close(actual, expected, tolerance=1e-10):
    """Compare two arrays, or two dicts of arrays, with no broadcasting."""
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        for name in expected:
            close(actual[name], expected[name], tolerance)
        return
    assert np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=False)


def prior(rng, d, shape="matrix"):
    """The keywords of a prior with a mean alone, or also a diagonal or a full precision."""
    root = rng.normal(size=(d, d))
    precisions = {"diagonal": rng.uniform(0.2, 5, d), "matrix": root @ root.T / d + 0.2 * np.eye(d)}
    return {"prior_mean": sphere(rng, d), "prior_precision": precisions.get(shape)}


def textbook(settings):
    """These settings, with a ridge of 1 if the policy would otherwise tune itself."""
    names = "alpha", "noise", "ridge", "prior_mean", "prior_precision"
    return (
        settings
        if any(settings.get(name) is not None for name in names)
        else settings | {"ridge": 1}
    )


def trained_pair(rng, d, rows=30, kind="LinUCB", **settings):
    """A policy and its reference, after the same rows."""
    pair = [getattr(module, kind)(d, **settings) for module in (linucb, linucb.reference)]
    x, y = sphere(rng, rows, d), rng.normal(size=rows)
    for policy in pair:
        policy.update(x, y)
    return pair


def state(policy, with_lineage=False):
    """Everything that a policy would save, in a form that compares bit for bit.

    The lineage differs between two policies that have each learned the same rows.
    """

    def frozen(value):
        if isinstance(value, dict):
            return {key: frozen(part) for key, part in value.items()}
        return value.tobytes() if isinstance(value, np.ndarray) else value

    saved = policy._take_snapshot()
    if not with_lineage:
        del saved["state"]["lineage"]
    return frozen(saved)


def unrelated_copy(policy):
    """A copy with a lineage of its own, as if it had learned the same rows for itself."""
    saved, twin = policy._take_snapshot(), policy.copy()
    origin = secrets.randbits(63)
    saved["state"]["lineage"] = np.array([1, 0, origin, origin, 1], np.uint64)
    twin._restore_snapshot(saved)
    return twin


def model_arrays(policy):
    """The arrays that hold all that a policy has learned."""
    saved = policy._take_snapshot()["state"]
    return {name: saved[name] for name in _core.model_arrays}


@contextlib.contextmanager
def refused(policy, error, message=None):
    """The block must raise this error, and leave the policy as it was."""
    before = state(policy, with_lineage=True)
    with pytest.raises(error, match=message):
        yield
    assert state(policy, with_lineage=True) == before


def rewritten(path, change, save=np.savez):
    """Call change(members) on a saved file, whose header is then a dict."""
    with np.load(path) as file:
        members = dict(file)
    members["header"] = json.loads(members["header"].item())
    change(members)
    with path.open("wb") as file:
        save(file, **members | {"header": json.dumps(members["header"]).encode()})
    return path


@contextlib.contextmanager
def counted():
    """Runs a block on one thread, and then holds the work that the core did in it."""
    work, threads = types.SimpleNamespace(), linucb.get_num_threads()
    linucb.set_num_threads(1)
    _core.take_counts()
    try:
        yield work
        vars(work).update(_core.take_counts())
    finally:
        linucb.set_num_threads(threads)


def posix_only(reason):
    return pytest.mark.skipif(os.name != "posix", reason=f"Windows has no {reason}")


def symlink(target, name):
    """Make a symbolic link, or skip the test: on Windows that takes a privilege."""
    with contextlib.suppress(OSError):
        os.symlink(target, name, os.path.isdir(Path(name).parent / target))
    if os.name != "posix" and not os.path.islink(name):
        skip_on_this_platform("this user cannot make symbolic links")
    assert os.path.islink(name)


def run_python(code, *arguments, timeout=120, **environment):
    """Run code in a new interpreter, which must succeed, and return what it printed."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Player:
    """One class of policy behind calls that are the same for all of them."""

    dim = 3

    def __init__(self, kind):
        self.kind = kind
        self.sizes = {
            "VectorLinUCB": (self.dim, 4),
            "DisjointLinUCB": (self.dim, ["a", 7, "é", -1]),
            "DisjointLinTS": (self.dim, ["a", 7, "é", -1]),
            "HybridLinUCB": (self.dim, 2, ["a", 7, "é", -1]),
        }.get(kind, (self.dim,))

    def new(self, **settings):
        if not self.kind.endswith("TS"):
            settings.setdefault("ties", "random")
        return getattr(linucb, self.kind)(*self.sizes, **textbook({"seed": 5} | settings))

    def decide(self, policy, x):
        """A choice on features made from x, (4, 3). The first two arms tie."""
        x = x[[0, 0, 2, 3]]
        if self.kind.startswith("Disjoint"):
            return policy.select(x[0] * (x[2, 0] > 0))
        if self.kind == "HybridLinUCB":
            return policy.select(x[0] * (x[2, 0] > 0), x[:, :2])
        return np.asarray(policy.select(x)).tolist()

    def learn(self, policy, x, y, **options):
        """Learn four rows: x is (4, 3) and y is (4,)."""
        if self.kind.startswith("Disjoint"):
            policy.update(self.sizes[-1], x, y, **options)
        elif self.kind == "HybridLinUCB":
            policy.update(self.sizes[-1], x, np.asarray(x)[:, :2] ** 2, y, **options)
        else:
            policy.update(x, y, **options)

    def play(self, policy, rounds, seed=0):
        rng, choices = np.random.default_rng(seed), []
        for x in rng.uniform(-0.5, 0.5, (rounds, 4, self.dim)):
            choices.append(self.decide(policy, x))
            self.learn(policy, x, x[:, 0] - x[:, 1] ** 2)
        return choices

    def trained(self, rounds=5, seed=0, **settings):
        policy = self.new(**settings)
        self.play(policy, rounds, seed)
        return policy

    def widths(self, policy, x):
        """Each model's width of x, (3,), with no shared features."""
        if self.kind == "VectorLinUCB":
            return np.array([member.width(x) for member in policy])
        shared = [np.zeros((4, 2))] * (self.kind == "HybridLinUCB")
        return np.atleast_1d(policy.width(x, *shared))


KINDS = ["LinUCB", "LinTS", "VectorLinUCB", "DisjointLinUCB", "HybridLinUCB", "DisjointLinTS"]
