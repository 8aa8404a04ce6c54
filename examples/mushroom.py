"""The Mushroom task, an environment that `simulate` cannot express, in a loop that Numba compiles.

    python examples/mushroom.py agaricus-lepiota.data

Each round shows a mushroom. Eating a safe one pays 5, eating a poisonous one pays 5 or −35 evenly,
and not eating pays 0. The task is that of Riquelme, Tucker and Snoek, "Deep Bayesian Bandits
Showdown", 2018. The data is by J. Schlimmer: "Mushroom", UCI, doi:10.24432/C5959T.
"""

import argparse
import csv
from functools import partial

import numba
import numpy as np

from linucb import DisjointLinTS, DisjointLinUCB

PASS, EAT = range(2)  # compiled code knows an arm by its position
FIELDS = 23
POLICIES = {
    "LinUCB, self-tuned": DisjointLinUCB,
    "LinUCB, alpha 10": partial(DisjointLinUCB, alpha=10),
    "LinTS, self-tuned": DisjointLinTS,
    "greedy, epsilon 0.01": partial(DisjointLinUCB, alpha=0, epsilon=0.01),
    "uniform": partial(DisjointLinUCB, alpha=0, epsilon=1),
}


def read_letters(path: str) -> np.ndarray:
    """Return a row of letters for each mushroom, or say what keeps the file from being that."""
    with open(path, encoding="utf-8-sig", newline="") as file:
        rows = [[field.strip() for field in row] for row in csv.reader(file)]
    lines = [(number, row) for number, row in enumerate(rows, 1) if any(row)]
    first = lines[0][1] if lines else []
    if len(first) == FIELDS and first[0] not in ("e", "p") and max(map(len, first)) > 1:
        del lines[0]  # the names of the columns
    if not lines:
        raise ValueError("it has no mushrooms")
    for number, row in lines:
        if len(row) != FIELDS:
            raise ValueError(
                f"line {number} must have {FIELDS} fields with commas between, but has {len(row)}"
            )
        if row[0] not in ("e", "p"):
            raise ValueError(f"line {number} must start with e or p, but starts with {row[0]!r}")
        if words := [field for field in row if len(field) > 1]:
            raise ValueError(f"line {number} must have a letter in each field, not {words[0]!r}")
    return np.array([row for _, row in lines])


@numba.njit
def play(
    policy: DisjointLinUCB | DisjointLinTS,
    contexts: np.ndarray,
    is_safe: np.ndarray,
    rounds: int,
    rng: np.random.Generator,
) -> float:
    """Return the expected regret, against eating just the safe mushrooms."""
    regret = 0.0
    for _ in range(rounds):
        i, is_lucky = int(rng.random() * len(contexts)), rng.random() < 0.5
        arm = policy.select(contexts[i])
        if arm == EAT:
            policy.update(arm, contexts[i], 5 if is_safe[i] or is_lucky else -35)
            regret += 0 if is_safe[i] else 15
        else:
            policy.update(arm, contexts[i], 0)
            regret += 5 if is_safe[i] else 0
    return regret


def compare(letters: np.ndarray, rounds: int, runs: int) -> None:
    one_hot = [column[:, None] == np.unique(column) for column in letters.T[1:]]
    contexts, is_safe = np.hstack(one_hot).astype(float), letters[:, 0] == "e"
    count, dim = contexts.shape
    print(f"{count:,} mushrooms, {is_safe.sum():,} of them safe, {dim} features")
    print(f"regret after {rounds:,} rounds: the mean of {runs} runs, and their range")
    for name, make in POLICIES.items():
        regrets = [
            play(make(dim, 2, seed=seed), contexts, is_safe, rounds, np.random.default_rng(seed))
            for seed in range(runs)
        ]
        print(f"{name:22} {np.mean(regrets):8.0f}  ({min(regrets):.0f} to {max(regrets):.0f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", help="the UCI data: e or p, and then 22 letters, on each line")
    parser.add_argument("--rounds", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=4)
    given = parser.parse_args()
    if min(given.rounds, given.runs) < 1:
        parser.error("--rounds and --runs must be at least 1")
    try:
        letters = read_letters(given.path)
    except (UnicodeDecodeError, csv.Error):
        parser.error(f"{given.path} is not UTF-8 text; unpack it if it is an archive")
    except (OSError, ValueError) as error:
        parser.error(f"{given.path}: {error}")
    compare(letters, given.rounds, given.runs)
