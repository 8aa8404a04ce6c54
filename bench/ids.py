"""What IDs, `among`, offsets and the chances of a slate cost, against our own plainer calls."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from embeddings import generated
from harness import Array, Rng, Row, race
from linucb import ArmSet, LinUCB

DIM, ROUNDS = 32, 1000
NAMES: dict[str, Callable[[int], Any]] = {"strings": "item-{}".format, "integers": lambda i: 7 * i}


def trained(rng: Rng, rows: Array) -> LinUCB:
    """A policy that has played 3,000 slates."""
    policy, items, means = LinUCB(DIM, noise=0.1), ArmSet(rows), rows @ rows[0]
    for _ in range(3000):
        slate = policy.top_k(items, 10)
        policy.update(rows[slate], rng.normal(means[slate], 0.1))
    return policy


def repeated(call: Callable[..., object], *arguments: Any, **options: Any) -> Callable[[], object]:
    return lambda: [call(*arguments, **options) for _ in range(ROUNDS)]


def by_id(rng: Rng, policy: LinUCB, rows: Array, kind: str) -> Iterator[Row]:
    """A top ten on a new set, and on one that has had 4,000 replacements."""
    ids, some = list(map(NAMES[kind], range(len(rows)))), rng.permutation(len(rows))[:4000]
    named, plain = ArmSet(rows, ids), ArmSet(rows)
    changed = (
        named.extended(rows[some], [ids[i] for i in some]),
        plain.extended(rows[some]).without(some),
    )
    for state, sets in ("new", (named, plain)), ("changed", changed):
        np.testing.assert_array_equal(*(items[policy.top_k(items, 10)] for items in sets))
        seconds = race(*(repeated(policy.top_k, items, 10) for items in sets), per=ROUNDS)
        yield Row(f"top ten by ID: {kind}, a {state} set", *seconds, "against row numbers")


def among(rng: Rng, policy: LinUCB, kind: str, lists: int) -> Row:
    """A top ten among 200, on a million items against 10,000. It goes round so many lists."""

    def prepare(n: int) -> Callable[[], object]:
        name = NAMES.get(kind, int)
        items = ArmSet(generated(rng, n, DIM), map(name, range(n)) if kind in NAMES else None)
        pools = [list(map(name, rng.choice(n, 200, replace=False).tolist())) for _ in range(lists)]
        return lambda: [policy.top_k(items, 10, among=pool) for pool in pools * (ROUNDS // lists)]

    seconds = race(prepare(10**6), prepare(10**4), per=ROUNDS)
    return Row(f"among 200 of a million: {kind}, {lists:,} lists", *seconds, "against 10,000 items")


def priced(rng: Rng, policy: LinUCB, rows: Array, spread: float) -> Row:
    """A top ten with offsets of this range, against a scan in NumPy's hands."""
    items, offset = ArmSet(rows), -spread * rng.random(len(rows))

    def scan() -> Array:
        return np.argpartition(-(policy.ucb(items) + offset), range(10))[:10]

    np.testing.assert_array_equal(policy.top_k(items, 10, offset=offset), scan())
    ours = race(repeated(policy.top_k, items, 10, offset=offset), scan)
    return Row(
        f"top ten with offsets of range {spread:g}", ours[0] / ROUNDS, ours[1], "against ucb"
    )


def cases(rng: Rng) -> Iterator[Row]:
    rows = generated(rng, 40_000, DIM)
    policy = trained(rng, rows)
    for kind in NAMES:
        yield from by_id(rng, policy, rows, kind)
    for kind in ("rows", *NAMES):
        for lists in (1, ROUNDS):
            yield among(rng, policy, kind, lists)
    for spread in (0.01, 0.1, 1):
        yield priced(rng, policy, rows, spread)
    slate = partial(repeated, k=10, epsilon=0.3)
    items = ArmSet(rows)
    seconds = race(slate(policy.choose, items), slate(policy.top_k, items), per=ROUNDS)
    yield Row("choose, k = 10", *seconds, "against top_k")
