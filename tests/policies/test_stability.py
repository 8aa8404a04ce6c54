"""Ill-conditioned streams and long runs, against exact arithmetic and QR."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import solve_triangular

from linucb import DisjointLinUCB, HybridLinUCB, LinUCB, VectorLinUCB
from support import refused, sphere

PAIRS = 1000.0 * np.array([(12, 34), (56, 7), (89, 21), (43, 65), (9, 87), (71, 52)])
STREAMS = {
    "intercept and time": (np.c_[np.ones(40), 1.7e9 + 60 * np.arange(40)], 1.0),
    "time": (1.7e9 + 60 * np.arange(40.0)[:, None], 1.0),
    "collinear": (np.c_[PAIRS, PAIRS.sum(axis=1)], 1e-6),
}


def exact(rows, rewards, ridge, x):
    """The mean and the squared width of x, in rational arithmetic."""
    rows, rewards, x = (np.frompyfunc(Fraction, 1, 1)(a) for a in (rows, rewards, x))
    system = np.c_[rows.T @ rows + np.diag([Fraction(ridge)] * len(x)), rows.T @ rewards, x]
    for i in range(len(x)):
        system[i] /= system[i, i]
        others = np.arange(len(x)) != i
        system[others] -= np.outer(system[others, i], system[i])
    return (x @ system[:, -2:]).astype(float)


def squared_widths_before(rows, ridge):
    policy, squares = LinUCB(rows.shape[1], ridge=ridge), []
    for row in rows:
        squares.append(policy.width(row) ** 2)
        policy.update(row, 1)
    return squares


def test_the_known_values():
    assert_allclose(squared_widths_before(*STREAMS["intercept and time"])[1:3], [1, 0.5], atol=5e-7)
    assert_allclose(squared_widths_before(*STREAMS["time"])[1:5], 1 / np.arange(1, 5), atol=5e-7)
    assert squared_widths_before(*STREAMS["collinear"])[5] == pytest.approx(0.415621, abs=5e-7)


@pytest.mark.parametrize(("rows", "ridge"), STREAMS.values(), ids=STREAMS)
@pytest.mark.parametrize("how", ["singly", 2, 31, 32, 33, 41, 100, "batch", "merged", "forgetting"])
def test_streams_match_exact_arithmetic(rng, rows, ridge, how):
    rows = np.tile(rows, (20, 1))
    rewards, policy = rng.normal(size=len(rows)), LinUCB(rows.shape[1], ridge=ridge)
    if how == "singly":
        for row, reward in zip(rows, rewards, strict=True):
            policy.update(row, reward)
    elif isinstance(how, int):
        for i in range(0, len(rows), how):
            policy.update(rows[i : i + how], rewards[i : i + how])
    elif how == "merged":
        for shard in np.array_split(np.arange(len(rows)), 7):
            other = LinUCB(policy.dim, ridge=ridge)
            other.update(rows[shard], rewards[shard])
            policy.merge(other)
    else:
        policy.update(rows, rewards, weight=4 if how == "forgetting" else None)
        policy.forget(0.25 if how == "forgetting" else 1)
    for x in rows[:6]:
        mean, square = exact(rows, rewards, ridge, x)
        assert policy.mean(x) == pytest.approx(mean, abs=1e-6)
        assert policy.width(x) ** 2 == pytest.approx(square, rel=1e-6)


@pytest.mark.parametrize("batch", [1, 7, 32, 50, 150, 300])
def test_a_tiny_ridge_costs_no_accuracy(rng, batch):
    rows = np.c_[1e3 * rng.normal(size=(300, 4)), np.eye(3)[rng.integers(3, size=300)]]
    rewards, policy = rng.normal(size=300), LinUCB(7, ridge=1e-12)
    for i in range(0, 300, batch):
        policy.update(rows[i : i + batch], rewards[i : i + batch])
    expected = exact(rows, rewards, 1e-12, rows[0])
    assert_allclose([policy.mean(rows[0]), policy.width(rows[0]) ** 2], expected, rtol=1e-10)


@pytest.mark.parametrize("batch", [1, 35, 120])
@pytest.mark.parametrize("gap", [1, 1e-1, 3e-2, 1e-2, 1e-4, 1e-6])
def test_nearly_equal_columns_on_either_side_of_the_limit_for_blocks(rng, gap, batch):
    rows = 100 * rng.normal(size=(120, 5))
    rows[:, 4] = rows[:, 3] + gap * rows[:, 4]
    rewards, policy = rng.normal(size=120), LinUCB(5, ridge=1e-3)
    for i in range(0, 120, batch):
        policy.update(rows[i : i + batch], rewards[i : i + batch])
    for x in (rows[0], np.eye(5)[4]):
        mean, square = exact(rows, rewards, 1e-3, x)
        assert policy.width(x) ** 2 == pytest.approx(square, rel=1e-10)
        assert policy.mean(x) == pytest.approx(mean, abs=1e-10 * np.sqrt(square))


@pytest.mark.parametrize("pool", [20, 40], ids=["row by row", "by blocks"])
def test_ten_million_updates_agree_with_qr(rng, pool):
    d, passes = 8, 10**7 // pool
    policy, rows = LinUCB(d, alpha=1), sphere(rng, 5000, pool, d)
    rewards = rows @ sphere(rng, d) + 0.1 * rng.normal(size=(5000, pool))
    for i in range(passes):
        policy.update(rows[i % 5000], rewards[i % 5000])
    assert policy.rounds == 10**7
    data = np.sqrt(passes / 5000) * np.c_[rows.reshape(-1, d), rewards.ravel()]
    r = np.linalg.qr(np.r_[data, np.eye(d, d + 1)], "r")
    arms = sphere(rng, 100, d)
    widths = np.linalg.norm(solve_triangular(r[:d, :d], arms.T, trans="T"), axis=0)
    assert_allclose(policy.width(arms), widths, rtol=1e-9)
    assert_allclose(policy.theta, solve_triangular(r[:d, :d], r[:d, d]), atol=1e-9)


@pytest.mark.parametrize(("scale", "ridge"), [(1e9, 1), (1e18, 1e18)])
def test_one_huge_row_repeated_first_stays_accurate(rng, scale, ridge):
    x = scale * np.r_[np.tile(rng.normal(size=4), (20, 1)), rng.normal(size=(200, 4))]
    y = x[:, 0] + scale * rng.normal(size=len(x))
    by_rows, batch = LinUCB(4, ridge=ridge), LinUCB(4, alpha=1)
    for row, reward in zip(x, y, strict=True):
        by_rows.update(row, reward)
    batch.update(x, y)
    for policy in (by_rows, batch):
        assert np.abs(policy.theta - np.linalg.lstsq(x, y, rcond=None)[0]).max() < 1e-11


def timestamps(rng, scale, fault):
    """Two columns of times and an intercept, with rewards that depend on all three."""
    x = np.c_[scale * rng.uniform(1, 1.2, (150, 2)), np.ones(150)]
    if fault == "repeated rows":
        x[:50] = x[0]
    if fault == "equal columns":
        x[:, 1] = x[:, 0]
    return x, x @ [1 / scale, -2 / scale, 0.5] + 0.1 * rng.normal(size=150)


def merge_rows(policy, x, y):
    other = LinUCB(3, alpha=1)
    other.update(x, y)
    policy.merge(other)


def every_member(vector, x, y):
    vector.select(np.eye(3))  # which interleaves them
    for row, reward in zip(x, y, strict=True):
        vector.update(np.tile(row, (16, 1)), np.full(16, reward))


# How to build a policy, to teach it a batch, and to read its means; and the size of a batch.
LEARNERS = {
    **{
        f"batches of {n}": (lambda: LinUCB(3, alpha=1), LinUCB.update, LinUCB.mean, n)
        for n in (1, 10, 150)
    },
    "merged": (lambda: LinUCB(3, alpha=1), merge_rows, LinUCB.mean, 1),
    "discount": (lambda: LinUCB(3, discount=1 - 1e-12, alpha=1), LinUCB.update, LinUCB.mean, 10),
    "vector": (lambda: VectorLinUCB(3, 16, alpha=1), every_member, lambda p, x: p.mean(x)[5], 1),
    "named": (
        lambda: DisjointLinUCB(3, 2, alpha=1),
        lambda p, x, y: p.update([1] * len(x), x, y),
        lambda p, x: p.mean(x)[:, 1],
        10,
    ),
    "hybrid": (
        lambda: HybridLinUCB(2, 1, 1, alpha=1),
        lambda p, x, y: p.update(0, x[:, 1:], x[:, :1], y),
        lambda p, x: p.mean(x[:, 1:], x[:, None, :1])[:, 0],
        10,
    ),
}


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("fault", [None, "repeated rows", "equal columns"])
@pytest.mark.parametrize("scale", [1.7e9, 1.7e12, 1.7e15, 1.7e18], ids=["s", "ms", "us", "ns"])
def test_timestamps_are_learned_or_refused_and_never_mislearned(rng, scale, fault, learner):
    (new, learn, mean, n), (x, y) = LEARNERS[learner], timestamps(rng, scale, fault)
    policy = new()

    def learn_all():
        for i in range(0, len(x), n):
            learn(policy, x[i : i + n], y[i : i + n])

    is_resolved = fault is None or scale < 1e15 or (fault == "repeated rows" and n == len(x))
    if is_resolved:
        learn_all()
        expected = [exact(x, y, 1, row)[0] for row in x[::50]]
        promised = 1e-4 if fault and scale == 1.7e12 else 1e-10  # a thousandth of the noise
        assert_allclose(mean(policy, x[::50]), expected, rtol=0, atol=promised)
        return
    with pytest.raises(ValueError, match=r"rounding would swamp.*Centre and scale"):
        learn_all()
    with refused(policy, ValueError, "rounding would swamp"):
        learn(policy, x[[0] * 200], y[[0] * 200]) if n > 1 else learn(policy, x[1:2], y[1:2])


def test_collinear_milliseconds_are_learned_for_thousands_of_rows(rng):
    start, duration = np.floor(rng.uniform([1.7e12, 0], [1.703e12, 6e5], (2000, 2))).T
    x, y = np.c_[start, duration, start + duration, np.ones(2000)], rng.normal(size=2000)
    policy = LinUCB(4, alpha=1)
    for row, reward in zip(x, y, strict=True):
        policy.update(row, reward)
    assert policy.mean(x[0]) == pytest.approx(exact(x, y, 1, x[0])[0], abs=1e-4)


def test_a_new_value_in_one_huge_column_does_not_hide_a_repeat_in_two_others():
    policy = LinUCB(3, alpha=1)
    policy.update([1.7e18, 1.71e18, 1.72e18], 1)
    with refused(policy, ValueError, "rounding would swamp"):
        policy.update([1.7e18, 1.71e18, 1.73e18], 0)


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_column_that_leaps_from_small_to_huge_is_refused(rng, learner):
    (new, learn, _, n), x = LEARNERS[learner], np.c_[rng.normal(size=(200, 2)), np.ones(200)]
    policy, y = new(), x[:, 0].copy()
    learn(policy, x[:5], y[:5])
    x[:, 0] = rng.uniform(1.7e18, 1.8e18, 200)
    with refused(policy, ValueError, "far larger than in earlier rows"):
        learn(policy, x[:n], y[:n])


def test_a_prior_mean_beside_a_huge_column_is_no_fault():
    policy = LinUCB(2, prior_mean=[0, 0.1])
    policy.update([1.7e18, 1], 0)
    assert policy.mean([1.7e18, 1]) == pytest.approx(0, abs=1e-15)
