"""Logs of known value, for the tests of `evaluate` and `replay`."""

import numpy as np

import linucb

K, D = 4, 3
FORMS = [
    *("DisjointLinUCB", "DisjointLinTS", "HybridLinUCB"),
    *("LinUCB", "LinTS", "LinUCB crossed", "LinTS crossed"),
]


class UniformLog:
    """A log in one of the FORMS, whose mean rewards the form's own model can fit."""

    def __init__(self, rng, form, n):
        self.kind, self.more = form.split()[0], {}
        self.contexts, self.sizes = rng.normal(size=(n, D)), (D, K)
        self.means = self.contexts @ rng.normal(size=(D, K))
        if form == "HybridLinUCB":
            self.more, self.sizes = {"shared": rng.normal(size=(n, K, 2))}, (D, 2, K)
            self.means += self.more["shared"] @ [1, -1]
        elif form.endswith("crossed"):
            self.more, self.sizes = {"arms": rng.normal(size=(K, 2))}, (D * 2,)
            self.means = self.contexts @ rng.normal(size=(D, 2)) @ self.more["arms"].T
        elif form.startswith("Lin"):
            self.contexts, self.sizes = rng.normal(size=(n, K, D)), (D,)
            self.means = self.contexts @ rng.normal(size=D)
        self.actions, self.propensities = rng.integers(K, size=n), np.full(n, 1 / K)
        self.rewards = self.means[np.arange(n), self.actions] + 0.1 * rng.normal(size=n)
        self.columns = self.contexts, self.actions, self.rewards, self.propensities

    def policy(self, module=linucb, seed=1, **settings):
        return getattr(module, self.kind)(*self.sizes, seed=seed, **settings)

    def offer(self, i):
        """The arguments of `select` in row i."""
        if "arms" in self.more:
            return [np.kron(self.contexts[i], self.more["arms"])]
        return [self.contexts[i], *(shared[i] for shared in self.more.values())]

    def played(self, i):
        """Those of `update`, but for the reward."""
        action, (x, *shared) = self.actions[i], self.offer(i)
        return [x[action]] if len(self.sizes) == 1 else [action, x, *(s[action] for s in shared)]


def favouring(slope, **settings):
    """A fixed policy for `click_log`, that plays arm 0 if x·slope > 0, and else arm 1."""
    policy = linucb.DisjointLinUCB(2, K, alpha=0, ridge=1e12, **settings)
    policy.update([0, 1], [[1, 0], [1, 0]], [slope, -slope], weight=1e12)
    return policy


def click_log(rng, n, epsilon, rate=0.5):
    """An ε-greedy log of favouring(−1). favouring(1) earns 1.4 times the rate."""
    contexts = np.c_[rng.uniform(-1, 1, n), np.ones(n)]
    logger = favouring(-1, epsilon=epsilon, seed=int(rng.integers(2**32)))
    actions, propensities = logger.choose(contexts)
    means = rate * (1 + contexts[:, 0] * np.array([0.8, -0.8, 0, 0])[actions])
    return contexts, actions, rng.random(n) < means, propensities


def drawn(rng, odds):
    """An action for each row of odds, (n, K), and the chance that it had."""
    chances = odds / odds.sum(axis=1, keepdims=True)
    actions = (rng.random((len(odds), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
    return actions, chances[np.arange(len(odds)), actions]
