"""Embeddings.

The time for a round, when each user gets a blank policy on one `ArmSet` of the embeddings. Building
the set counts. A user likes two items. Clicks are played with `alpha=0.5`, and other rewards with
their true `noise`. NumPy does only the O(Kd) part of a round, all in float32, or for Thompson
sampling one product and an argmax. It does best while its rows fit in the cache.
"""

import importlib.util
import time
from collections.abc import Iterator
from functools import partial

import numpy as np

import baselines
from data import Data, describe, leading, taste
from harness import Array, Rng, Row, best_times, speed_up
from linucb import ArmSet, LinTS, LinUCB


def users(rng: Rng, arms: Array, count: int, rounds: int, clicks: bool) -> Row:
    """A blank policy for each user. Building the set counts, and each last choice is checked."""
    tastes = [taste(rng, arms) for _ in range(count)]
    radius = {"alpha": 0.5} if clicks else {"noise": 0.1}
    start = time.perf_counter()
    arm_set, seconds = ArmSet(arms), 0.0
    for means in tastes:
        policy = LinUCB(arms.shape[1], **radius)
        for _ in range(rounds):
            i = policy.select(arm_set)
            policy.update(arms[i], rng.random() < means[i] if clicks else rng.normal(means[i], 0.1))
        choice = policy.select(arm_set)
        seconds += time.perf_counter() - start
        baselines.assert_best(policy, arms, choice)
        start = time.perf_counter()
    rewards = "clicks" if clicks else "noise 0.1"
    job = f"{count} users of {rounds:,} rounds each, {rewards}, {describe(arms)}"
    theirs = best_times(baselines.incremental_pass(arms), repeats=14)[0]
    return speed_up(job, seconds / (count * rounds), theirs)


def thompson(rng: Rng, arms: Array, rounds: int = 1000) -> Iterator[Row]:
    """Against one product and an argmax, and against Faiss's 8-bit scan if it is installed."""
    means, policy = taste(rng, arms), LinTS(arms.shape[1], noise=0.3, seed=0)
    start = time.perf_counter()
    arm_set = ArmSet(arms)
    for _ in range(rounds):
        i = policy.select(arm_set)
        policy.update(arms[i], rng.random() < means[i])
    ours = (time.perf_counter() - start) / rounds
    assert policy.copy().select(arms) == policy.select(arm_set), "the chosen arm is not the best"
    theirs = best_times(lambda: (arms @ arms[0]).argmax(), repeats=14)[0]
    job = f"{rounds:,} rounds of Thompson sampling, clicks, {describe(arms)}"
    yield speed_up(job, ours, theirs)
    if importlib.util.find_spec("faiss"):
        search = baselines.faiss_scan(arms)
        draws = np.float32([policy.sample() for _ in range(200)])
        right = np.mean([search(draw) == (arms @ draw).argmax() for draw in draws])
        theirs = best_times(partial(search, draws[0]), repeats=14)[0]
        yield speed_up(job, ours, theirs, f"Faiss in 8 bits, right in {right:.0%} of draws")


def churn(rng: Rng, arms: Array, rounds: int) -> Row:
    """In every round one arm arrives and one retires; one time in ten, the arm just played."""
    means, policy, first = taste(rng, arms), LinUCB(arms.shape[1], noise=0.1), len(arms) - rounds
    live = np.ones(len(arms), bool)
    start = time.perf_counter()
    arm_set = ArmSet(arms[:first])
    for t in range(rounds):
        i = policy.select(arm_set)
        policy.update(arms[i], rng.normal(means[i], 0.1))
        gone = t if t % 10 else i
        live[gone] = False
        arm_set = arm_set.extended(arms[first + t, None]).without([gone])
    ours = (time.perf_counter() - start) / rounds
    assert policy.select(arm_set) == policy.select(arms, available=live), "not the best arm"
    theirs = best_times(baselines.incremental_pass(arms), repeats=14)[0]
    job = f"{rounds:,} rounds that each replace an arm, noise 0.1, {describe(arms[:first])}"
    return speed_up(job, ours, theirs)


def rows(rng: Rng, data: Data) -> Iterator[Row]:
    arms = data.embeddings
    for d in (24, 100, 128):
        yield users(rng, leading(arms, d), 20, 30, clicks=True)
    yield users(rng, arms, 3, 300, clicks=True)
    yield users(rng, leading(arms, 128), 2, 3000, clicks=False)
    yield from thompson(rng, leading(arms, 128))
    yield churn(rng, leading(arms, 32), min(3000, len(arms) // 3))
