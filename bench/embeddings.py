"""Users on one ArmSet of embeddings, against NumPy in the embeddings' own precision."""

import importlib.util
import time
from collections.abc import Iterator
from functools import partial

import numpy as np

import baselines
from harness import Array, Rng, Row, best_times
from linucb import ArmSet, LinTS, LinUCB


def unit(x: Array) -> Array:
    """Rows of length 1, or 0."""
    lengths = np.linalg.norm(x, axis=1, keepdims=True)
    return x / np.where(lengths > 0, lengths, 1)


def generated(rng: Rng, n: int, d: int) -> Array:
    """Unit float32 rows about 500 topics, with the decaying spectrum of sentence embeddings."""
    topics = rng.standard_normal((500, d), np.float32)[rng.integers(500, size=n)]
    topics[:, 0] = 2  # what all rows have in common
    spread = (np.arange(d, dtype=np.float32) + 10) ** -0.55
    return unit((topics + rng.standard_normal((n, d), np.float32)) * spread)


def leading(arms: Array, d: int) -> Array:
    """The arms on their d leading directions."""
    if d >= arms.shape[1]:
        return arms
    sample = arms[:: max(1, len(arms) // 4000)]
    return unit(arms @ np.linalg.eigh(sample.T @ sample)[1][:, : -d - 1 : -1])


def taste(rng: Rng, arms: Array) -> Array:
    """Each arm's mean reward, for a user who likes two of them."""
    liked = arms[rng.integers(len(arms), size=2)].sum(axis=0, keepdims=True)
    return (arms @ unit(liked)[0]).astype(float)


def label(arms: Array) -> str:
    return f"{len(arms):,} x {arms.shape[1]} {arms.dtype}"


def users(
    rng: Rng, arms: Array, count: int, rounds: int, clicks: bool = False, discount: float = 1
) -> Row:
    """A blank policy for each user. Building the set counts, and each last choice is checked."""
    tastes = [taste(rng, arms) for _ in range(count)]
    radius = {"alpha": 0.5} if clicks else {"noise": 0.1}
    start = time.perf_counter()
    arm_set, seconds = ArmSet(arms), 0.0
    for means in tastes:
        policy = LinUCB(arms.shape[1], discount=discount, **radius)
        for _ in range(rounds):
            i = policy.select(arm_set)
            policy.update(arms[i], rng.random() < means[i] if clicks else rng.normal(means[i], 0.1))
        choice = policy.select(arm_set)
        seconds += time.perf_counter() - start
        baselines.assert_best(policy, arms, choice)
        start = time.perf_counter()
    name = f"{'clicks' if clicks else 'R = 0.1'}, {label(arms)}"
    name += f", γ = {discount}" if discount < 1 else ""
    theirs = best_times(baselines.incremental_pass(arms), repeats=14)[0]
    return Row(name, seconds / (count * rounds), theirs, f"{count} x {rounds:,} rounds")


def thompson(rng: Rng, arms: Array, rounds: int = 1000) -> Iterator[Row]:
    """Against one product and an argmax, and against Faiss's 8-bit scan if it is installed."""
    means, policy, arm_set = taste(rng, arms), LinTS(arms.shape[1], noise=0.3, seed=0), ArmSet(arms)
    start = time.perf_counter()
    for _ in range(rounds):
        i = policy.select(arm_set)
        policy.update(arms[i], rng.random() < means[i])
    ours = (time.perf_counter() - start) / rounds
    assert policy.copy().select(arms) == policy.select(arm_set), "the chosen arm is not the best"
    theirs = best_times(lambda: (arms @ arms[0]).argmax(), repeats=14)[0]
    yield Row(f"LinTS, {label(arms)}", ours, theirs, f"{rounds:,} rounds")
    if importlib.util.find_spec("faiss"):
        search = baselines.faiss_scan(arms)
        draws = np.float32([policy.sample() for _ in range(200)])
        right = np.mean([search(draw) == (arms @ draw).argmax() for draw in draws])
        theirs = best_times(partial(search, draws[0]), repeats=14)[0]
        yield Row("the same, against Faiss", ours, theirs, f"which finds {right:.0%} of the best")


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
    return Row(f"changing, {label(arms)}", ours, theirs, f"{rounds:,} rounds")


def on_features(rng: Rng, arms: Array) -> Iterator[Row]:
    narrow, middle = leading(arms, 32), leading(arms, 128)
    yield users(rng, middle, 20, 30, clicks=True)
    yield users(rng, arms, 3, 300, clicks=True)
    for some, count in (narrow, 3), (middle, 2), (arms, 1):
        yield users(rng, some, count, 3000)
    yield from thompson(rng, middle)
    yield churn(rng, narrow, min(3000, len(arms) // 3))


def cases(rng: Rng) -> Iterator[Row]:
    return on_features(rng, generated(rng, 40_000, 384))


def widths(rng: Rng) -> Iterator[Row]:
    """The same two runs at widths that fill no vector, and in both precisions."""
    for d, dtype in [(d, "f4") for d in (23, 24, 47, 50, 100, 257, 768)] + [(128, "f8")]:
        arms = generated(rng, 40_000, d).astype(dtype)
        yield users(rng, arms, 10, 30, clicks=True)
        yield users(rng, arms, 1, 1000)
