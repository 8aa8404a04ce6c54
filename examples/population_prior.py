"""Three priors for a model of each user, compared on simulated clicks. See docs/personal.md."""

from collections import defaultdict, deque
from typing import Any

import numpy as np

import linucb

DIM, SLATE, ALPHA = 12, 5, 0.5  # the first feature is the intercept
DAYS, DELAY = 30, 2  # every outcome, a click or none, arrives this many days late
PRIOR_ROWS = 100  # of a user's own, that the prior is worth


class World:
    """What the recommender does not know. Users share a part of their taste."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.common = np.r_[0.2, 0.12 * np.random.default_rng(0).normal(size=DIM - 1)]
        self.tastes = np.empty((0, DIM))

    def add_users(self, count: int) -> None:
        own = 0.15 * self.rng.normal(size=(count, DIM))
        self.tastes = np.r_[self.tastes, self.common + own * (np.arange(DIM) > 0)]

    def new_items(self, count: int) -> np.ndarray:
        return np.c_[np.ones(count), self.rng.normal(size=(count, DIM - 1)) / np.sqrt(DIM - 1)]

    def clicks(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self.rng.random(len(items)) < (self.tastes[users] * items).sum(axis=-1)


def population_model(rows: int = 50_000) -> linucb.LinUCB:
    """Fit one model to the log of earlier users, who were shown items at random."""
    world = World(seed=1)
    world.add_users(2000)
    users, items = world.rng.integers(2000, size=rows), world.new_items(rows)
    model = linucb.LinUCB(DIM, ridge=1)
    model.update(items, world.clicks(users, items))
    return model


def prior_from(population: linucb.LinUCB, rows: int) -> dict[str, np.ndarray]:
    """Start from the population's estimate, but trust it only as much as this many rows."""
    precision = population.gram * (rows / population.rounds)
    return {"prior_mean": population.theta, "prior_precision": precision}


def serve(prior: dict[str, Any]) -> float:
    """Recommend for a month, and return the share of the items shown that were clicked."""
    world = World(seed=2)
    world.add_users(300)
    items = linucb.ArmSet(world.new_items(2000))
    policy = linucb.VectorLinUCB(DIM, alpha=ALPHA, discount=0.999, **prior)
    seen, pending, hits = defaultdict(list), deque(), []

    for day in range(DAYS):
        # Users join, items arrive, and the oldest items go. No number ever shifts.
        world.add_users(10)
        items = items.extended(world.new_items(50)).without(range(50 * day, 50 * day + 50))

        everyone = range(len(world.tastes))
        slates = policy.top_k(items, SLATE, exclude=[seen[i] for i in everyone], members=everyone)
        for user in everyone:
            seen[user].extend(slates[user])
        users, shown = np.repeat(everyone, SLATE), slates.ravel()
        clicks = world.clicks(users, items[shown])
        pending.append((users, shown, clicks))
        hits.extend(clicks)

        # A day's outcomes are learned together. An item that has gone still has its features.
        if len(pending) > DELAY:
            users, shown, clicks = pending.popleft()
            policy.update(items[shown], clicks, members=users)
    return float(np.mean(hits))


def main() -> None:
    population = population_model()
    priors = {
        "none": {"ridge": 10},
        "a copy of the population model": prior_from(population, population.rounds),
        f"its estimate, worth {PRIOR_ROWS} rows": prior_from(population, PRIOR_ROWS),
    }
    for name, prior in priors.items():
        print(f"click rate {serve(prior):.3f} with the prior: {name}")


if __name__ == "__main__":
    main()
