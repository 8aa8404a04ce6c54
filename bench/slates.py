"""How often `evaluate` covers the value of a slate policy, and how often it shows a rise in clicks.

Each log is simulated, so the value is known. The candidate is greedy on the true θ, and the logger
ranks by a θ with an error.
"""

import argparse
import warnings
from typing import NamedTuple

import numpy as np

import linucb
from harness import Array, Rng

METHODS = ("dr", "snips", "ips")
P, Q = 3, 6  # the features of a user and of an item; the first of each is 1


class Setting(NamedTuple):
    """A kind of log."""

    name: str
    slates: int
    places: int
    pool: int
    items: int
    logger: str = "LinUCB"
    epsilon: float = 0.3
    decay: float = 1  # of a click's chance from each place to the next
    logger_skill: float = 1  # the true θ's part in the logger's, beside an error of 1.5
    has_own_pools: bool = False  # whether a pool is the logger's best items, and not random
    is_shared: bool = False  # whether one draw decides all the clicks of a slate


COVERAGE = [
    Setting("3 of 10", 3000, 3, 10, 10),
    Setting("3 of 10, position effects", 3000, 3, 10, 10, decay=0.6),
    Setting("3 of 10, shared noise", 3000, 3, 10, 10, is_shared=True),
    Setting("3 of 10, both, ε = 1", 3000, 3, 10, 10, epsilon=1, decay=0.6, is_shared=True),
    Setting("3 of 10, both, Thompson", 3000, 3, 10, 10, "LinTS", decay=0.6, is_shared=True),
    Setting("5 of pools of 20, both", 3000, 5, 20, 500, decay=0.8, is_shared=True),
    Setting("5 of 10, a logger that ranks backwards", 3000, 5, 10, 10, logger_skill=-9, decay=0.8),
    Setting("10 of pools of 50, both", 3000, 10, 50, 5000, decay=0.9, is_shared=True),
]
RISES = [
    Setting("10 of pools of 50", 100_000, 10, 50, 5000),
    Setting("10 of the logger's best 50", 100_000, 10, 50, 5000, has_own_pools=True),
]


class World:
    """A click's chance is linear in the score of user ⊗ item, before its place's effect."""

    def __init__(self, setting: Setting) -> None:
        self.setting, rng = setting, np.random.default_rng(0)
        self.items = np.c_[np.ones(setting.items), rng.uniform(-1, 1, (setting.items, Q - 1))]
        self.arms = linucb.ArmSet(self.items)
        self.theta, error = rng.normal(size=(2, P * Q))
        self.logger_theta = setting.logger_skill * self.theta + 1.5 * error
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
        """Return users and their pools. A random pool has one item of each part of the set."""
        users, size = np.c_[np.ones(n), rng.uniform(-1, 1, (n, P - 1))], self.setting.pool
        if self.setting.has_own_pools:
            return users, self.logger(0).top_k(linucb.Crossed(users, self.arms), size, epsilon=0)
        part = self.setting.items // size
        return users, part * np.arange(size) + rng.integers(part, size=(n, size))

    def scores(self, users: Array, slates: Array) -> Array:
        return np.einsum("iq,ikq->ik", users @ self.theta.reshape(P, Q), self.items[slates])

    def chances(self, users: Array, slates: Array) -> Array:
        effects = self.setting.decay ** np.arange(self.setting.places)
        return effects * np.clip(self.level + self.slope * self.scores(users, slates), 0, 1)

    def judge(self, seed: int) -> list[linucb.EvaluationResult | None]:
        """Return each method's result on a new log, or None if that is refused."""
        rng, setting = np.random.default_rng([1, seed]), self.setting
        users, pools = self.visits(rng, setting.slates)
        draws = {"draws": 20} if setting.logger == "LinTS" else {}
        offer = linucb.Crossed(users, self.arms)
        slates, p = self.logger(seed).choose(offer, k=setting.places, among=pools, **draws)
        luck = rng.random((setting.slates, 1) if setting.is_shared else slates.shape)
        log = users, slates, luck < self.chances(users, slates), p
        try:
            return [
                linucb.evaluate(self.candidate, *log, method, arms=self.arms, among=pools)
                for method in METHODS
            ]
        except linucb.LogError:
            return [None] * len(METHODS)


def report(setting: Setting, logs: int) -> None:
    world = World(setting)
    results = [row for row in map(world.judge, range(logs)) if row[0] is not None]
    values, lows, highs, lifts = np.transpose(
        [[(r.value, *r.interval, r.lift_interval[0]) for r in row] for row in results], (2, 0, 1)
    )
    columns = {
        "covered, %": 100 * ((lows < world.value) & (world.value < highs)).mean(axis=0),
        "width ÷ 3.92 RMS errors": (highs - lows).mean(axis=0)
        / (3.92 * np.sqrt(((values - world.value) ** 2).mean(axis=0))),
        "rise shown, %": 100 * (lifts > 0).mean(axis=0),
    }
    figures = [f"{name} {', '.join(f'{x:.3g}' for x in each)}" for name, each in columns.items()]
    print(f"{setting.name}: {'; '.join(figures)}; {logs - len(results)} refused", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=int, default=500, help="for each line of coverage")
    parser.add_argument("--large", type=int, default=20, help="logs of 100,000 slates")
    args = parser.parse_args()
    warnings.simplefilter("ignore", linucb.LogWarning)
    print("each figure is for", ", ".join(METHODS))
    for setting in COVERAGE if args.logs else []:
        report(setting, args.logs)
    for setting in RISES if args.large else []:
        report(setting, args.large)


if __name__ == "__main__":
    main()
