"""A classification set as a bandit: one arm for each class, and a reward of 1 for the right one.

python examples/classification.py                        # scikit-learn's digits
python examples/classification.py data.csv --label kind  # a labelled CSV of your own
"""

import argparse
import csv
import io
import time
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from linucb import DisjointLinUCB


def read_table(path: str, header: bool) -> pd.DataFrame:
    """Reads a CSV as spreadsheets write it: any usual separator, encoding and decimal mark."""
    raw = Path(path).read_bytes()
    text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    separator = csv.Sniffer().sniff(text.strip().partition("\n")[0], ",;\t|").delimiter
    table = pd.read_csv(io.StringIO(text), sep=separator, header=0 if header else None, dtype=str)
    if not isinstance(table.index, pd.RangeIndex):
        raise ValueError("the first line has fewer fields than the rows below it")
    table = table.apply(lambda column: column.str.strip()).replace("", np.nan)
    if separator != ",":  # only then is a comma surely a decimal mark
        table = table.replace(r"^([-+]?\d*),(\d+)$", r"\1.\2", regex=True)
    table = table.dropna(how="all").dropna(axis=1, how="all")
    return table.rename(columns=lambda name: str(name).strip())


def encoded(column: pd.Series) -> pd.DataFrame:
    """Standardises numbers, with the mean where one is missing, and makes anything else one-hot."""
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    words = column[~np.isfinite(numbers)].dropna()
    if len(words) > column.count() / 2:
        return pd.get_dummies(column, dtype=float)
    if len(words):
        raise ValueError(f"column {column.name} holds numbers, but also {words.iloc[0]!r}")
    return ((numbers - numbers.mean()) / (numbers.std() or 1)).fillna(0).to_frame()


def load(args: argparse.Namespace) -> tuple[NDArray[np.float64], list[str]]:
    """Returns the contexts, with a column of ones, and the right label for each."""
    if args.csv is None:
        from sklearn.datasets import load_digits

        table = load_digits(as_frame=True).frame.astype(str)
    else:
        table = read_table(args.csv, not args.no_header)
    label = table.columns[-1] if args.label is None else args.label
    if label not in table.columns:
        raise ValueError(f"there is no column {label!r}; there are {', '.join(table.columns)}")
    table = table.dropna(subset=[label])
    labels = table.pop(label).tolist()
    if len(labels) < 10 or table.empty:
        raise ValueError("it needs at least 10 labelled rows and one feature")
    features = np.hstack([encoded(table[name]) for name in table.columns])
    return np.c_[features / np.sqrt(len(table.columns)), np.ones(len(labels))], labels


def play(contexts: NDArray[np.float64], labels: list[str], alpha: float) -> None:
    rng, arms = np.random.default_rng(0), sorted(set(labels))
    policy = DisjointLinUCB(contexts.shape[1], arms, alpha=alpha)
    print(f"{len(labels):,} rows, {policy.dim} features, {len(arms)} arms")
    print(f"{'rounds':>8} {'LinUCB':>8} {'random':>8}   (mean reward over each tenth)")
    played, seconds = 0, 0.0
    for stretch in np.array_split(rng.permutation(len(labels)), 10):
        earned, start = 0, time.perf_counter()
        for i in stretch.tolist():
            arm = policy.select(contexts[i])
            policy.update(arm, contexts[i], reward := arm == labels[i])
            earned += reward
        seconds += time.perf_counter() - start
        played += len(stretch)
        lucky = sum(arms[rng.integers(len(arms))] == labels[i] for i in stretch)
        print(f"{played:8,} {earned / len(stretch):8.3f} {lucky / len(stretch):8.3f}")
    print(f"{played / seconds:,.0f} rounds a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("csv", nargs="?", help="a table with one labelled example in each row")
    parser.add_argument("--label", help="the label's column (the last); a number with --no-header")
    parser.add_argument("--no-header", action="store_true", help="the first line is data")
    parser.add_argument("--alpha", type=float, default=0.5, help="how much to explore (0.5)")
    args = parser.parse_args()
    try:
        play(*load(args), args.alpha)
    except (OSError, ValueError, csv.Error) as error:
        parser.exit(2, f"{args.csv or 'digits'}: {str(error).strip()}\n")


if __name__ == "__main__":
    main()
