"""Policies as users write them, with a source of randomness in each kind of place."""

import random
from functools import partial
from types import SimpleNamespace

import numpy as np
import scipy.stats

import linucb
from linucb import LinearBandit, LinTS, LinUCB, simulate

BANDIT = LinearBandit.random(200, 4, noise=0)  # only the policy can make two runs differ


def first_choices(policy, **options):
    """The regret in the first five rounds of each of six runs."""
    return [tuple(run) for run in simulate(policy, BANDIT, 5, runs=6, **options).regret]


class Drawing:
    """Chooses by `draw(*held)`, a number in [0, 1)."""

    def __init__(self, draw, *held):
        self.draw, self.held = draw, held

    def select(self, arms):
        return int(self.draw(*self.held) * len(arms))

    def update(self, x, reward):
        pass


class Wrapper:
    def __init__(self, inner):
        self.rng, self.inner, self.spare = random.Random(0), inner, np.random.default_rng(0)

    def select(self, arms):
        return self.inner.select(arms)

    def update(self, x, reward):
        self.inner.update(x, reward)


class Lazy(Wrapper):
    def select(self, arms):
        self.inner = self.inner or LinTS(arms.shape[1], seed=0)
        return super().select(arms)


class Rebuilt(Wrapper):
    def copy(self, seed=None):
        return Rebuilt(LinTS(4, seed=0))


class Subclass(LinUCB):
    def __init__(self):
        super().__init__(4, alpha=1)
        self.rng = np.random.default_rng(0)

    def select(self, arms):
        return self.rng.integers(len(arms))


def uniform(rng):
    return rng.random()


def closure():
    rng = np.random.default_rng(0)
    return Drawing(lambda: rng.random())


def class_attribute():
    class Shared(Drawing):
        rng = np.random.default_rng(0)

        def select(self, arms):
            return self.rng.integers(len(arms))

    return Shared(None)


def nested():
    deep = {"a": [SimpleNamespace(rngs=np.array([np.random.default_rng(0)]))]}
    return Drawing(lambda held: held["a"][0].rngs[0].random(), deep)


HOLDERS = {
    "generator": lambda: Drawing(uniform, np.random.default_rng(0)),
    "unseeded": lambda: Drawing(uniform, np.random.default_rng()),
    "RandomState": lambda: Drawing(uniform, np.random.RandomState(0)),
    "BitGenerator": lambda: Drawing(lambda bits: bits.random_raw() / 2**64, np.random.Philox(0)),
    "SeedSequence": lambda: Drawing(
        lambda seeds: np.random.default_rng(seeds.spawn(1)[0]).random(), np.random.SeedSequence(0)
    ),
    "spawned": lambda: Drawing(lambda rng: rng.spawn(1)[0].random(), np.random.default_rng(0)),
    "Random": lambda: Drawing(uniform, random.Random(0)),
    "method": lambda: Drawing(np.random.default_rng(0).random),
    "built-in method": lambda: Drawing(random.Random(0).random),
    "partial": lambda: Drawing(partial(uniform, rng=np.random.default_rng(0))),
    "default": lambda: Drawing(lambda rng=random.Random(0): rng.random()),  # noqa: B008
    "scipy": lambda: Drawing(scipy.stats.uniform().rvs),
    "closure": closure,
    "class attribute": class_attribute,
    "nested": nested,
    "subclass": Subclass,
    "wrapper": lambda: Wrapper(LinTS(4, seed=0)),
    "unseeded wrapper": lambda: Wrapper(LinTS(4)),
    "reference": lambda: Wrapper(linucb.reference.LinTS(4, seed=0)),
    "unseeded reference": lambda: Wrapper(linucb.reference.LinTS(4)),
    "built by copy": lambda: Rebuilt(None),
    "built at first use": lambda: Lazy(None),
}
