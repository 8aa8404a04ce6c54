"""Intervals.

How often `evaluate`'s 95% interval covers a known value, by each method. A log from a table earns 1
for the right class. Its *good* and *weak* policies are greedy, and are fitted on many rows and on
few. Wilson's binomial interval takes `effective_rows` as its sample size. Where few rows have heavy
weights it can cover too seldom, while ours covers more often than it must.

In the simulated slates, a click's chance falls from place to place, and one draw decides all of a
slate's clicks.
"""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from data import Data, Table
from harness import Array, Rng, Row, ratio
from linucb import DisjointLinUCB, EvaluationResult, LogWarning, evaluate
from slate_logs import SETTINGS, World

LOGS = 400  # for each row
METHODS = ["dr", "snips", "ips"]
Z = 1.959964  # the normal quantile of a 95% interval

Log = tuple[Array, Array, Array, Array]  # contexts, actions, rewards and propensities
Results = dict[str, list[EvaluationResult]]  # for each method, its result on each log


class Case(NamedTuple):
    """A policy whose value is known, and a source of logs to judge it on."""

    name: str
    policy: DisjointLinUCB | Array
    value: float
    new_log: Callable[[], Log]


def classifier(rng: Rng, x: Array, labels: Array, arms: int, rows: int) -> DisjointLinUCB:
    """A greedy policy that has seen every arm's reward in so many rows."""
    policy, seen = DisjointLinUCB(x.shape[1], arms, alpha=0), rng.choice(len(x), rows)
    for arm in policy.arms:
        policy.update(arm, x[seen], labels[seen] == arm)
    return policy


def labelled(rng: Rng, table: Table, rows: int = 20_000) -> Iterator[Case]:
    """A log's rows are drawn from the table, so a policy's value is its accuracy on the table."""
    name, x, labels = table
    weak, good = (classifier(rng, x, labels, labels.max() + 1, seen) for seen in (60, 10_000))
    value = np.mean(good.select(x) == labels)

    def case(logger_name: str, epsilon: float) -> Case:
        logger = weak.copy(seed=int(rng.integers(2**32)))
        logger.epsilon = epsilon

        def new_log() -> Log:
            drawn = rng.integers(len(x), size=rows)
            actions, propensities = logger.choose(x[drawn])
            return x[drawn], actions, actions == labels[drawn], propensities

        text = f"The good policy on {rows:,} rows of *{name}*, logged {logger_name}"
        return Case(text, good, value, new_log)

    yield case("uniformly", 1)
    yield case("by the weak one with ε = 0.05", 0.05)


def rare_clicks(rng: Rng, rows: int = 10_000, arms: int = 80, rate: float = 0.004) -> Case:
    """A uniform log. An arm's chance of a click is at most half above or below the rate."""
    x = np.c_[rng.uniform(-1, 1, (1000, 4)), np.ones(1000)]
    means = rate * (1 + x[:, np.arange(arms) % 4] * rng.uniform(-0.5, 0.5, arms))
    policy = classifier(rng, x, means.argmax(axis=1), arms, 200)

    def new_log() -> Log:
        drawn, actions = rng.integers(len(x), size=rows), rng.integers(arms, size=rows)
        return x[drawn], actions, rng.random(rows) < means[drawn, actions], np.full(rows, 1 / arms)

    value = means[np.arange(len(x)), policy.select(x)].mean()
    return Case(f"Rare clicks, {rows:,} uniform rows of {arms} arms", policy, value, new_log)


def spread(rng: Rng, arms: int, rows: int = 20_000) -> Case:
    """A uniform log, and a policy that spreads evenly over the better half of the arms."""
    is_better = np.arange(arms) < arms // 2
    rates = np.where(is_better, 0.03, 0.01)
    policy = np.broadcast_to(is_better / is_better.sum(), (rows, arms))

    def new_log() -> Log:
        actions = rng.integers(arms, size=rows)
        clicks = rng.random(rows) < rates[actions]
        return np.ones((rows, 1)), actions, clicks, np.full(rows, 1 / arms)

    name = f"A policy that spreads over half of {arms} arms, {rows:,} uniform rows"
    return Case(name, policy, 0.03, new_log)


def wilson(share: Array, n: Array) -> Array:
    """Wilson's interval for each share of n trials, as (low, high) rows."""
    centre = share + Z**2 / (2 * n)
    half = Z * np.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2))
    return np.c_[centre - half, centre + half] / (1 + Z**2 / n)[:, None]


def field(results: list[EvaluationResult], name: str) -> Array:
    return np.array([getattr(result, name) for result in results])


def coverage(intervals: Array, value: float) -> str:
    return f"{np.mean((intervals[:, 0] <= value) & (value <= intervals[:, 1])):.1%}"


def mean_width(intervals: Array) -> float:
    return np.diff(intervals).mean()


def rms_error(results: list[EvaluationResult], value: float) -> float:
    return np.sqrt(np.mean((field(results, "value") - value) ** 2))


def judged(policy: object, logs: Iterator[tuple[Log, dict[str, Any]]]) -> Results:
    """Evaluates each log with its keywords. Every log is honest, so a refusal stops the run."""
    results = {method: [] for method in METHODS}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LogWarning)
        for log, keywords in logs:
            for method in METHODS:
                results[method].append(evaluate(policy, *log, method, **keywords))
    return results


def covered(results: Results, value: float) -> Row:
    return {
        f"Covered by `{method}`": coverage(field(results[method], "interval"), value)
        for method in METHODS
    }


def single_actions(case: Case, logs: int) -> Row:
    results = judged(case.policy, ((case.new_log(), {}) for _ in range(logs)))
    rival = wilson(field(results["snips"], "value"), field(results["snips"], "effective_rows"))
    errors = (f"{rms_error(results[method], case.value):.4f}" for method in METHODS)
    return {
        f"Each of {logs:,} logs": case.name,
        "Value": f"{case.value:.3f}",
        **covered(results, case.value),
        "Covered by Wilson's": coverage(rival, case.value),
        "Width of `dr` ÷ Wilson's": ratio(
            mean_width(field(results["dr"], "interval")) / mean_width(rival)
        ),
        "RMS error of `dr`, `snips`, `ips`": ", ".join(errors),
    }


def slates(world: World, logs: int) -> Row:
    results = judged(world.candidate, map(world.new_log, range(logs)))
    normal_width = 2 * Z * rms_error(results["dr"], world.value)
    return {
        f"Each of {logs:,} logs": str(world.setting),
        **covered(results, world.value),
        "Width of `dr` ÷ 3.92 times its RMS error": ratio(
            mean_width(field(results["dr"], "interval")) / normal_width
        ),
    }


def rows(rng: Rng, data: Data) -> Iterator[Row]:
    cases = [case for table in data.tables for case in labelled(rng, table)]
    for case in [*cases, rare_clicks(rng), spread(rng, 100)]:
        yield single_actions(case, LOGS)
    for setting in SETTINGS:
        yield slates(World(setting), LOGS)
