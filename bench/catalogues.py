"""Catalogues.

The time for a round, over a whole run on an `ArmSet` of float64 rows on the sphere. Building the
set counts. NumPy updates every mean and width in O(Kd). The early rounds cost most, so short runs
gain least. A full scan takes O(Kd²), so put a catalogue in an `ArmSet`. On input that defeats its
search, such as arms that all tie, a policy goes back to scanning.

![The time for a round against the number of arms](figures/catalogue.png)
"""

import io
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import baselines
from data import Data, describe, sphere
from harness import Array, Rng, Row, best_times, race, speed_up
from linucb import ArmSet, LinUCB

Step = Callable[[LinUCB, Array, int], object]  # what a policy learns, given its arm and the round


def round_times(rng: Rng, arms: Array, noise: float, rounds: int) -> tuple[float, float]:
    """Seconds a round, for linucb and for NumPy's O(Kd) updates. Ten choices are checked."""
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
    return seconds / rounds, theirs


def run(rng: Rng, arms: Array, noise: float, rounds: int) -> Row:
    job = f"{rounds:,} rounds on an `ArmSet`, noise {noise:g}, {describe(arms)}"
    return speed_up(job, *round_times(rng, arms, noise, rounds))


def against_scans(arms: Array, step: Step, rounds: int = 1000) -> tuple[float, float]:
    """Seconds a round, on an ArmSet and on the plain array."""
    choices = {}

    def play(wrap: Callable[[Array], object]) -> None:
        policy, given = LinUCB(arms.shape[1], alpha=1), wrap(arms)
        chosen = choices[wrap] = []
        for t in range(rounds):
            chosen.append(policy.select(given))
            step(policy, arms[chosen[-1]], t)

    seconds = race(partial(play, ArmSet), partial(play, np.asarray), repeats=3, per=rounds)
    assert choices[ArmSet] == choices[np.asarray], "the chosen arm is not the best"
    return seconds


def hostile(rng: Rng) -> Row:
    """The worst of several inputs that are made to defeat an ArmSet's shortlists."""
    arms, kicks = sphere(rng, 20_000, 16), rng.normal(size=(1000, 64))

    def learn(policy: LinUCB, x: Array, t: int) -> None:
        policy.update(x, x[0])

    def lurch(policy: LinUCB, x: Array, t: int) -> None:
        policy.update(kicks[t, : policy.dim], 100 * (-1.1) ** (t % 100) * t)

    def forget(policy: LinUCB, x: Array, t: int, every: int) -> None:
        policy.update(x, x[0])
        if t % every == 0:
            policy.forget(0.9)

    wide = sphere(rng, 3000, 64)
    inputs = [
        (arms, lambda policy, x, t: None),  # all arms tie for ever
        (arms, lambda policy, x, t: policy.update(x, 0)),
        (arms[0] + 1e-15 * arms, learn),
        (wide[0] + 1e-9 * wide, learn),
        (np.r_[1e12 * arms[:1], arms[1:]], learn),
        *((some, lurch) for some in (arms[:300], arms[:3000], arms, wide, sphere(rng, 100_000, 2))),
        (arms, partial(forget, every=1)),
        (arms, partial(forget, every=8)),
    ]
    times = [against_scans(*each) for each in inputs]
    worst = max(times, key=lambda seconds: seconds[0] / seconds[1])
    job = f"The worst of {len(inputs)} inputs that are made to defeat the search"
    return speed_up(job, *worst, "linucb on a plain array")


def rows(rng: Rng, data: Data) -> Iterator[Row]:
    yield run(rng, sphere(rng, 10**6, 32), 0.1, 10**5)
    yield run(rng, sphere(rng, 10**5, 32), 1, 10**4)
    yield run(rng, sphere(rng, 10**5, 32), 0.1, 100)
    yield hostile(rng)


def figure(rng: Rng, d: int = 32, rounds: int = 10_000) -> bytes:
    """A PNG of the time for a round against the number of arms."""
    from matplotlib.figure import Figure

    counts, lines = [10**e * m for e in range(1, 6) for m in (1, 3)] + [10**6], []
    for n in counts:
        arms, policy = sphere(rng, n, d), LinUCB(d, alpha=1)
        ours, theirs = round_times(rng, arms, 0.1, rounds)
        scan = best_times(partial(policy.ucb, arms))[0]
        lines.append([theirs, scan, ours])
    ax = Figure(figsize=(6.4, 4), layout="constrained").subplots()
    names = ["tuned NumPy, O(Kd) updates", "linucb, scoring every arm", "linucb, ArmSet"]
    ax.loglog(counts, 1e6 * np.array(lines), "o-", label=names, markersize=4)
    ax.set(xlabel="arms, K", ylabel="µs a round", title=f"d = {d}, {rounds:,} rounds, one thread")
    ax.grid(alpha=0.3)
    ax.legend()
    png = io.BytesIO()
    ax.figure.savefig(png, format="png", dpi=110)
    return png.getvalue()
