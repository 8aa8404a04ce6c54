"""Crossed arms, discounts, one-hot contexts and a model for each user."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import baselines
import embeddings
from harness import Array, Rng, Row, race, sphere
from linucb import ArmSet, Crossed, DisjointLinUCB, LinUCB, VectorLinUCB


def crossed(rng: Rng, items: Array, p: int, rounds: int = 1000) -> Row:
    """`select` for new users, after some rounds of play."""
    q, arm_set = items.shape[1], ArmSet(items)
    policy, truth = LinUCB(p * q, alpha=0.5), rng.normal(size=(p, q)) / np.sqrt(q)
    for user in sphere(rng, rounds, p):
        offer = Crossed(user, arm_set)
        i = policy.select(offer)
        policy.update(offer[i], rng.normal(user @ truth @ items[i], 0.1))
    users, scores = sphere(rng, 20, p).astype(items.dtype), baselines.contracting(policy, items)

    def ours() -> list[int]:
        return [policy.select(Crossed(user, arm_set)) for user in users]

    for user, choice in zip(users, ours(), strict=True):
        assert scores(user)[choice] >= scores(user).max() - 1e-4, "the chosen arm is not the best"
    times = race(ours, lambda: [scores(user).argmax() for user in users], per=len(users))
    return Row(f"Crossed, p = {p}, {embeddings.label(items)}", *times)


def one_hot(rng: Rng, k: int, d: int, ones: int, rounds: int = 40) -> Row:
    """A disjoint round on a context that is mostly zeros. Rewards of 0 make every arm play."""
    policy = DisjointLinUCB(d, k, alpha=1)
    columns = [rng.choice(d, ones, replace=False) for _ in range(rounds)]
    contexts = [np.bincount(used, minlength=d) * 1.0 for used in columns]
    inverse, thetas, choices = np.tile(np.eye(d), (k, 1, 1)), np.zeros((k, d)), []

    def ours() -> None:
        choices.clear()
        for x in contexts:
            choices.append(policy.select(x))
            policy.update(choices[-1], x, 0.0)

    theirs = partial(baselines.one_hot_play, inverse, thetas, columns, choices, 0.0)
    times = race(ours, theirs, per=rounds)
    np.testing.assert_allclose(policy.width(contexts[0]) ** 2, inverse @ contexts[0] @ contexts[0])
    return Row(f"one-hot round, {k} arms, {ones} of {d:,} features", *times)


def one_member(rng: Rng, n: int, d: int = 16, rounds: int = 2000) -> Iterator[Row]:
    """A round for one member of a large vector, against the same in a vector of ten."""
    arms, vectors = sphere(rng, 100, d), [VectorLinUCB(d, n, alpha=1), VectorLinUCB(d, 10, alpha=1)]

    def play(vector: VectorLinUCB, members: list[int]) -> None:
        for member in members:
            vector.update(arms[vector.select(arms, members=member)], 0.5, members=member)

    among_ten = partial(play, vectors[1], rng.integers(10, size=rounds).tolist())
    some = (rng.integers(10, size=rounds) * (n // 10)).tolist()
    times = race(partial(play, vectors[0], some), among_ten, per=rounds)
    yield Row(f"a round for one of {n:,}, against one of 10", *times, "ten members in turn")
    times = race(
        lambda: play(vectors[0], rng.integers(n, size=rounds).tolist()), among_ten, per=rounds
    )
    yield Row("the same", *times, "a new member each time")


def cases(rng: Rng) -> Iterator[Row]:
    arms = embeddings.generated(rng, 40_000, 384)
    for p, q, n in (16, 32, 40_000), (8, 16, 1000), (5, 50, 10_000), (30, 12, 300):
        yield crossed(rng, embeddings.leading(arms, q)[:n], p)
    yield embeddings.users(rng, embeddings.leading(arms, 128), 2, 2000, clicks=True, discount=0.999)
    yield one_hot(rng, 26, 1024, 16)
    yield one_hot(rng, 10, 200, 8)
    yield from one_member(rng, 10**6)
