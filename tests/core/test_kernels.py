"""The kernels against the reference, across every lane, tile and block edge, on each CPU path."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linucb
from linucb import _core
from support import RADII, ROOT, close, sphere, trained_pair

DIMS = [*range(1, 20), 23, 24, 25, 31, 32, 33, 40, 41, 50, 63, 64, 65, 129]
COUNTS = [*range(1, 28), 47, 48, 49, 239, 240, 241, 242, 265, 481, 1000]


@pytest.mark.parametrize("d", DIMS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_scores_and_choices_match_the_reference(d, dtype):
    rng = np.random.default_rng(d)
    policy, reference = trained_pair(rng, d, rows=d + 5, **RADII[d % 4])
    arms = sphere(rng, COUNTS[-1], d).astype(dtype)
    scores = reference.ucb(arms)
    for name in ("mean", "width", "ucb"):
        close(getattr(policy, name)(arms), getattr(reference, name)(arms))
    for count in COUNTS:
        close(policy.ucb(arms[:count]), scores[:count])
        close(scores[policy.select(arms[:count])], scores[:count].max())
        close(scores[policy.top_k(arms[:count], 5)], -np.sort(-scores[:count])[:5])


@pytest.mark.parametrize("d", DIMS)
def test_equal_rows_get_equal_bits_wherever_they_sit(d):
    rng = np.random.default_rng(d)
    policy, _ = trained_pair(rng, d)
    row = rng.normal(size=d).astype(np.float32)
    for score in (policy.mean, policy.width, policy.ucb):
        expected = score(row)
        for count in [1, 2, 3, 7, 9, 17, 25, 26, 50, 243]:
            for dtype in (np.float64, np.float32):
                rows = np.tile(row, (count, 1)).astype(dtype)
                spaced = np.repeat(rows, 2, axis=1)[::-1, ::2]
                for arms in (rows, np.asfortranarray(rows), spaced):
                    assert_array_equal(score(arms), expected)
    assert policy.ucb(row) == policy.mean(row) + policy.radius * policy.width(row)


@pytest.mark.parametrize("d", DIMS)
@pytest.mark.parametrize("n", [1, 31, 127, 128, 129, 400])
def test_incremental_equals_batch_equals_the_reference(d, n):
    rng = np.random.default_rng(d * n)
    x = np.asarray(sphere(rng, n, d), [float, np.float32][n % 2], "CF"[d % 2])
    y, weights = rng.normal(size=n), rng.choice([0, 0.3, 1, 2], size=n) if d % 3 else np.ones(n)
    batch, single, reference = (
        linucb.LinUCB(d, alpha=1),
        linucb.LinUCB(d, alpha=1),
        linucb.reference.LinUCB(d, alpha=1),
    )
    batch.update(x, y, weight=weights if d % 3 else None)
    reference.update(x, y, weight=weights)
    for row, reward, weight in zip(x, y, weights, strict=True):
        single.update(row, reward, weight=weight)
    for policy in (batch, single):
        for name in ("theta", "gram", "cholesky", "log_det_ratio", "rounds"):
            close(getattr(policy, name), getattr(reference, name))


ON_EVERY_SET = [
    "core/test_kernels.py",
    "core/test_screening.py",
    "core/test_fast_paths.py",
    "core/test_small_rounds.py",
    "core/test_embeddings.py::test_no_scan_follows_a_change",
    "policies/test_equals_reference.py::test_scores_and_choices_at_the_edges",
    "policies/test_batches.py::test_decisions_at_the_edges",
    "policies/test_batches.py::test_decisions_over_a_run",
    "policies/test_stability.py",
    "policies/test_named_arms.py",
    "policies/test_vector.py::test_small_policies_on_common_arms_equal_separate_ones",
    "core/test_search.py::test_top_k_with_everything_changing",
    "core/test_search.py::test_thompson_sampling_over_a_run",
    "simulation/test_simulate.py::test_runs_played_abreast_equal_runs_played_alone",
    "io/test_released.py",
]
OTHER_SETS = sorted({*_core.instruction_sets()} - {_core.instruction_set()})


@pytest.mark.skipif(not OTHER_SETS, reason="this CPU has one instruction set")
@pytest.mark.parametrize("isa", OTHER_SETS or [None])
def test_every_other_instruction_set(isa, monkeypatch):
    monkeypatch.setenv("LINUCB_ISA", isa)
    command = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", *ON_EVERY_SET]
    command += ["-k", "not every_other and not ten_million"]
    done = subprocess.run(command, cwd=ROOT / "tests", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    info = subprocess.check_output([sys.executable, "-m", "linucb", "info"], text=True)
    assert f"instruction set  {isa} " in info
