"""Batches.

Learning from a log, and slates of ten for many requests, on the embeddings. The first job is timed
whole, and other slates for one request. A rival that ranks by the means does not explore, and so
does far less.

A batch gains least when the widths decide: for a member with no click yet, a large `alpha`, or a
model that has barely seen some directions. `DisjointLinTS` needs every width. A member with t < d
rows costs O(t²d) for each decision, or O(td²) with a full `prior_precision`. Collinear or far
off-centre rows are learned by a slower, stable method.
"""

import importlib.util
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import baselines
from baselines import assert_slates
from data import Data, describe, leading, sphere, taste
from harness import Array, Rng, Row, Run, race, ratio, speed_up, threads, timed
from linucb import ArmSet, Crossed, DisjointLinUCB, LinUCB, VectorLinUCB

GAIN = "Gain from 2 threads"


def thread_gain(run: Run) -> Row:
    """A last cell for a row: how much faster linucb is on two threads than on one."""

    def seconds(count: int) -> float:
        with threads(count):
            return timed(run)

    one, two = np.min([[seconds(1), seconds(2)] for _ in range(5)], axis=0)
    return {GAIN: ratio(one / two)}


def clicked(rng: Rng, arms: Array, n: int) -> LinUCB:
    policy, shown = LinUCB(arms.shape[1], alpha=0.5), rng.integers(len(arms), size=n)
    policy.update(arms[shown], rng.random(n) < 0.1 + 0.5 * taste(rng, arms)[shown].clip(0))
    return policy


def learn(rng: Rng, arms: Array, n: int, kind: str = "rows") -> Row:
    """n float64 rows join a trained model."""
    policy, d = clicked(rng, arms, 2 * arms.shape[1]), arms.shape[1]
    batch, rewards = arms[rng.integers(len(arms), size=n)].astype(float), rng.normal(size=n)

    def ours() -> Array:
        learner = policy.copy()
        learner.update(batch, rewards)
        return learner.theta

    gram = policy.gram
    theirs = partial(baselines.normal_equations, gram, gram @ policy.theta, batch, rewards)
    np.testing.assert_allclose(ours(), theirs(), atol=1e-9)
    job = f"Learn {n:,} {kind}, d = {d}"
    return speed_up(job, *race(ours, theirs), "SciPy, normal equations") | thread_gain(ours)


def rerank(rng: Rng, arms: Array, n: int = 500, requests: int = 20) -> Row:
    """The best ten of n candidates that are new in each request, one request at a time."""
    policy, stack = clicked(rng, arms, 5000), arms[rng.integers(len(arms), size=(requests, n))]
    assert_slates(policy.ucb(stack), policy.top_k(stack, 10))
    rivals = [
        lambda score=score: [baselines.best_ten(score(x)) for x in stack]
        for score in baselines.row_scorers(policy, arms.dtype)
    ]

    def ours() -> list[Array]:
        return [policy.top_k(x, 10) for x in stack]

    job = f"The best ten of {n} fresh candidates, d = {arms.shape[1]}"
    return speed_up(job, *race(ours, *rivals, per=requests)) | thread_gain(ours)


def members(rng: Rng, arms: Array, users: int = 256, history: int = 20) -> Row:
    """A model for each user. Half of a user's history is of items that suit them."""
    vector, items = VectorLinUCB(arms.shape[1], users, alpha=0.5), ArmSet(arms)
    for user in range(users):
        means = taste(rng, arms)
        liked = np.argsort(-means)[: len(arms) // 20]
        shown = np.r_[rng.choice(len(arms), history // 2), rng.choice(liked, history // 2)]
        vector.update(arms[shown], rng.random(history) < means[shown], members=user)

    def ours() -> Array:
        vector.clear_cache()
        return vector.top_k(items, 10)

    assert_slates(vector.ucb(arms, members=range(8)), ours()[:8])
    theirs = partial(baselines.greedy_slates, vector.theta.astype(arms.dtype), arms)
    job = f"Slates for {users} members of {history} rows each, {describe(arms)}"
    seconds = race(ours, theirs, repeats=3, per=users)
    return speed_up(job, *seconds, "NumPy, by the means") | thread_gain(ours)


def named(rng: Rng, contexts: Array, k: int, m: int = 2000) -> Row:
    """A model for each of k arms, whose histories have a long tail."""
    policy, popularity = DisjointLinUCB(contexts.shape[1], k, alpha=0.5), 1 / (10 + np.arange(k))
    shown = rng.choice(k, 200 * k, p=popularity / popularity.sum())
    x, batch = (contexts[rng.integers(len(contexts), size=n)] for n in (len(shown), m))
    appeal = np.einsum("ij,ij->i", x, contexts[shown % len(contexts)])
    policy.update(shown, x, rng.random(len(x)) < 0.05 + 0.5 * appeal.clip(0))
    ours = partial(policy.top_k, batch, 10)
    assert_slates(policy.ucb(batch[:50]), ours()[:50])

    grams = [(own := x[shown == arm].astype(float)).T @ own for arm in range(k)]
    covariances = 0.5**2 * np.linalg.inv(np.eye(policy.dim) + grams)
    arrays = [array.astype(batch.dtype) for array in (covariances, policy.theta, batch)]
    theirs = baselines.disjoint_slates(*arrays)
    job = f"Slates for {m:,} contexts, {k:,} named arms, d = {policy.dim}"
    return speed_up(job, *race(ours, theirs, repeats=3, per=m)) | thread_gain(ours)


def nightly(rng: Rng, items: Array, n: int, users: int, p: int = 8) -> Iterator[Row]:
    """A fit on a log of user ⊗ item rows, and then ten items for every user. Each side runs once.

    The rivals fit in float32 and rank by the means, so they do not explore at all.
    """
    q, people = items.shape[1], sphere(rng, users, p).astype(items.dtype)
    who, what = people[rng.integers(users, size=n)], items[rng.integers(len(items), size=n)]
    appeal = np.einsum("ij,ij->i", who @ rng.normal(size=(p, q)), what)
    clicks = (rng.random(n) < 0.1 + 0.05 * appeal).astype(items.dtype)
    results = {}

    def ours() -> None:
        policy = results["policy"] = LinUCB(p * q, alpha=0.5)
        policy.update(Crossed.pairs(who, what), clicks)
        results["slates"] = policy.top_k(Crossed(people, ArmSet(items)), 10)

    def theirs(search: Callable[[Array, Array], Array]) -> None:
        results["theta"] = baselines.crossed_fit(who, what, clicks)
        search(people @ results["theta"], items)

    seconds = timed(ours)
    assert_slates(results["policy"].ucb(Crossed(people[:50], items)), results["slates"][:50])
    with threads(2):
        gain = {GAIN: ratio(seconds / timed(ours))}

    job = f"Fit {n:,} rows, then slates of {len(items):,} items for {users:,} users"
    job += f", d = {p} × {q}"
    searches = {"NumPy": baselines.greedy_slates}
    if importlib.util.find_spec("faiss"):
        searches["Faiss"] = baselines.faiss_slates
    for name, search in searches.items():
        search(items[:1], items)  # so that no import is timed
        their_seconds = timed(partial(theirs, search))
        np.testing.assert_allclose(results["theta"].ravel(), results["policy"].theta, atol=1e-3)
        yield speed_up(job, seconds, their_seconds, f"{name}, by the means") | gain


def rows(rng: Rng, data: Data) -> Iterator[Row]:
    arms, narrow = data.embeddings, leading(data.embeddings, 32)
    yield from nightly(rng, narrow, 25 * len(arms), 5 * len(arms) // 2)
    yield learn(rng, narrow, 100_000)
    yield learn(rng, np.c_[np.eye(31), np.ones(31)], 100_000, "one-hot rows with an intercept")
    yield learn(rng, arms, 20_000)
    yield learn(rng, arms, 256)
    yield rerank(rng, leading(arms, 128))
    yield rerank(rng, arms)
    yield members(rng, arms)
    yield named(rng, narrow, 1000)
