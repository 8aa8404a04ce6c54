"""The rewards change in mid-run. A policy that forgets recovers, and a plain one does not."""

import numpy as np

from linucb import LinUCB

DIM, ROUNDS, CHANGE = 8, 12_000, 10_000

for name, keep in (("plain", 1.0), ("forgetting", 0.995)):
    rng, policy, gaps = np.random.default_rng(0), LinUCB(DIM, alpha=0.5), []
    for t in range(ROUNDS):
        arms = rng.normal(size=(20, DIM)) / np.sqrt(DIM)
        means = arms[:, 0] if t < CHANGE else arms[:, 1]
        i = policy.select(arms)
        policy.forget(keep)  # remembers about the last 1 / (1 - keep) rows
        policy.update(arms[i], means[i] + 0.1 * rng.normal())
        gaps.append(means.max() - means[i])
    before, after = np.mean(gaps[CHANGE - 1000 : CHANGE]), np.mean(gaps[-1000:])
    print(f"{name:10} regret a round: {before:.3f} before the change, {after:.3f} long after it")
