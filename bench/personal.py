"""Personal models.

A trained policy chooses among the embeddings for a new user, with `Crossed`. NumPy contracts the
user into the model, and then scores the items in float32. With few items, the factorisation for
each user is most of linucb's cost.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

import baselines
from data import Data, leading, sphere
from harness import Array, Rng, Row, race, speed_up
from linucb import ArmSet, Crossed, LinUCB, VectorLinUCB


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
    return speed_up(f"A new user crossed with {len(items):,} items, d = {p} × {q}", *times)


def one_member(rng: Rng, n: int, d: int = 16, rounds: int = 2000) -> Row:
    """A round for a random member of a large vector, against the same in a vector of ten."""
    arms, large, small = (
        sphere(rng, 100, d),
        VectorLinUCB(d, n, alpha=1),
        VectorLinUCB(d, 10, alpha=1),
    )

    def play(vector: VectorLinUCB, size: int) -> None:
        for member in rng.integers(size, size=rounds).tolist():
            vector.update(arms[vector.select(arms, members=member)], 0.5, members=member)

    times = race(partial(play, large, n), partial(play, small, 10), per=rounds)
    large.update(arms[:3], [0.5] * 3, members=0)
    assert large.select(arms, members=0) == large.ucb(arms, members=0).argmax(), "not the best arm"
    job = f"A round for a random one of {n:,} members, {len(arms)} arms, d = {d}"
    return speed_up(job, *times, "linucb with ten members")


def rows(rng: Rng, data: Data) -> Iterator[Row]:
    yield crossed(rng, leading(data.embeddings, 32), 16)
    yield crossed(rng, leading(data.embeddings, 12)[:300], 30)
    yield one_member(rng, 10**6)
