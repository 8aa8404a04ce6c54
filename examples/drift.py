"""The rewards change in mid-run. A policy that forgets recovers, and a plain one does not."""

import numpy as np

from linucb import LinearBandit, LinUCB, compare

DIM, NOISE = 8, 0.1
arms, (first, second) = LinearBandit.random(1000, DIM).arms, np.eye(DIM)[:2]
bandit = LinearBandit(arms, first, NOISE, offer=20, changes={10_001: second})

settings = {"alpha": 2 * NOISE, "ridge": DIM * NOISE**2}
policies = {
    "plain": LinUCB(DIM, **settings),
    "forgetting": LinUCB(DIM, **settings, discount=0.995),  # about the last 200 rows count
}
results = compare(policies, bandit, 12_000, runs=20, checkpoints=[9_000, 10_000, 11_000, 12_000])
for name, result in results.items():
    before, _, after = np.diff(result.regret.mean(axis=0)) / 1000
    print(f"{name:10} regret a round: {before:.3f} before the change, {after:.3f} long after it")
