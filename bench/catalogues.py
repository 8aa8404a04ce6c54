"""Whole runs on an ArmSet from a blank policy, building the set included."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import baselines
from harness import Array, Rng, Row, best_times, duration, race, sphere
from linucb import ArmSet, LinUCB


def clusters(rng: Rng, n: int, d: int) -> Array:
    x = rng.normal(size=(50, d))[rng.integers(50, size=n)] + 0.05 * rng.normal(size=(n, d))
    return x / np.linalg.norm(x, axis=1).max()


def duplicates(rng: Rng, n: int, d: int) -> Array:
    return sphere(rng, 20, d)[rng.integers(20, size=n)]


def run(rng: Rng, name: str, arms: Array, noise: float, rounds: int) -> Row:
    """Seconds a round, against NumPy's O(Kd) updates. Ten of the choices are checked."""
    n, d = arms.shape
    means, noises = arms @ sphere(rng, 1, d)[0], noise * rng.normal(size=rounds)
    policy, seconds = LinUCB(d, noise=noise), 0.0
    start = time.perf_counter()
    arm_set = ArmSet(arms)
    for stretch in np.array_split(noises, 10):
        for error in stretch.tolist():
            i = policy.select(arm_set)
            policy.update(arms[i], means[i] + error)
        choice = policy.select(arm_set)
        seconds += time.perf_counter() - start
        baselines.assert_best(policy, arms, choice)
        start = time.perf_counter()
    steps = np.clip(10**6 // n // d, 5, 10_000)
    theirs = best_times(baselines.incremental_play(arms, [0.5] * steps), repeats=4)[0] / steps
    return Row(
        f"{name}, {n:,} x {d}, R = {noise:g}", seconds / rounds, theirs, f"{rounds:,} rounds"
    )


def slates(rng: Rng, n: int, d: int, rounds: int) -> Row:
    """The ratio is top-10 over top-1. Both learn from their best arm, so the runs are the same."""
    arms = sphere(rng, n, d)
    arm_set, means, noises = ArmSet(arms), arms[:, 0], (0.1 * rng.normal(size=rounds)).tolist()

    def play(k: int) -> Array:
        policy = LinUCB(d, noise=0.1)
        for error in noises:
            i = policy.top_k(arm_set, k)[0]
            policy.update(arms[i], means[i] + error)
        return policy.theta

    np.testing.assert_array_equal(play(1), play(10))
    seconds = race(partial(play, 1), partial(play, 10), repeats=3, per=rounds)
    return Row(f"top-1 against top-10, {n:,} x {d}", *seconds, f"{rounds:,} rounds")


def against_scans(name: str, arms: Array, step: Callable[[LinUCB, Array, int], object]) -> Row:
    """1,000 rounds on an ArmSet against the same on the plain array."""

    def play(wrap: Callable[[Array], object]) -> list[int]:
        policy, given, chosen = LinUCB(arms.shape[1], alpha=1), wrap(arms), []
        for t in range(1000):
            chosen.append(policy.select(given))
            step(policy, arms[chosen[-1]], t)
        return chosen

    assert play(ArmSet) == play(np.asarray)
    seconds = race(partial(play, ArmSet), partial(play, np.asarray), repeats=5, per=1000)
    return Row(f"{name}, {len(arms):,} x {arms.shape[1]}", *seconds, "against the plain array")


def hostile(rng: Rng) -> Iterator[Row]:
    arms, kicks = sphere(rng, 20_000, 16), rng.normal(size=(1000, 64))

    def learn(policy: LinUCB, x: Array, t: int) -> None:
        policy.update(x, x[0])

    def lurch(policy: LinUCB, x: Array, t: int) -> None:
        policy.update(kicks[t, : policy.dim], 100 * (-1.1) ** (t % 100) * t)

    def forget(policy: LinUCB, x: Array, t: int, every: int) -> None:
        policy.update(x, x[0])
        if t % every == 0:
            policy.forget(0.9)

    yield against_scans("never learning: all arms tie", arms, lambda policy, x, t: None)
    yield against_scans("rewards of 0", arms, lambda policy, x, t: policy.update(x, 0))
    yield against_scans("arms 1e-15 apart", arms[0] + 1e-15 * arms, learn)
    yield against_scans("one arm 1e12 long", np.r_[1e12 * arms[:1], arms[1:]], learn)
    for n, d in ((300, 16), (3000, 16), (20_000, 16), (100_000, 2)):
        yield against_scans("a lurching estimate", sphere(rng, n, d), lurch)
    wide = sphere(rng, 3000, 64)
    yield against_scans("arms 1e-9 apart", wide[0] + 1e-9 * wide, learn)
    yield against_scans("a lurching estimate", wide, lurch)
    for every in (1, 8):
        yield against_scans(f"forgetting every {every}", arms, partial(forget, every=every))


def cases(rng: Rng) -> Iterator[Row]:
    yield run(rng, "sphere", sphere(rng, 10**6, 32), 0.1, 10**5)
    yield run(rng, "sphere", sphere(rng, 10**5, 32), 1, 10**4)
    yield run(rng, "50 clusters", clusters(rng, 10**5, 32), 0.1, 10**4)
    yield run(rng, "20 distinct", duplicates(rng, 60_000, 16), 1, 3000)
    yield run(rng, "sphere", sphere(rng, 10**5, 32), 0.1, 100)
    yield run(rng, "sphere", sphere(rng, 20_000, 384), 0.1, 2000)
    yield slates(rng, 10**5, 32, 10**4)


def plot(rng: Rng, path: str, d: int = 32, rounds: int = 10_000) -> Iterator[Row]:
    """Draws the time for a round against the number of arms."""
    from matplotlib import pyplot as plt

    counts, lines = [10**e * m for e in range(1, 6) for m in (1, 3)] + [10**6], []
    for n in counts:
        arms, policy = sphere(rng, n, d), LinUCB(d, alpha=1)
        row = run(rng, "sphere", arms, 0.1, rounds)
        scan = best_times(partial(policy.ucb, arms))[0]
        lines.append([row.theirs, scan, row.ours])
        yield row._replace(note=f"ucb: {duration(scan)}")
    figure, ax = plt.subplots(figsize=(6.4, 4), layout="constrained")
    names = ["tuned NumPy, O(Kd) updates", "linucb, scoring every arm", "linucb, ArmSet"]
    ax.loglog(counts, 1e6 * np.array(lines), "o-", label=names, markersize=4)
    ax.set(xlabel="arms, K", ylabel="µs a round", title=f"d = {d}, {rounds:,} rounds, one thread")
    ax.grid(alpha=0.3)
    ax.legend()
    figure.savefig(path, dpi=110)
