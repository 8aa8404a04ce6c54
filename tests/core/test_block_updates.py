"""Learning by matrix products gives the model of the rows one by one, or gives way to rotations."""

import numpy as np
import pytest

import linucb
from linucb import LinUCB
from support import close, counted, prior, sphere, state


def readings(policy):
    return {"theta": policy.theta, "gram": policy.gram, "log_det": policy.log_det_ratio}


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("d", [1, 7, 8, 25, 61])
def test_every_length_of_batch_equals_the_reference(rng, d, dtype):
    settings = prior(rng, d)
    policy, reference = LinUCB(d, **settings), linucb.reference.LinUCB(d, **settings)
    for n in (31, 32 + d // 8, 126, 127, 128, 300, 2032, 2033, 4500):
        x = sphere(rng, n, d).astype(dtype, order="CF"[n % 2])
        y, weights = rng.normal(size=n), rng.choice([0, 0.5, 1], n)
        with counted() as work:
            policy.update(x, y, weight=weights)
        reference.update(x, y, weight=weights)
        assert (work.block_updates, work.compressed) == (n > 31, 0)
        close(readings(policy), readings(reference))


@pytest.mark.parametrize(("n", "compressed"), [(60, 0), (500, 500)])
def test_collinear_rows_are_learned_by_rotations(rng, n, compressed):
    x = 1e3 * rng.normal(size=(n, 3)) @ rng.normal(size=(3, 20))
    y, batch, rows = rng.normal(size=n), LinUCB(20, alpha=1), LinUCB(20, alpha=1)
    with counted() as work:
        batch.update(x, y)
    for row, reward in zip(x, y, strict=True):
        rows.update(row, reward)
    assert (work.block_updates, work.compressed) == (0, compressed)
    close(batch.width(np.eye(20)), rows.width(np.eye(20)))
    close(batch.mean(x), rows.mean(x))


def test_columns_of_any_scale_are_no_reason_to_give_way(rng):
    scales = 10.0 ** rng.uniform(-4, 4, 12)
    x, y = rng.normal(size=(400, 12)), rng.normal(size=400)
    scaled, plain = LinUCB(12, prior_precision=scales**2), LinUCB(12, alpha=1)
    with counted() as work:
        scaled.update(x * scales, y)
    plain.update(x, y)
    assert work.block_updates == 1
    close(scaled.ucb(x * scales), plain.ucb(x), 1e-13)


@pytest.mark.parametrize("shape", ["diagonal", "matrix"])
@pytest.mark.parametrize("d", [40, 53])
def test_merging_and_forgetting_go_by_blocks(rng, d, shape):
    settings, x, y = prior(rng, d, shape), sphere(rng, 60, d), rng.normal(size=60)
    results = []
    for module in (linucb, linucb.reference):
        policy, other = module.LinUCB(d, **settings), module.LinUCB(d, **settings)
        policy.update(x[:30], y[:30])
        other.update(x[30:], y[30:])
        with counted() as work:
            policy.merge(other)
            policy.forget(0.3)
        assert work.block_updates == 2 * (module is linucb)
        results.append(readings(policy))
    close(*results)


def test_the_bits_do_not_depend_on_the_threads(rng):
    x, y, before = sphere(rng, 9000, 150), rng.normal(size=9000), linucb.get_num_threads()
    states = []
    try:
        for threads in (1, 2, 5):
            linucb.set_num_threads(threads)
            policy = LinUCB(150)
            policy.update(x, y)
            states.append(state(policy))
    finally:
        linucb.set_num_threads(before)
    assert states[0] == states[1] == states[2]
