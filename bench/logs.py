"""Logs.

`evaluate` holds a few numbers for each row, and the rest a block at a time, so its memory does not
grow with rows × arms.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from data import Data, sphere
from harness import Rng, Row, overhead, race
from linucb import DisjointLinUCB, evaluate
from memory import megabytes, peak_growth


def judging(rng: Rng, method: str, n: int, k: int, d: int) -> Row:
    """Against `ucb` on the same rows, in blocks that stay in the cache."""
    contexts, actions, thetas = sphere(rng, n, d), rng.integers(k, size=n), sphere(rng, k, d)
    rewards = np.einsum("ij,ij->i", contexts, thetas[actions]) + rng.normal(0, 0.1, n)
    policy, seen = DisjointLinUCB(d, k, alpha=0.2, epsilon=0.1), sphere(rng, 50 * k, d)
    policy.update(np.arange(50 * k) % k, seen, np.sum(seen * np.tile(thetas, (50, 1)), axis=1))
    truth = np.sum(policy.probabilities(contexts[:50_000]) * (contexts[:50_000] @ thetas.T), axis=1)

    def score() -> None:
        for first in range(0, n, 2000):
            policy.ucb(contexts[first : first + 2000])

    judge = partial(evaluate, policy, contexts, actions, rewards, np.full(n, 1 / k), method)
    np.testing.assert_allclose(judge().value, truth.mean(), rtol=0.05)
    job = f"`evaluate` by `{method}`, {n:,} rows, {k} arms, d = {d}"
    row = overhead(job, *race(judge, score, repeats=3), "`ucb` on the rows")
    return row | {"Memory beyond the log": megabytes(peak_growth(judge))}


def rows(rng: Rng, data: Data) -> Iterator[Row]:
    yield judging(rng, "ips", 10**6, 100, 16)
    yield judging(rng, "dr", 300_000, 10, 64)
