"""Sparse matrices, and rows that are mostly zeros, give the bits of dense arithmetic."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import linucb
from linucb import ArmSet, DisjointLinUCB, HybridLinUCB, LinTS, LinUCB, VectorLinUCB
from support import close, counted, model_arrays, state, trained_pair

FORMATS = ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"]


def mostly_zero(rng, *shape, share=0.05):
    return rng.normal(size=shape) * (rng.random(shape) < share)


def alike(policy, call, *dense, **options):
    """Call a policy on sparse forms of these matrices, and a copy of it on them as they are."""
    twin = policy.copy()
    given = [sparse.coo_array(x) if np.ndim(x) > 1 else x for x in dense]
    results = getattr(policy, call)(*given, **options), getattr(twin, call)(*dense, **options)
    assert_array_equal(*results, strict=True)
    assert state(policy) == state(twin)


@pytest.mark.parametrize("kind", ["matrix", "array"])
@pytest.mark.parametrize("layout", FORMATS)
@pytest.mark.parametrize("dtype", ["f8", "f4", "i1", "?"])
def test_every_format(rng, kind, layout, dtype):
    dense = (3 * mostly_zero(rng, 30, 6, share=0.4)).astype(dtype)
    rows, pair = getattr(sparse, f"{layout}_{kind}")(dense), [LinUCB(6), LinUCB(6)]
    for policy, x in zip(pair, (rows, dense), strict=True):
        policy.update(x, np.arange(30))
    assert state(pair[0]) == state(pair[1])
    assert_array_equal(pair[0].ucb(rows), pair[0].ucb(dense))
    assert_array_equal(ArmSet(rows).extended(rows), ArmSet(dense).extended(dense), strict=True)


@pytest.mark.parametrize("dtype", ["f8", "f4", "?"])
@pytest.mark.parametrize("index", ["i4", "i8"])
def test_entries_in_one_place_add_up(dtype, index):
    rows = sparse.csr_array((np.array([0.1, 1, 0.7], dtype), [2, 0, 2], [0, 0, 3]), (2, 3))
    rows.indices, rows.indptr = rows.indices.astype(index), rows.indptr.astype(index)
    assert_array_equal(ArmSet(rows), rows.toarray())
    assert rows.nnz == 3


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
def test_entries_in_one_place_add_up_in_the_order_of_toarray(rng, dtype, layout):
    values, places = rng.normal(size=600).astype(dtype), rng.integers(3, size=(2, 600))
    parts = (values, places) if layout == "coo" else (values, places[0], [0, 200, 400, 600])
    rows = getattr(sparse, f"{layout}_array")(parts, (3, 3))
    assert_array_equal(ArmSet(rows), rows.toarray(), strict=True)
    assert rows.nnz == 600


@pytest.mark.parametrize(("d", "share"), [(5, 0.5), (60, 0.1), (150, 0.02), (150, 0.3)])
@pytest.mark.parametrize("discount", [1, 0.99])
def test_every_call(rng, d, share, discount):
    def rows(*shape):
        return mostly_zero(rng, *shape, d, share=share)

    settings = {"seed": 1, "discount": discount, "ridge": 1}
    for n in (1, 7, 700):
        y, weight, mask = rng.normal(size=n), rng.choice([0, 1, 2], n), rng.random(300) < 0.05
        for policy in (LinUCB(d, ties="random", **settings), LinTS(d, **settings)):
            alike(policy, "update", rows(n), y, weight=weight)
            alike(policy, "width", rows(n))
            alike(policy, "top_k", rows(300), 5)
            alike(policy, "select", rows(300), available=mask)
            alike(policy, "top_k", rows(3, 40), 2)
            alike(policy, "mean", rows(3, 40))
        policy, labels = DisjointLinUCB(d, 40, **settings), rng.integers(2, size=n)
        alike(policy, "update", labels, rows(n), y, weight=weight)
        alike(policy, "ucb", rows(n))
        alike(policy, "select", rows(n))
        alike(policy, "top_k", rows(n), 2, available=np.arange(40) < 3)
        alike(policy, "select", rows(40), per_arm=True)
        alike(policy, "mean", rows(3, 40), per_arm=True)
        hybrid = HybridLinUCB(d, d, 3, **settings)
        alike(hybrid, "update", labels, rows(n), rows(n), y)
        alike(hybrid, "ucb", rows(n), rows(n, 3))
        vector = VectorLinUCB(d, 9, **settings)
        vector.select(rows(4))
        # A young member keeps its rows as they are, and a sparse row has no -0.0.
        alike(vector, "update", rows(n) + 0.0, y, members=labels)
        alike(vector, "update", rows(9) + 0.0, np.ones(9))
        alike(vector, "select", rows(4))
        alike(vector, "top_k", rows(9, 4), 2)


def test_one_row_replay_and_the_reference(rng):
    x, y, actions = (
        mostly_zero(rng, 200, 8, share=0.3),
        rng.normal(size=200),
        rng.integers(3, size=200),
    )
    rows = sparse.csr_array(x)
    results = [
        linucb.replay(DisjointLinUCB(8, 3, alpha=1), given, actions, y, 1 / 3)
        for given in (rows, x)
    ]
    assert state(results[0].policy) == state(results[1].policy)
    assert results[0].policy.select(rows[5]) == results[0].policy.select(x[5])
    pair = trained_pair(rng, 8)
    for policy in pair:
        policy.update(rows, y)
    close(*(policy.ucb(rows) for policy in pair))


def test_a_row_of_a_sparse_matrix_is_one_row():
    x = np.array([[0, 2.0, 1], [1, 0, 0]])
    pairs = [
        [make() for _ in range(2)]
        for make in (lambda: LinUCB(3, alpha=1), lambda: DisjointLinUCB(3, 2, alpha=1))
    ]
    for i, rows in enumerate((sparse.csr_matrix(x), x)):
        linear, per_arm = (pair[i] for pair in pairs)
        linear.update(rows[linear.select(rows)], 1.5)
        per_arm.update(per_arm.select(rows[0]), rows[0], 1.5, weight=2)
        assert_array_equal(linucb.Crossed(rows[0], rows), np.kron(x[0], x))
    assert all(state(ours) == state(dense) for ours, dense in pairs)


def test_python_hands_a_batch_over_without_making_it_dense(rng):
    """tracemalloc sees only Python and NumPy. test_allocation.cpp has the core's part."""
    n, d = 20_000, 200
    rows = sparse.csr_array((np.ones(n), rng.integers(d, size=n), np.arange(n + 1)), (n, d))
    policy, labels, y = DisjointLinUCB(d, 2, alpha=1), np.arange(n) % 2, np.ones(n)
    tracemalloc.start()
    with counted() as work:
        policy.update(labels, rows, y)
        policy.select(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * d / 10
    assert work.block_updates == 2
    assert work.mostly_zero >= 2 * n


@pytest.mark.parametrize("d", [48, 61, 200])
@pytest.mark.parametrize("arms", [1, 4, 11])
def test_one_context_skips_its_zeros(rng, d, arms):
    """A batch is scored in tiles, which skip nothing."""
    policy = DisjointLinUCB(d, arms, alpha=1)
    policy.update(rng.integers(arms, size=90), rng.normal(size=(90, d)), rng.normal(size=90))
    contexts = np.r_[mostly_zero(rng, 21, d, share=0.08), np.eye(d)[[0, -1]], np.zeros((1, d))]
    for name in ("mean", "width", "ucb", "select"):
        with counted() as batch:
            together = getattr(policy, name)(contexts)
        with counted() as single:
            assert_array_equal([getattr(policy, name)(x) for x in contexts], together)
        assert batch.mostly_zero == 0
        assert single.mostly_zero >= arms * len(contexts)


@pytest.mark.parametrize("d", [48, 61, 200])
def test_learning_skips_zeros_too(rng, d):
    """A zero that is replaced by 1e-300 is not skipped, and changes no normal number."""
    x, y = mostly_zero(rng, 30, d, share=0.03), rng.normal(size=30)
    pair, counts = [LinUCB(d, alpha=1), LinUCB(d, alpha=1)], []
    for policy, rows in zip(pair, (x, np.where(x == 0, 1e-300, x)), strict=True):
        with counted() as work:
            policy.update(rows, y)
        counts.append(work.mostly_zero)
    assert counts == [30, 0]
    close(*map(model_arrays, pair), 1e-290)
