"""Learning on a Dask cluster: a log fitted in shards, and workers that synchronise as they play."""

import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

from linucb import LinUCB

DIM, WORKERS = 8, 2
BLANK = LinUCB(DIM, alpha=1, ridge=DIM)  # for a noise of 1, and a theta of length 1
Array = NDArray[np.float64]


def fit(x: Array, rewards: Array) -> LinUCB:
    policy = BLANK.copy()
    policy.update(x, rewards)
    return policy


def play(policy: LinUCB, seed: int) -> LinUCB:
    """Play from all that is known, and return only what is new, since a row is merged once."""
    rng, policy, news = np.random.default_rng(seed), policy.copy(), BLANK.copy()
    for _ in range(1000):
        arms = rng.normal(size=(20, DIM)) / np.sqrt(DIM)
        x = arms[policy.select(arms)]
        reward = x[0] + rng.normal()
        policy.update(x, reward)
        news.update(x, reward)
    return news


def main(client: Client) -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40_000, DIM)) / np.sqrt(DIM)
    rewards = x[:, 0] + rng.normal(size=len(x))

    merged = BLANK.copy()
    for shard in client.gather(client.map(fit, np.split(x, 8), np.split(rewards, 8))):
        merged.merge(shard)
    error = np.abs(merged.theta - fit(x, rewards).theta).max()
    print(f"8 shards, {merged.rounds:,} rows: {error:.0e} from one fit")

    for period in range(3):
        seeds = range(period * WORKERS, (period + 1) * WORKERS)
        for news in client.gather(client.map(play, [merged] * WORKERS, seeds)):
            merged.merge(news)
        print(f"period {period}: {merged.rounds:,} rows")


if __name__ == "__main__":
    cluster = LocalCluster(n_workers=WORKERS, threads_per_worker=1, dashboard_address=None)
    with cluster, Client(cluster) as client:
        main(client)
