"""Simulated logs of slates, with a candidate policy whose value is known.

The candidate is greedy on the true θ, and the logger ranks by a θ with an error.
"""

from typing import Any, NamedTuple

import numpy as np

import linucb
from harness import Array, Rng

P, Q = 3, 6  # the features of a user and of an item; the first of each is 1
SLATES = 3000  # in a log


class Setting(NamedTuple):
    """A kind of log."""

    places: int
    pool: int  # the items on offer for a slate
    items: int
    decay: float  # of a click's chance from each place to the next
    logger: str = "LinUCB"
    epsilon: float = 0.3

    def __str__(self) -> str:
        slates = f"{SLATES:,} slates of {self.places} out of {self.pool} arms on offer"
        return f"{slates}, logged by `{self.logger}` with ε = {self.epsilon}"


SETTINGS = [
    Setting(3, 10, 10, decay=0.6, epsilon=1),
    Setting(3, 10, 10, decay=0.6, logger="LinTS"),
    Setting(10, 50, 5000, decay=0.9),
]


class World:
    """A click's chance is linear in the score of user ⊗ item, before its place's effect."""

    def __init__(self, setting: Setting) -> None:
        self.setting, rng = setting, np.random.default_rng(0)
        self.items = np.c_[np.ones(setting.items), rng.uniform(-1, 1, (setting.items, Q - 1))]
        self.arms = linucb.ArmSet(self.items)
        self.theta, error = rng.normal(size=(2, P * Q))
        self.logger_theta = self.theta + 1.5 * error
        self.candidate = linucb.LinUCB(P * Q, alpha=0, prior_mean=self.theta)

        # The chances are scaled so that the logger's are 10% and the candidate's 12%.
        users, pools = self.visits(rng, 400_000)
        offer, k = linucb.Crossed(users, self.arms), setting.places
        slates = [
            policy.top_k(offer, k, among=pools) for policy in (self.logger(0), self.candidate)
        ]
        logged, best = (self.scores(users, slate).mean() for slate in slates)
        self.slope = 0.02 / (best - logged)
        self.level = 0.1 - self.slope * logged
        self.value = self.chances(users, slates[1]).sum(axis=1).mean()

    def logger(self, seed: int) -> linucb.LinUCB | linucb.LinTS:
        settings = {"prior_mean": self.logger_theta, "epsilon": self.setting.epsilon, "seed": seed}
        if self.setting.logger == "LinTS":
            return linucb.LinTS(P * Q, noise=0.5, ridge=1, **settings)
        return linucb.LinUCB(P * Q, alpha=0, **settings)

    def visits(self, rng: Rng, n: int) -> tuple[Array, Array]:
        """Return users and their pools. A pool has one random item of each part of the set."""
        users, size = np.c_[np.ones(n), rng.uniform(-1, 1, (n, P - 1))], self.setting.pool
        part = self.setting.items // size
        return users, part * np.arange(size) + rng.integers(part, size=(n, size))

    def scores(self, users: Array, slates: Array) -> Array:
        return np.einsum("iq,ikq->ik", users @ self.theta.reshape(P, Q), self.items[slates])

    def chances(self, users: Array, slates: Array) -> Array:
        effects = self.setting.decay ** np.arange(self.setting.places)
        return effects * np.clip(self.level + self.slope * self.scores(users, slates), 0, 1)

    def new_log(self, seed: int) -> tuple[tuple[Array, ...], dict[str, Any]]:
        """Return a log, and the keywords that `evaluate` needs for it."""
        rng, setting = np.random.default_rng([1, seed]), self.setting
        users, pools = self.visits(rng, SLATES)
        draws = {"draws": 20} if setting.logger == "LinTS" else {}
        offer = linucb.Crossed(users, self.arms)
        slates, p = self.logger(seed).choose(offer, k=setting.places, among=pools, **draws)
        clicks = rng.random((SLATES, 1)) < self.chances(users, slates)  # one draw for each slate
        return (users, slates, clicks, p), {"arms": self.arms, "among": pools}
