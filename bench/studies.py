"""Many policies at once: simulations, vectors of policies, and a model for each arm."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import baselines
from harness import Array, Rng, Row, race, sphere, threads
from linucb import DisjointLinUCB, LinearBandit, LinUCB, VectorLinUCB, simulate


def simulation(rng: Rng, n: int, d: int, runs: int = 200, rounds: int = 1000) -> Iterator[Row]:
    arms, theta = sphere(rng, n, d), sphere(rng, 1, d)[0]
    bandit = LinearBandit(arms, theta, noise=0.1)

    def ours(count: int = 1, length: int = rounds) -> Array:
        with threads(count):
            return simulate(LinUCB(d, alpha=1), bandit, length, runs=runs).regret[:, -1]

    theirs = partial(baselines.simulation, rng, arms, theta, 0.1, rounds, runs)
    np.testing.assert_allclose(ours().mean(), theirs().mean(), rtol=0.5)
    yield Row(f"simulate, {n:,} x {d}", *race(ours, theirs, repeats=5, per=runs * rounds))
    np.testing.assert_array_equal(ours(2), ours(1))
    length = 10 * rounds
    seconds = race(partial(ours, 2, length), partial(ours, 1, length), per=runs * length)
    yield Row(f"simulate, {n:,} x {d}, 2 threads against 1", *seconds)


def vector(rng: Rng, policies: int, n: int, d: int, steps: int = 20) -> Row:
    arms, rewards = sphere(rng, n, d), rng.normal(size=(steps, policies))
    fast, plain = VectorLinUCB(d, policies, alpha=1), baselines.Vectorised(policies, arms)
    for _ in range(3):  # past the first round's near-ties, so that both then choose alike
        start = rng.integers(n, size=policies)
        fast.update(arms[start], rewards[0])
        plain.update(start, rewards[0])

    def ours() -> None:
        for reward in rewards:
            fast.update(arms.take(fast.select(arms), axis=0), reward)

    def theirs() -> None:
        for reward in rewards:
            plain.update(plain.select(), reward)

    seconds = race(ours, theirs, repeats=25, per=steps)
    np.testing.assert_allclose(fast.theta @ arms.T, plain.means, atol=1e-9)
    return Row(f"a step of {policies:,} policies, {n} x {d}", *seconds)


def disjoint(rng: Rng, k: int, d: int, rounds: int = 500, batch: int = 10_000) -> Iterator[Row]:
    policy, rows, rewards = (
        DisjointLinUCB(d, k, alpha=1),
        sphere(rng, 8 * k, d),
        rng.normal(size=8 * k),
    )
    policy.update(np.arange(8 * k) // 8, rows, rewards)
    rows, rewards = rows.reshape(k, 8, d), rewards.reshape(k, 8)
    inverse = np.linalg.inv(np.eye(d) + rows.transpose(0, 2, 1) @ rows)
    thetas, many = np.einsum("kij,knj,kn->ki", inverse, rows, rewards), sphere(rng, batch, d)

    choose = baselines.disjoint_chooser(inverse, thetas, many)
    np.testing.assert_array_equal(policy.select(many), choose())
    seconds = race(partial(policy.select, many), choose)
    yield Row(f"disjoint, {batch:,} contexts, {k} arms, d = {d}", *seconds)

    contexts = list(many[:rounds])

    def ours() -> None:
        for x in contexts:
            policy.update(policy.select(x), x, 0.5)

    seconds = race(ours, partial(baselines.disjoint_play, inverse, thetas, contexts), per=rounds)
    np.testing.assert_allclose(policy.theta, thetas, atol=1e-8)
    yield Row(f"disjoint, a round, {k} arms, d = {d}", *seconds)


def disjoint_tied(rng: Rng, k: int, d: int, rounds: int = 500) -> Row:
    """Well-trained arms with equal means: screening rules none out."""
    policy, rows, contexts = (
        DisjointLinUCB(d, k, alpha=1),
        sphere(rng, 5 * d * k, d),
        sphere(rng, rounds, d),
    )
    policy.update(np.arange(len(rows)) // (5 * d), rows, np.zeros(len(rows)))
    rows = rows.reshape(k, 5 * d, d)
    stacked = np.linalg.inv(np.eye(d) + rows.transpose(0, 2, 1) @ rows).reshape(k * d, d)
    thetas = policy.theta

    def ours() -> list[int]:
        return [policy.select(x) for x in contexts]

    def theirs() -> list[int]:
        return [(thetas @ x + np.sqrt((stacked @ x).reshape(k, d) @ x)).argmax() for x in contexts]

    assert ours() == theirs()
    return Row(f"disjoint, a choice, {k} equal arms, d = {d}", *race(ours, theirs, per=rounds))


def cases(rng: Rng) -> Iterator[Row]:
    yield from simulation(rng, 10, 5)
    yield from simulation(rng, 1000, 16)
    yield vector(rng, 1000, 100, 8)
    yield from disjoint(rng, 10, 16)
    yield from disjoint(rng, 100, 64)
    yield disjoint_tied(rng, 100, 64)
