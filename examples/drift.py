"""The rewards change in mid-run. A policy that forgets recovers, and a plain one does not."""

import numpy as np

from linucb import LinUCB

DIM, ROUNDS, CHANGE = 8, 12_000, 10_000

for name, discount in (("plain", 1.0), ("forgetting", 0.995)):  # about the last 200 rows count
    rng, policy, gaps = np.random.default_rng(0), LinUCB(DIM, alpha=0.5, discount=discount), []
    for t in range(ROUNDS):
        arms = rng.normal(size=(20, DIM)) / np.sqrt(DIM)
        means = arms[:, 0] if t < CHANGE else arms[:, 1]
        i = policy.select(arms)
        policy.update(arms[i], means[i] + 0.1 * rng.normal())
        gaps.append(means.max() - means[i])
    before, after = np.mean(gaps[CHANGE - 1000 : CHANGE]), np.mean(gaps[-1000:])
    print(f"{name:10} regret a round: {before:.3f} before the change, {after:.3f} long after it")
