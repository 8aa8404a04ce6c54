"""Scoring, learning and choosing on plain arrays."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import baselines
from harness import Array, Rng, Row, best_times, fma_loop, race, sphere, threads
from linucb import LinUCB


def trained(rng: Rng, d: int) -> LinUCB:
    policy = LinUCB(d, alpha=1)
    policy.update(sphere(rng, 4 * d, d), rng.normal(size=4 * d))
    return policy


def score(rng: Rng, n: int, d: int) -> Row:
    """The share of the peak counts d(d + 1)/2 multiply-adds for Wx, and d each for the two sums."""
    policy, arms = trained(rng, d), sphere(rng, n, d)
    rivals = baselines.scorers(policy, arms)
    np.testing.assert_allclose(policy.ucb(arms), rivals[0](), atol=1e-10)
    ours, note = partial(policy.ucb, arms), ""
    if peak := fma_loop():
        seconds, spin = best_times(ours, peak[0], repeats=15)
        note = f"{n * d * (d + 5) / 2 / seconds / (peak[1] / spin):.0%} of the FMA peak"
    return Row(f"ucb, {n:,} x {d}", *race(ours, *rivals), note)


def learn(rng: Rng, d: int, rounds: int = 2000) -> Row:
    policy, rows, inverse, theta = (
        LinUCB(d, alpha=1),
        list(sphere(rng, rounds, d)),
        np.eye(d),
        np.zeros(d),
    )

    def ours() -> None:
        for x in rows:
            policy.update(x, 0.5)

    def theirs() -> None:
        for x in rows:
            baselines.sherman_morrison(inverse, theta, x, 0.5)

    seconds = race(ours, theirs, per=rounds)
    np.testing.assert_allclose(policy.theta, theta, atol=1e-9)
    return Row(f"update, d = {d}", *seconds)


def online_round(rng: Rng, n: int, d: int) -> Row:
    rounds = int(np.clip(10**8 // (n * d * d), 3, 2000))
    policy, arms, rewards = LinUCB(d, alpha=1), sphere(rng, n, d), rng.normal(size=rounds).tolist()

    def ours() -> None:
        for reward in rewards:
            policy.update(arms[policy.select(arms)], reward)

    seconds = race(ours, baselines.incremental_play(arms, rewards), per=rounds)
    baselines.assert_best(policy, arms, policy.select(arms))
    return Row(f"a round from Python, {n:,} x {d}", *seconds)


def fresh_arms(rng: Rng, n: int, d: int, dtype: str) -> Row:
    """`select` among unseen arms, after 1,000 rounds of play."""
    policy, theta = LinUCB(d, noise=0.1), sphere(rng, 1, d)[0]
    for _ in range(1000):
        offer = sphere(rng, 500, d)
        x = offer[policy.select(offer)]
        policy.update(x, x @ theta + 0.1 * rng.normal())
    arms = sphere(rng, n, d).astype(dtype)
    baselines.assert_best(policy, arms, policy.select(arms))
    ours, flat = partial(policy.select, arms), arms.ravel()
    seconds, read = race(ours, partial(np.dot, flat, flat), flat.max, repeats=15)
    note = f"{seconds / read:.2f} times one read"
    return Row(f"select, {n:,} x {d} {dtype}", *race(ours, *baselines.scorers(policy, arms)), note)


def two_threads(rng: Rng, n: int, d: int) -> Row:
    policy, arms = trained(rng, d), sphere(rng, n, d)

    def on(count: int) -> Array:
        with threads(count):
            return policy.ucb(arms)

    np.testing.assert_array_equal(on(2), on(1))
    return Row(
        f"ucb, {n:,} x {d}, 2 threads against 1", *race(lambda: on(2), lambda: on(1), repeats=15)
    )


def cases(rng: Rng) -> Iterator[Row]:
    for d in (13, 16, 32, 50, 64, 128):
        yield score(rng, 100_000, d)
    yield score(rng, 20_000, 256)
    yield score(rng, 10_000, 512)
    yield learn(rng, 32)
    yield online_round(rng, 100, 16)
    yield fresh_arms(rng, 100_000, 32, "float64")
    yield fresh_arms(rng, 100_000, 32, "float32")
    yield two_threads(rng, 400_000, 64)
