"""A thousand users, each with a policy, in an environment of your own that pays in clicks."""

import numpy as np

from linucb import VectorLinUCB

USERS, ITEMS, DIM = 1000, 100, 8

rng = np.random.default_rng(0)
items = np.c_[rng.normal(size=(ITEMS, DIM - 1)) / np.sqrt(DIM), np.ones(ITEMS)]
chances = 1 / (1 + np.exp(2 - 2 * rng.normal(size=(USERS, DIM)) @ items.T))  # not linear

policies = VectorLinUCB(DIM, USERS, alpha=0.5, ridge=4)  # (noise of 0.4 ÷ weights of 0.2)²
for step in range(1, 1001):
    chosen = policies.select(items)  # (USERS,)
    clicks = rng.random(USERS) < chances[np.arange(USERS), chosen]
    policies.update(items[chosen], clicks)
    if step in (1, 10, 100, 1000):
        print(f"step {step:4}: click rate {clicks.mean():.2f}")

print(f"the best possible: {chances.max(axis=1).mean():.2f}")
