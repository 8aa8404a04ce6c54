"""Replays a log in the Open Bandit Dataset's format over several values of alpha.

    python examples/open_bandit.py random/all/all.csv

The data is by ZOZO, Inc.: Saito, Aihara, Matsutani and Narita, "Open Bandit Dataset and Pipeline",
arXiv:2008.07146. Its sample of 10,000 rows has too few clicks to rank policies.
"""

import argparse

import pandas as pd

from linucb import DisjointLinUCB, replay

COLUMNS = ["item_id", "click", "propensity_score"]


def read_log(path: str) -> pd.DataFrame:
    """Returns the log, or says what keeps the file from being one."""
    log = pd.read_csv(path, skipinitialspace=True, low_memory=False).rename(columns=str.strip)
    if not set(COLUMNS) <= set(log.columns) or log.filter(like="user_feature").columns.empty:
        raise ValueError(
            f"the first line must name {', '.join(COLUMNS)} and user_feature_*, with commas "
            f"between them, but it starts with {log.columns[:5].tolist()}"
        )
    log = log.dropna(how="all")
    if log.empty:
        raise ValueError("it has no rows")
    for name in COLUMNS:
        column = log[name] if name == "item_id" else pd.to_numeric(log[name], errors="coerce")
        if len(bad := log[name][column.isna()]):
            raise ValueError(
                f"column {name} has no usable value in row {bad.index[0]}: {bad.iloc[0]}"
            )
    return log


def compare(log: pd.DataFrame) -> None:
    users = log.filter(like="user_feature").astype(str).apply(lambda column: column.str.strip())
    contexts = pd.get_dummies(users).assign(intercept=1)
    shown, items = pd.factorize(log["item_id"], sort=True)
    clicks = log["click"]
    print(f"{len(log):,} rows, {len(items)} items, {clicks.mean():.4f} clicks a row as logged")
    for alpha in (0.0, 0.1, 0.3, 1.0, 3.0):
        policy = DisjointLinUCB(contexts.shape[1], len(items), alpha=alpha, ties="random", seed=0)
        result = replay(policy, contexts, shown, clicks, log["propensity_score"])
        (low, high), kept = result.interval, len(result.rows)
        print(f"alpha {alpha}: {result.value:.4f} ({low:.4f} to {high:.4f}) on {kept} rows")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("log", help="a UTF-8 CSV: item_id, click, propensity_score, user_feature_*")
    path = parser.parse_args().log
    try:
        compare(read_log(path))
    except (OSError, ValueError) as error:
        parser.exit(2, f"{path}: {str(error).strip()}\n")


if __name__ == "__main__":
    main()
