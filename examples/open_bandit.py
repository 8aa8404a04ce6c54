"""Replays a log in the Open Bandit Dataset's format over several values of alpha.

    python examples/open_bandit.py random/all/all.csv

The data is by ZOZO, Inc.: Saito, Aihara, Matsutani and Narita, "Open Bandit Dataset and Pipeline",
arXiv:2008.07146. Its sample of 10,000 rows has too few clicks to rank policies.
"""

import argparse

import pandas as pd

from linucb import DisjointLinUCB, replay

parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
parser.add_argument("log", help="a CSV with item_id, click, propensity_score and user_feature_*")
log = pd.read_csv(parser.parse_args().log)

contexts = pd.get_dummies(log.filter(like="user_feature").astype(str)).assign(intercept=1)
items = sorted(log["item_id"].unique())
print(f"{len(log):,} rows, {len(items)} items, {log['click'].mean():.4f} clicks a row as logged")

for alpha in (0.0, 0.1, 0.3, 1.0, 3.0):
    policy = DisjointLinUCB(contexts.shape[1], items, alpha=alpha, ties="random", seed=0)
    result = replay(policy, contexts, log["item_id"], log["click"], log["propensity_score"])
    low, high = result.interval
    print(f"alpha {alpha}: {result.value:.4f} ({low:.4f} to {high:.4f}) on {len(result.rows)} rows")
