"""Production work: learning from a log, and slates for many requests in one call."""

import importlib.util
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import baselines
from embeddings import generated, leading, taste
from harness import Array, Rng, Row, race, sphere, threads, timed
from linucb import ArmSet, Crossed, DisjointLinUCB, LinUCB, VectorLinUCB


def assert_slates(scores: Array, slates: Array) -> None:
    expected = np.argsort(-scores, axis=-1, kind="stable")[..., :10]
    np.testing.assert_array_equal(slates, expected, "a slate is not the full scan's")


def with_two_threads(row: Row, run: Callable[[], object]) -> Row:
    def on(count: int) -> None:
        with threads(count):
            run()

    two, one = race(partial(on, 2), partial(on, 1), repeats=5)
    return row._replace(note=f"{row.note}; two threads give {one / two:.1f}x".lstrip("; "))


def clicked(rng: Rng, arms: Array, n: int) -> LinUCB:
    policy, shown = LinUCB(arms.shape[1], alpha=0.5), rng.integers(len(arms), size=n)
    policy.update(arms[shown], rng.random(n) < 0.1 + 0.5 * taste(rng, arms)[shown].clip(0))
    return policy


def learn(rng: Rng, arms: Array, n: int) -> Row:
    """n float64 rows join a trained model."""
    policy, d = clicked(rng, arms, 2 * arms.shape[1]), arms.shape[1]
    rows, rewards = arms[rng.integers(len(arms), size=n)].astype(float), rng.normal(size=n)

    def ours() -> Array:
        learner = policy.copy()
        learner.update(rows, rewards)
        return learner.theta

    gram = policy.gram
    theirs = partial(baselines.normal_equations, gram, gram @ policy.theta, rows, rewards)
    np.testing.assert_allclose(ours(), theirs(), atol=1e-9)
    return with_two_threads(Row(f"update, {n:,} x {d}", *race(ours, theirs)), ours)


def rerank(rng: Rng, arms: Array, n: int = 500, requests: int = 20) -> Row:
    """The best ten of n candidates that are new in each request, one request at a time."""
    policy, stack = clicked(rng, arms, 5000), arms[rng.integers(len(arms), size=(requests, n))]
    assert_slates(policy.ucb(stack), policy.top_k(stack, 10))
    rivals = [
        lambda score=score: [baselines.best_ten(score(x)) for x in stack]
        for score in baselines.row_scorers(policy, arms.dtype)
    ]
    seconds = race(lambda: [policy.top_k(x, 10) for x in stack], *rivals, per=requests)
    return Row(f"ten of {n} fresh x {arms.shape[1]}", *seconds)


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
    name = f"members of {history} rows, {len(arms):,} x {arms.shape[1]}"
    return with_two_threads(
        Row(name, *race(ours, theirs, repeats=3, per=users), "means alone"), ours
    )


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
    theirs = baselines.disjoint_chooser(*arrays, choose=baselines.best_ten)
    name = f"{k:,} named arms, d = {policy.dim}"
    return with_two_threads(Row(name, *race(ours, theirs, repeats=3, per=m)), ours)


def nightly(rng: Rng, items: Array, rows: int, users: int, p: int = 8) -> Iterator[Row]:
    """A fit on a log of user ⊗ item rows, and then ten items for every user. Each side runs once.

    The rivals fit in float32 and rank by the means, so they do not explore at all.
    """
    q, people = items.shape[1], sphere(rng, users, p).astype(items.dtype)
    who, what = people[rng.integers(users, size=rows)], items[rng.integers(len(items), size=rows)]
    appeal = np.einsum("ij,ij->i", who @ rng.normal(size=(p, q)), what)
    clicks = (rng.random(rows) < 0.1 + 0.05 * appeal).astype(items.dtype)
    results = {}

    def ours() -> None:
        policy = results["policy"] = LinUCB(p * q, alpha=0.5)
        policy.update(Crossed.pairs(who, what), clicks)
        results["slates"] = policy.top_k(Crossed(people, ArmSet(items)), 10)

    def theirs(search: Callable[[Array, Array], Array]) -> None:
        results["theta"] = baselines.crossed_fit(who, what, clicks)
        search(people @ results["theta"], items)

    seconds, name = timed(ours), f"nightly, {rows:,} rows and {users:,} users"
    yield Row(name, seconds, timed(partial(theirs, baselines.greedy_slates)), "means alone")
    assert_slates(results["policy"].ucb(Crossed(people[:50], items)), results["slates"][:50])
    np.testing.assert_allclose(results["theta"].ravel(), results["policy"].theta, atol=1e-3)
    if importlib.util.find_spec("faiss"):
        yield Row(
            "the same, against Faiss", seconds, timed(partial(theirs, baselines.faiss_slates))
        )
    with threads(2):
        yield Row("the same, 2 threads against 1", timed(ours), seconds)


def on_features(rng: Rng, arms: Array) -> Iterator[Row]:
    narrow = leading(arms, 32)
    yield from nightly(rng, narrow, 25 * len(arms), 5 * len(arms) // 2)
    for some, n in (narrow, 100_000), (arms, 20_000), (arms, 256):
        yield learn(rng, some, n)
    for d in (64, 128, 384):
        yield rerank(rng, leading(arms, d))
    for d in (64, 384):
        yield members(rng, leading(arms, d))
    yield named(rng, narrow, 1000)
    yield named(rng, leading(arms, 100), 900)


def cases(rng: Rng) -> Iterator[Row]:
    return on_features(rng, generated(rng, 40_000, 384))
