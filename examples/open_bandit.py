"""Judges policies on a log in the Open Bandit Dataset's format, and says what it can show.

    python examples/open_bandit.py random/all/all.csv --plot intervals.png

The data is by ZOZO, Inc.: Saito, Aihara, Matsutani and Narita, "Open Bandit Dataset and Pipeline",
arXiv:2008.07146. docs/logs.md says what the 38 clicks of its sample can and cannot show.
"""

import argparse
import sys
import warnings

import numpy as np
import pandas as pd

from linucb import DisjointLinUCB, LogWarning, evaluate, replay

COLUMNS = ["item_id", "click", "propensity_score"]


def read_log(path: str) -> pd.DataFrame:
    """Return the log, or say what keeps the file from being one."""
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


def compare(log: pd.DataFrame) -> pd.DataFrame:
    """Return each policy's click rate, its 95% interval, and the rows that it rests on."""
    users = log.filter(like="user_feature").astype(str).apply(lambda column: column.str.strip())
    one_hot = pd.get_dummies(users.sort_index(axis=1), dtype=float) / np.sqrt(users.shape[1])
    contexts = one_hot.assign(intercept=1).to_numpy(float)
    shown, items = pd.factorize(log["item_id"], sort=True)
    clicks, chances = log["click"].to_numpy(float), log["propensity_score"].to_numpy(float)
    print(f"{len(log):,} rows, {len(items)} items, {clicks.sum():,.0f} clicks")

    def blank(alpha: float) -> DisjointLinUCB:
        return DisjointLinUCB(contexts.shape[1], len(items), alpha=alpha, ties="random", seed=0)

    # Judged as the policy that always repeats the logged action, the log gives its own mean.
    own = evaluate(np.ones((len(log), 1)), None, 0 * shown, clicks, np.ones(len(log)), "snips")
    found = {"as logged": (own.value, *own.interval, len(log))}
    # Replay favours a small alpha, so these rows are no way to tune it.
    for alpha in (0.0, 0.1, 0.3, 1.0, 3.0):
        run = replay(blank(alpha), contexts, shown, clicks, chances)
        found[f"learning, alpha {alpha}"] = (run.value, *run.interval, len(run.rows))

    # A fixed policy is judged on rows that it has not learned from.
    fitted, half = blank(0.0), len(log) // 2
    fitted.update(shown[:half], contexts[:half], clicks[:half])
    fixed = evaluate(fitted, contexts[half:], shown[half:], clicks[half:], chances[half:])
    found["fitted on half"] = (fixed.value, *fixed.interval, fixed.effective_rows)
    return pd.DataFrame(found, ["rate", "low", "high", "rows"]).T


def report(results: pd.DataFrame) -> None:
    for name, (rate, low, high, rows) in results.iterrows():
        print(f"{name}: {rate:.4f} ({low:.4f} to {high:.4f}) on {rows:,.0f} rows")
    logged, policies = results.iloc[0], results.iloc[1:]
    print(f"It can show that none of these policies has a rate above {policies['high'].max():.4f}.")
    better, worse = policies["low"] > logged["high"], policies["high"] < logged["low"]
    for word, shown in ("better", better), ("worse", worse):
        if shown.any():
            print(
                f"It shows these to be {word} than the logger: {'; '.join(policies.index[shown])}."
            )
    if not (better | worse).any():
        rows = policies["rows"].median()
        print(
            f"It cannot tell any of them from the logger: each rests on about {rows:,.0f} rows, "
            f"in which the logger would get {rows * logged['rate']:.1f} clicks."
        )


def plot(results: pd.DataFrame, path: str) -> None:
    from matplotlib import pyplot as plt

    figure, axes = plt.subplots(figsize=(7, 3), layout="constrained")
    axes.axvspan(*results.loc["as logged", ["low", "high"]], color="0.9")
    axes.hlines(results.index, results["low"], results["high"])
    axes.plot(results["rate"], results.index, "o")
    axes.set_xlabel("clicks a row, with 95% intervals")
    axes.invert_yaxis()
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("log", help="a UTF-8 CSV: item_id, click, propensity_score, user_feature_*")
    parser.add_argument("--plot", metavar="FILE", help="draw the intervals; needs matplotlib")
    args = parser.parse_args()
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", LogWarning)
            results = compare(read_log(args.log))
    except (OSError, ValueError) as error:
        parser.exit(2, f"{args.log}: {str(error).strip()}\n")
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        print(f"warning: {message}", file=sys.stderr)
    report(results)
    if args.plot:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
