"""Many policies.

For `simulate` and `VectorLinUCB`, NumPy is vectorised over the policies. Named arms that are
equally good are the case in which no bound rules any out.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

import baselines
from data import Data, describe, sphere
from harness import Array, Rng, Row, race, speed_up
from linucb import DisjointLinUCB, LinearBandit, LinUCB, VectorLinUCB, simulate


def simulation(rng: Rng, n: int, d: int, runs: int = 200, rounds: int = 1000) -> Row:
    arms, theta = sphere(rng, n, d), sphere(rng, 1, d)[0]
    bandit = LinearBandit(arms, theta, noise=0.1)

    def ours() -> Array:
        return simulate(LinUCB(d, alpha=1), bandit, rounds, runs=runs).regret[:, -1]

    theirs = partial(baselines.simulation, rng, arms, theta, 0.1, rounds, runs)
    np.testing.assert_allclose(ours().mean(), theirs().mean(), rtol=0.5)
    job = f"A simulated round, in {runs} runs of {rounds:,}, {describe(arms)}"
    return speed_up(job, *race(ours, theirs, repeats=5, per=runs * rounds))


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
    return speed_up(f"A round for each of {policies:,} members, {describe(arms)}", *seconds)


def disjoint(rng: Rng, k: int, d: int, rounds: int = 500) -> Row:
    policy, x, rewards = (
        DisjointLinUCB(d, k, alpha=1),
        sphere(rng, 8 * k, d),
        rng.normal(size=8 * k),
    )
    policy.update(np.arange(8 * k) // 8, x, rewards)
    x, rewards = x.reshape(k, 8, d), rewards.reshape(k, 8)
    inverse = np.linalg.inv(np.eye(d) + x.transpose(0, 2, 1) @ x)
    thetas = np.einsum("kij,knj,kn->ki", inverse, x, rewards)
    contexts = list(sphere(rng, rounds, d))

    def ours() -> None:
        for context in contexts:
            policy.update(policy.select(context), context, 0.5)

    seconds = race(ours, partial(baselines.disjoint_play, inverse, thetas, contexts), per=rounds)
    np.testing.assert_allclose(policy.theta, thetas, atol=1e-8)
    return speed_up(f"A whole round, {k} named arms, d = {d}", *seconds)


def disjoint_tied(rng: Rng, k: int, d: int, rounds: int = 500) -> Row:
    """Well-trained arms with equal means: screening rules none out."""
    policy = DisjointLinUCB(d, k, alpha=1)
    seen, contexts = sphere(rng, 5 * d * k, d), sphere(rng, rounds, d)
    policy.update(np.arange(len(seen)) // (5 * d), seen, np.zeros(len(seen)))
    seen = seen.reshape(k, 5 * d, d)
    stacked = np.linalg.inv(np.eye(d) + seen.transpose(0, 2, 1) @ seen).reshape(k * d, d)
    thetas = policy.theta

    def ours() -> list[int]:
        return [policy.select(x) for x in contexts]

    def theirs() -> list[int]:
        return [(thetas @ x + np.sqrt((stacked @ x).reshape(k, d) @ x)).argmax() for x in contexts]

    assert ours() == theirs()
    job = f"Choose among {k} equally good named arms, d = {d}"
    return speed_up(job, *race(ours, theirs, per=rounds))


def rows(rng: Rng, data: Data) -> Iterator[Row]:
    yield simulation(rng, 10, 5)
    yield vector(rng, 1000, 100, 8)
    yield disjoint(rng, 10, 16)
    yield disjoint_tied(rng, 100, 64)
