"""What it costs to write a log and to judge a policy on it, beside the plain calls."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from harness import Rng, Row, race, sphere
from linucb import ArmSet, DisjointLinUCB, LinUCB, evaluate
from memory import peak_growth


def judging(rng: Rng, n: int, k: int, d: int) -> Iterator[Row]:
    """Against `ucb` on the same rows, in blocks that stay in the cache."""
    contexts, actions, thetas = sphere(rng, n, d), rng.integers(k, size=n), sphere(rng, k, d)
    rewards = np.einsum("ij,ij->i", contexts, thetas[actions]) + rng.normal(0, 0.1, n)
    policy, seen = DisjointLinUCB(d, k, alpha=0.2, epsilon=0.1), sphere(rng, 50 * k, d)
    policy.update(np.arange(50 * k) % k, seen, np.sum(seen * np.tile(thetas, (50, 1)), axis=1))
    truth = np.sum(policy.probabilities(contexts[:50_000]) * (contexts[:50_000] @ thetas.T), axis=1)

    def score() -> None:
        for first in range(0, n, 2000):
            policy.ucb(contexts[first : first + 2000])

    for method in ("ips", "dr"):
        judge = partial(evaluate, policy, contexts, actions, rewards, np.full(n, 1 / k), method)
        np.testing.assert_allclose(judge().value, truth.mean(), rtol=0.05)
        name, note = (
            f"{method}, {n:,} rows, {k} arms, d = {d}",
            f"{peak_growth(judge) / 1e6:.0f} MB",
        )
        yield Row(f"{name}, against ucb", *race(judge, score, repeats=3), note)


def choosing(rng: Rng, k: int, d: int, rounds: int = 2000) -> Row:
    """A run on an ArmSet, in which `choose` must make the choices of `select`."""
    arms = sphere(rng, k, d)
    arm_set, rewards = ArmSet(arms), arms[:, 0] + rng.normal(0, 0.1, k)

    def play(logging: bool) -> list[int]:
        policy, played = LinUCB(d, noise=0.1, epsilon=0.05, seed=0), []
        for _ in range(rounds):
            played.append(policy.choose(arm_set)[0] if logging else policy.select(arm_set))
            policy.update(arms[played[-1]], rewards[played[-1]])
        return played

    assert play(True) == play(False)
    seconds = race(partial(play, True), partial(play, False), per=rounds)
    return Row(f"a round with choose, {k:,} x {d}, against select", *seconds)


def cases(rng: Rng) -> Iterator[Row]:
    yield from judging(rng, 10**6, 100, 16)
    yield from judging(rng, 300_000, 10, 64)
    yield choosing(rng, 100, 8)
    yield choosing(rng, 100_000, 32)
