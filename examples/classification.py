"""A classification set as a bandit: one arm for each class, and a reward of 1 for the right one.

python examples/classification.py                        # scikit-learn's digits
python examples/classification.py data.csv --label kind  # a labelled CSV of your own
python examples/classification.py data.csv --sep ";" --decimal , --encoding cp1252 --drop id
"""

import argparse

import labelled_csv
from linucb import ContextualBandit, DisjointLinUCB, compare

parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
labelled_csv.add_flags(parser)
parser.add_argument("--alpha", type=float, default=0.5, help="how much to explore (0.5)")
args = parser.parse_args()
try:
    bandit = ContextualBandit.from_labels(*labelled_csv.load(args))
    policies = {
        "LinUCB": DisjointLinUCB(bandit.dim, bandit.arms, alpha=args.alpha),
        "random": DisjointLinUCB(bandit.dim, bandit.arms, epsilon=1),
    }
except (OSError, ValueError) as error:
    parser.exit(2, f"{args.csv or 'digits'}: {str(error).strip()}\n")

rounds = len(bandit.contexts)  # rows are drawn with replacement, so some come twice
print(f"{rounds:,} rows, {bandit.dim} features, {len(bandit.arms)} arms")
print(f"The mean reward over the last tenth of {rounds:,} rounds, in 10 runs:")
start = rounds * 9 // 10
for name, result in compare(policies, bandit, rounds, 10, checkpoints=[start, rounds]).items():
    before, after = result.regret.mean(axis=0)  # each mistake adds 1
    print(f"{name:8} {1 - (after - before) / (rounds - start):.3f}")
