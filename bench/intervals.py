"""How often `evaluate` covers a known value, on logs made from labelled tables and of clicks.

python bench/intervals.py letter.csv:lettr shuttle.csv:class
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from harness import Array, Rng, threads  # isort: split

import numpy as np
import pandas as pd
from scipy import stats

from linucb import DisjointLinUCB, LogWarning, evaluate, replay

METHODS = ["dr", "snips", "ips"]
Log = tuple[Array, Array, Array, Array]  # contexts, actions, rewards and propensities


class Case(NamedTuple):
    name: str
    policy: DisjointLinUCB | Array
    arms: int
    value: float
    new_log: Callable[[], Log]


def classifier(rng: Rng, x: Array, labels: Array, arms: int, rows: int) -> DisjointLinUCB:
    """A greedy policy that has seen every arm's reward in so many rows."""
    policy, seen = DisjointLinUCB(x.shape[1], arms, alpha=0), rng.choice(len(x), rows)
    for arm in policy.arms:
        policy.update(arm, x[seen], labels[seen] == arm)
    return policy


def labelled(rng: Rng, path: str, label: str, rows: int = 20_000) -> Iterator[Case]:
    """A log's rows are drawn from the table, so a policy's value is its accuracy on the table."""
    table = pd.read_csv(path)
    labels, classes = pd.factorize(table.pop(label), sort=True)
    x = np.c_[stats.zscore(table.to_numpy(float)), np.ones(len(table))]
    fits = {"weak": 60, "fair": 1000, "good": 10_000}
    policies = {name: classifier(rng, x, labels, len(classes), seen) for name, seen in fits.items()}

    def case(judged: str, logging: str, epsilon: float) -> Case:
        logger = policies[logging].copy(seed=int(rng.integers(2**32)))
        logger.epsilon = epsilon

        def new_log() -> Log:
            drawn = rng.integers(len(x), size=rows)
            actions, propensities = logger.choose(x[drawn])
            return x[drawn], actions, actions == labels[drawn], propensities

        name = f"{judged} on {'uniform' if epsilon == 1 else f'{logging}, epsilon={epsilon}'}"
        value = np.mean(policies[judged].select(x) == labels)
        return Case(f"{Path(path).name}: {name}", policies[judged], len(classes), value, new_log)

    yield case("good", "weak", 1)
    for pair in ("good", "weak"), ("good", "fair"), ("weak", "good"):
        yield from (case(*pair, epsilon) for epsilon in (0.2, 0.05))


def rare_clicks(rng: Rng, rows: int = 10_000, arms: int = 80, rate: float = 0.004) -> Case:
    """A uniform log. An arm's chance of a click is at most half above or below the rate."""
    x = np.c_[rng.uniform(-1, 1, (1000, 4)), np.ones(1000)]
    means = rate * (1 + x[:, np.arange(arms) % 4] * rng.uniform(-0.5, 0.5, arms))
    policy = classifier(rng, x, means.argmax(axis=1), arms, 200)

    def new_log() -> Log:
        drawn, actions = rng.integers(len(x), size=rows), rng.integers(arms, size=rows)
        return x[drawn], actions, rng.random(rows) < means[drawn, actions], np.full(rows, 1 / arms)

    value = means[np.arange(len(x)), policy.select(x)].mean()
    return Case("rare clicks", policy, arms, value, new_log)


def spread(rng: Rng, arms: int, rows: int = 20_000) -> Case:
    """A uniform log, and a policy that spreads evenly over the better half of the arms."""
    is_better = np.arange(arms) < arms // 2
    rates = np.where(is_better, 0.03, 0.01)
    policy = np.broadcast_to(is_better / is_better.sum(), (rows, arms))

    def new_log() -> Log:
        actions = rng.integers(arms, size=rows)
        clicks = rng.random(rows) < rates[actions]
        return np.ones((rows, 1)), actions, clicks, np.full(rows, 1 / arms)

    return Case(f"spread over {arms} arms", policy, arms, 0.03, new_log)


def wilson(share: Array, n: Array, z: float = 1.959964) -> tuple[Array, Array]:
    half = z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    return tuple((share + z**2 / (2 * n) + side * half) / (1 + z**2 / n) for side in (-1, 1))


def judged(case: Case) -> dict[str, float]:
    """What each method makes of one new log. Every log is honest, so a refusal stops the study."""
    log, found = case.new_log(), {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", LogWarning)
        results = {method: evaluate(case.policy, *log, method) for method in METHODS}
        found["warned"] = bool(caught)
        caught.clear()
        replay(DisjointLinUCB(log[0].shape[1], case.arms, alpha=1), *log)
        found["replay warned"] = bool(caught)
    intervals = {method: result.interval for method, result in results.items()}
    intervals["wilson"] = wilson(results["snips"].value, results["snips"].effective_rows)
    for name, (low, high) in intervals.items():
        found |= {f"{name} covers": low <= case.value <= high, f"{name} width": high - low}
    return found | {method: result.value - case.value for method, result in results.items()}


def summary(case: Case, logs: int) -> dict[tuple[str, str], str]:
    found = pd.DataFrame([judged(case) for _ in range(logs)])
    mean, errors = found.mean(), (found[METHODS] ** 2).mean() ** 0.5
    needed = 2 * found["dr"].abs().quantile(0.95)  # by any interval that is centred on the estimate
    return {
        ("", "value"): f"{case.value:.4f}",
        **{("covers", name): f"{mean[f'{name} covers']:.1%}" for name in [*METHODS, "wilson"]},
        ("÷ wilson", "width"): f"{mean['dr width'] / mean['wilson width']:.2f}",
        ("÷ wilson", "needed"): f"{needed / mean['wilson width']:.2f}",
        **{("error", method): f"{error:.4f}" for method, error in errors.items()},
        ("bias/s.e.", "ips"): f"{mean['ips'] / found['ips'].sem():.1f}",
        ("warns", "evaluate"): f"{mean['warned']:.1%}",
        ("warns", "replay"): f"{mean['replay warned']:.1%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tables", nargs="*", metavar="CSV:LABEL", help="its other columns numbers")
    parser.add_argument("--logs", type=int, default=1000, help="for each line (1000)")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    cases = [case for table in args.tables for case in labelled(rng, *table.rsplit(":", 1))]
    cases += [rare_clicks(rng), spread(rng, 100), spread(rng, 500)]
    with threads(1):
        lines = {case.name: summary(case, args.logs) for case in cases}
    print(pd.DataFrame(lines).T.to_string())


if __name__ == "__main__":
    main()
