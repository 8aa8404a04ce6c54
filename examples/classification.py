"""A classification set as a bandit: one arm for each class, and a reward of 1 for the right one.

python examples/classification.py                        # scikit-learn's digits
python examples/classification.py data.csv --label kind  # a labelled CSV of your own
python examples/classification.py data.csv --label kind --sep ";" --decimal , --drop id
"""

import argparse
from typing import Any

import numpy as np
import pandas as pd

import labelled_csv
from linucb import ContextualBandit, DisjointLinUCB, simulate


def final_reward(bandit: ContextualBandit, **settings: Any) -> float:
    """The mean reward in the last tenth of a run that has as many rounds as there are rows."""
    policy, rounds = DisjointLinUCB(bandit.dim, bandit.arms, **settings), len(bandit.contexts)
    start = rounds * 9 // 10
    before, after = simulate(policy, bandit, rounds, 10, checkpoints=[start, rounds]).regret.mean(0)
    return 1 - (after - before) / (rounds - start)  # each mistake adds 1 to the regret


def digits() -> pd.DataFrame:
    from sklearn.datasets import load_digits

    return load_digits(as_frame=True).frame


parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
labelled_csv.add_flags(parser)
parser.add_argument("--alpha", type=float, help="a fixed radius (the policy tunes itself)")
args = parser.parse_args()
try:
    table, label = (labelled_csv.read(args), args.label) if args.csv else (digits(), "target")
    labels = table.pop(label).to_numpy()
    contexts = labelled_csv.contexts_of(table)
    bandit = ContextualBandit.from_labels(contexts, labels)
    shuffled = ContextualBandit.from_labels(contexts, np.random.default_rng(0).permutation(labels))
    print(f"{len(labels):,} rows, {bandit.dim} features, {len(bandit.arms)} arms")
    print(f"arms, from column {label!r}: {bandit.arms}")
    print(f"numbers: {table.select_dtypes('number').columns.tolist()}")
    print(f"one-hot, with counts: {table.select_dtypes(exclude='number').nunique().to_dict()}")
    print("The final mean reward. Rows recur, so compare with what shuffled labels earn.")
    print(f"LinUCB on shuffled labels  {final_reward(shuffled, alpha=args.alpha):.3f}")
    print(f"LinUCB                     {final_reward(bandit, alpha=args.alpha):.3f}")
    print(f"random choices             {final_reward(bandit, epsilon=1):.3f}")
except (OSError, ValueError) as error:
    parser.exit(2, f"{args.csv or 'digits'}: {str(error).strip()}\n")
