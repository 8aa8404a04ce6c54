"""IDs and offers.

Each job is a top ten, by a trained policy that learns nothing between calls. That is the cheapest
search, so an extra cost shows most. An array of offsets is read whole, and if they spread far more
than the scores, each arm costs O(d). A dict of offsets for a few items has no such cost.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from baselines import assert_slates
from data import Data, describe, generated
from harness import Array, Rng, Row, Run, overhead, race
from linucb import ArmSet, LinUCB

DIM, CALLS = 32, 1000


def trained(rng: Rng, arms: Array) -> LinUCB:
    """A policy that has played 3,000 slates."""
    policy, items, means = LinUCB(DIM, noise=0.1), ArmSet(arms), arms @ arms[0]
    for _ in range(3000):
        slate = policy.top_k(items, 10)
        policy.update(arms[slate], rng.normal(means[slate], 0.1))
    return policy


def names(numbers: Array) -> list[str]:
    return [f"item-{i}" for i in numbers.tolist()]


def repeated(call: Callable[..., object], items: ArmSet, **options: Any) -> Run:
    return lambda: [call(items, k=10, **options) for _ in range(CALLS)]


def by_id(rng: Rng, policy: LinUCB, arms: Array, replaced: int = 4000) -> Row:
    some = rng.permutation(len(arms))[:replaced]
    named = ArmSet(arms, names(np.arange(len(arms)))).extended(arms[some], names(some))
    plain = ArmSet(arms).extended(arms[some]).without(some)
    np.testing.assert_array_equal(*(items[policy.top_k(items, 10)] for items in (named, plain)))
    seconds = race(repeated(policy.top_k, named), repeated(policy.top_k, plain), per=CALLS)
    job = f"By string ID, after {replaced:,} replacements, {describe(arms)}"
    return overhead(job, *seconds, "By row number")


def among(rng: Rng, policy: LinUCB, offered: int = 200) -> Row:
    """Each call has a list of its own, so in a large set its IDs and rows are not in the cache."""

    def prepare(n: int) -> Run:
        items = ArmSet(generated(rng, n, DIM), names(np.arange(n)))
        pools = [names(rng.choice(n, offered, replace=False)) for _ in range(CALLS)]
        places = [pools[0].index(name) for name in policy.top_k(items, 10, among=pools[0])]
        assert_slates(policy.ucb(items[pools[0]]), places)
        return lambda: [policy.top_k(items, 10, among=pool) for pool in pools]

    seconds = race(prepare(10**6), prepare(10**4), per=CALLS)
    job = f"`among` {offered} of 1,000,000 string IDs, d = {DIM}"
    return overhead(job, *seconds, f"{offered} of 10,000")


def priced(rng: Rng, policy: LinUCB, arms: Array) -> Row:
    items, offset = ArmSet(arms), -rng.random(len(arms))
    assert_slates(policy.ucb(items) + offset, policy.top_k(items, 10, offset=offset))
    calls = repeated(policy.top_k, items, offset=offset), repeated(policy.top_k, items)
    job = f"With offsets that spread as far as the means, {describe(arms)}"
    return overhead(job, *race(*calls, per=CALLS), "No offsets")


def with_chances(policy: LinUCB, arms: Array) -> Row:
    items = ArmSet(arms)
    assert_slates(policy.ucb(items), policy.choose(items, k=10)[0])
    calls = (repeated(call, items, epsilon=0.3) for call in (policy.choose, policy.top_k))
    job = f"`choose`, which adds the chances, ε = 0.3, {describe(arms)}"
    return overhead(job, *race(*calls, per=CALLS), "`top_k`")


def rows(rng: Rng, data: Data) -> Iterator[Row]:
    arms = generated(rng, 40_000, DIM)
    policy = trained(rng, arms)
    yield by_id(rng, policy, arms)
    yield among(rng, policy)
    yield priced(rng, policy, arms)
    yield with_chances(policy, arms)
