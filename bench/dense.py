"""Plain arrays.

Single calls from Python, in float64 unless a row says otherwise. `select` meets new arms after long
play, when its bounds rule most of them out. On float32 rows NumPy computes in single precision,
while linucb gives the float64 answer. Input that must be converted, such as a nested list, costs
more.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

import baselines
from data import Data, describe, sphere
from harness import Rng, Row, race, speed_up
from linucb import LinUCB


def score(rng: Rng, n: int, d: int, dtype: str) -> Row:
    policy, arms = LinUCB(d, alpha=1), sphere(rng, n, d).astype(dtype)
    policy.update(sphere(rng, 4 * d, d), rng.normal(size=4 * d))
    exact = baselines.scorers(policy, arms.astype(float))[0]
    np.testing.assert_allclose(policy.ucb(arms), exact(), atol=1e-10)
    seconds = race(partial(policy.ucb, arms), *baselines.scorers(policy, arms))
    return speed_up(f"Score {describe(arms)}, {dtype}", *seconds)


def learn(rng: Rng, d: int, rounds: int = 2000) -> Row:
    policy, played = LinUCB(d, alpha=1), list(sphere(rng, rounds, d))
    inverse, theta = np.eye(d), np.zeros(d)

    def ours() -> None:
        for x in played:
            policy.update(x, 0.5)

    def theirs() -> None:
        for x in played:
            baselines.sherman_morrison(inverse, theta, x, 0.5)

    seconds = race(ours, theirs, per=rounds)
    np.testing.assert_allclose(policy.theta, theta, atol=1e-9)
    return speed_up(f"Learn one row, d = {d}", *seconds)


def online_round(rng: Rng, n: int, d: int) -> Row:
    rounds = int(np.clip(10**8 // (n * d * d), 3, 2000))
    policy, arms, rewards = LinUCB(d, alpha=1), sphere(rng, n, d), rng.normal(size=rounds).tolist()

    def ours() -> None:
        for reward in rewards:
            policy.update(arms[policy.select(arms)], reward)

    seconds = race(ours, baselines.incremental_play(arms, rewards), per=rounds)
    baselines.assert_best(policy, arms, policy.select(arms))
    return speed_up(f"A whole round, {describe(arms)}", *seconds)


def fresh_arms(rng: Rng, n: int, d: int) -> Row:
    """`select` among unseen arms, after 1,000 rounds of play."""
    policy, theta = LinUCB(d, noise=0.1), sphere(rng, 1, d)[0]
    for _ in range(1000):
        offer = sphere(rng, 500, d)
        x = offer[policy.select(offer)]
        policy.update(x, x @ theta + 0.1 * rng.normal())
    arms = sphere(rng, n, d)
    baselines.assert_best(policy, arms, policy.select(arms))
    seconds = race(partial(policy.select, arms), *baselines.scorers(policy, arms))
    return speed_up(f"Choose among {n:,} new arms, d = {d}", *seconds)


def rows(rng: Rng, data: Data) -> Iterator[Row]:
    yield score(rng, 100_000, 32, "float64")
    yield score(rng, 20_000, 257, "float32")
    yield fresh_arms(rng, 100_000, 32)
    yield online_round(rng, 100, 16)
