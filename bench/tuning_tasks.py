"""Short tasks with named arms, in the units that their data come in."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from harness import Array, Rng


class Task(NamedTuple):
    """A row for each round. Every policy meets the same rewards."""

    contexts: Array  # whose last column is 1
    means: Array  # of each arm
    rewards: Array
    delay: int = 0  # the rounds by which a reward is late
    batch: int = 1  # the rounds between two updates

    @property
    def is_binary(self) -> bool:
        return bool(np.isin(self.rewards, (0, 1)).all())


Make = Callable[[Rng, int], Task]  # given the number of rounds


def _task(x: Array, means: Array, rewards: Array) -> Task:
    return Task(np.c_[x, np.ones(len(x))], means, rewards.astype(float))


def _effects(rng: Rng, x: Array, arms: int) -> Array:
    """A linear effect of the standardised features on each arm, with a deviation of about 1."""
    standard = (x - x.mean(axis=0)) / x.std(axis=0)
    return standard @ rng.normal(size=(x.shape[1], arms)) / np.sqrt(x.shape[1])


def _coins(rng: Rng, x: Array, logits: Array) -> Task:
    means = 1 / (1 + np.exp(-logits))
    return _task(x, means, rng.random((len(x), 1)) < means)


def _customers(rng: Rng, n: int) -> Array:
    """An age, an income, a count of visits, a flag and a year."""
    columns = rng.normal(40, 12, n), rng.lognormal(11, 0.5, n), rng.poisson(3, n)
    return np.c_[(*columns, rng.random(n) < 0.2, rng.integers(2015, 2025, n))]


def _labelled(name: str) -> Make:
    def make(rng: Rng, n: int) -> Task:
        from sklearn import datasets

        x, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
        rows, arms = rng.integers(len(x), size=n), labels.max() + 1
        means = np.eye(arms)[rng.permutation(arms)][labels[rows]]
        return _task(x[rows], means, means)

    return make


def router(rng: Rng, n: int) -> Task:
    """Six models answer a query, and a hard query is hard for all."""
    x = rng.normal(size=(n, 24)) / np.sqrt(24)
    skill = 0.8 + 0.4 * rng.normal(size=6)
    return _coins(rng, x, skill + 1.2 * _effects(rng, x, 1) + 0.6 * _effects(rng, x, 6))


def clicks(rng: Rng, n: int) -> Task:
    x = rng.normal(size=(n, 5))
    return _coins(rng, x, -3.2 + 0.5 * rng.normal(size=8) + 0.7 * _effects(rng, x, 8))


def dollars(rng: Rng, n: int) -> Task:
    x = _customers(rng, n)
    means = 50 + 4 * rng.normal(size=6) + 5 * _effects(rng, x, 6)
    return _task(x, means, means * rng.gamma(6, 1 / 6, (n, 1)))


def latency(rng: Rng, n: int) -> Task:
    """Minus a time of about 200 ms."""
    x = rng.uniform(0, 100, (n, 8))
    means = -200 + 20 * rng.normal(size=10) + 20 * _effects(rng, x, 10)
    return _task(x, means, means + 5 * rng.normal(size=(n, 1)))


def plain(rng: Rng, n: int) -> Task:
    """Rows about 1 long and weights about 1, as alpha=1 wants them."""
    x = rng.normal(size=(n, 6)) / np.sqrt(6)
    means = 1 + 0.3 * rng.normal(size=6) + 0.6 * _effects(rng, x, 6)
    return _task(x, means, means + 0.3 * rng.normal(size=(n, 1)))


def in_other_units(rng: Rng, n: int) -> Task:
    """The plain task with each feature scaled and shifted, and rewards near 1,000,000."""
    task = plain(rng, n)
    scales = np.r_[10.0 ** rng.integers(-4, 5, 6), 1]
    contexts = (task.contexts + np.r_[rng.uniform(-100, 100, 6), 0]) * scales
    return task._replace(contexts=contexts, rewards=1e6 + 500 * task.rewards)


def feature_outliers(rng: Rng, n: int) -> Task:
    task = plain(rng, n)
    task.contexts[:, :-1][rng.random((n, 6)) < 0.001] *= 1000
    return task


def reward_outliers(rng: Rng, n: int) -> Task:
    task = plain(rng, n)
    task.rewards[rng.random(n) < 0.001] *= 1000
    return task


def sparse_flags(rng: Rng, n: int) -> Task:
    x = rng.random((n, 40)) < 0.03
    means = 0.2 * rng.normal(size=5) + 0.5 * x @ rng.normal(size=(40, 5))
    return _task(x, means, means + 0.5 * rng.normal(size=(n, 1)))


EVERYDAY: dict[str, Make] = {
    "Classifying digits": _labelled("digits"),
    "Classifying wine": _labelled("wine"),
    "Routing a query to a model": router,
    "Clicks": clicks,
    "Revenue in dollars": dollars,
    "Latency in milliseconds": latency,
}
AWKWARD: dict[str, Make] = {
    "The plain task": plain,
    "Its features and rewards in other units": in_other_units,
    "One feature value in 1,000 is 1,000 times too large": feature_outliers,
    "One reward in 1,000 is 1,000 times too large": reward_outliers,
    "Sparse flags as features": sparse_flags,
    "Rewards come 100 rounds late": lambda rng, n: plain(rng, n)._replace(delay=100),
    "Rewards come in batches of 1,000": lambda rng, n: plain(rng, n)._replace(batch=1000),
}
