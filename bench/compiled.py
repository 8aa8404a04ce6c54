"""Beside Numba.

The time for a simulated round, against loops written out in Numba (`bench/compiled.py`). Those use
`fastmath`, keep each arm's mean and width up to date, and check nothing. The two sides draw their
own noise, so their regrets agree only roughly. On the smallest problems linucb pays for its stable
update, which takes d square roots. It steps several runs together in the CPU's vector unit.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numba
import numpy as np

import linucb
from data import Data, describe, sphere
from harness import Array, Rng, Row, race, speed_up

NOISE, SPREAD = 0.1, 0.3  # of the rewards, and the noise that Thompson sampling is told
Study = Callable[[], float]  # plays, and returns the regret

by_hand = numba.njit(fastmath=True, error_model="numpy")
inlined = numba.njit(fastmath=True, inline="always")


@inlined
def first_best(scores: Array) -> int:
    best = 0
    for i in range(len(scores)):
        if scores[i] > scores[best]:
            best = i
    return best


@inlined
def times(matrix: Array, x: Array, out: Array) -> None:
    """out = xᵀ·matrix, in the order that lets the compiler use vectors."""
    for k in range(len(out)):
        out[k] = x[0] * matrix[0, k]
    for j in range(1, len(x)):
        for k in range(len(out)):
            out[k] += x[j] * matrix[j, k]


@inlined
def dot(a: Array, b: Array) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@inlined
def subtract_outer(matrix: Array, scale: float, a: Array, b: Array) -> None:
    for j in range(len(a)):
        for k in range(len(b)):
            matrix[j, k] -= scale * a[j] * b[k]


@by_hand
def ucb_loop(rng: Rng, arms: Array, truth: Array, rounds: int) -> float:
    """Sherman-Morrison, with each arm's mean and squared width kept up to date. Arms are unit."""
    n, d = arms.shape
    columns, inverse, u = np.ascontiguousarray(arms.T), np.eye(d), np.empty(d)
    means, variances, scores, total = np.zeros(n), np.ones(n), np.empty(n), 0.0
    for _ in range(rounds):
        for k in range(n):
            scores[k] = means[k] + np.sqrt(variances[k])
        i = first_best(scores)
        total += truth[i]
        error, share = truth[i] + NOISE * rng.standard_normal() - means[i], 1 / (1 + variances[i])
        times(inverse, arms[i], u)
        subtract_outer(inverse, share, u, u)
        times(columns, u, scores)
        for k in range(n):
            means[k] += scores[k] * (share * error)
            variances[k] -= scores[k] * scores[k] * share
    return rounds * truth.max() - total


@by_hand
def thompson_loop(rng: Rng, arms: Array, truth: Array, rounds: int) -> float:
    """Potter's update of a square root R, with V⁻¹ = RᵀR."""
    n, d = arms.shape
    columns, root, theta = np.ascontiguousarray(arms.T), np.eye(d), np.zeros(d)
    a, u, scores, total = np.empty(d), np.empty(d), np.empty(n), 0.0
    for _ in range(rounds):
        for j in range(d):
            a[j] = SPREAD * rng.standard_normal()
        times(root, a, u)
        for j in range(d):
            u[j] += theta[j]
        times(columns, u, scores)
        i = first_best(scores)
        total += truth[i]
        error = truth[i] + NOISE * rng.standard_normal() - dot(theta, arms[i])
        for j in range(d):
            a[j] = dot(root[j], arms[i])
        size = 1 + dot(a, a)
        times(root, a, u)
        subtract_outer(root, 1 / (size + np.sqrt(size)), a, u)
        for j in range(d):
            theta[j] += u[j] * (error / size)
    return rounds * truth.max() - total


@by_hand
def disjoint_loop(rng: Rng, contexts: Array, means: Array, best: Array, rounds: int) -> float:
    """Sherman-Morrison for each arm. The arms are the last axis, which the vectors run along."""
    (n, d), k = contexts.shape, means.shape[1]
    inverses, thetas, u = np.zeros((d, d * k)), np.zeros((d, k)), np.empty(d * k)
    for j in range(d):
        inverses[j, j * k : (j + 1) * k] = 1
    products = u.reshape(d, k)
    estimates, variances, scores, regret = np.empty(k), np.empty(k), np.empty(k), 0.0
    for _ in range(rounds):
        row = int(rng.random() * n)
        x = contexts[row]
        times(inverses, x, u)
        times(products, x, variances)
        times(thetas, x, estimates)
        for a in range(k):
            scores[a] = estimates[a] + np.sqrt(variances[a])
        a = first_best(scores)
        regret += best[row] - means[row, a]
        error = means[row, a] + NOISE * rng.standard_normal() - estimates[a]
        for i in range(d):
            gain = products[i, a] / (1 + variances[a])
            thetas[i, a] += gain * error
            for j in range(d):
                inverses[i, j * k + a] -= gain * products[j, a]
    return regret


@numba.njit(nogil=True)
def calling_loop(
    rng: Rng, policy: linucb.LinUCB, arm_set: linucb.ArmSet, arms: Array, truth: Array, rounds: int
) -> float:
    total = 0.0
    for _ in range(rounds):
        i = policy.select(arm_set)
        policy.update(arms[i], truth[i] + NOISE * rng.standard_normal())
        total += truth[i]
    return rounds * truth.max() - total


def agreeing(job: str, ours: Study, theirs: Study, rounds: int) -> Row:
    """Times two studies that draw their own noise, so that their regrets agree only roughly."""
    np.testing.assert_allclose(ours(), theirs(), rtol=0.5)
    return speed_up(job, *race(ours, theirs, per=rounds), "Numba")


def mean_regret(policy: object, bandit: object, rounds: int, runs: int) -> float:
    return linucb.simulate(policy, bandit, rounds, runs).regret[:, -1].mean()


def mean_of(loop: Study, runs: int) -> float:
    return np.mean([loop() for _ in range(runs)])


def linear(rng: Rng, method: str, n: int, d: int, runs: int, rounds: int) -> Row:
    arms, theta = sphere(rng, n, d), sphere(rng, 1, d)[0]
    bandit = linucb.LinearBandit(arms, theta, NOISE)
    if method == "LinUCB":
        policy, loop = linucb.LinUCB(d, alpha=1), ucb_loop
    else:
        policy, loop = linucb.LinTS(d, noise=SPREAD, ridge=1), thompson_loop
    ours = partial(mean_regret, policy, bandit, rounds, runs)
    theirs = partial(mean_of, partial(loop, rng, arms, arms @ theta, rounds), runs)
    length = f"{'one run' if runs == 1 else f'{runs} runs'} of {rounds:,} rounds"
    return agreeing(f"`{method}`, {length}, {describe(arms)}", ours, theirs, runs * rounds)


def contextual(rng: Rng, k: int, d: int, rounds: int = 50_000) -> Row:
    contexts = sphere(rng, 5000, d)
    means = contexts @ sphere(rng, k, d).T
    bandit = linucb.ContextualBandit(contexts, means, noise=NOISE)
    ours = partial(mean_regret, linucb.DisjointLinUCB(d, k, alpha=1), bandit, rounds, 1)
    theirs = partial(disjoint_loop, rng, contexts, means, means.max(axis=1), rounds)
    job = f"`DisjointLinUCB`, one run of {rounds:,} rounds, {k} arms, d = {d}"
    return agreeing(job, ours, theirs, rounds)


def inside(rng: Rng, n: int, d: int, rounds: int = 20_000) -> Row:
    arms = sphere(rng, n, d)
    truth, arm_set = arms @ sphere(rng, 1, d)[0], linucb.ArmSet(arms)

    def ours() -> float:
        return calling_loop(rng, linucb.LinUCB(d, alpha=1), arm_set, arms, truth, rounds)

    theirs = partial(ucb_loop, rng, arms, truth, rounds)
    return agreeing(f"`LinUCB` called from a Numba loop, {describe(arms)}", ours, theirs, rounds)


def rows(rng: Rng, data: Data) -> Iterator[Row]:
    yield linear(rng, "LinUCB", 10, 5, runs=1, rounds=100_000)
    yield linear(rng, "LinUCB", 10, 5, runs=64, rounds=1000)
    yield linear(rng, "LinTS", 10, 5, runs=1, rounds=100_000)
    yield linear(rng, "LinTS", 50_000, 16, runs=2, rounds=1000)
    yield contextual(rng, 4, 5)
    yield inside(rng, 10, 5)
    yield inside(rng, 1000, 16)
