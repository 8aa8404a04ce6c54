"""Time an online round, choosing and learning, in four libraries and through their adapters.

    python bench/peers.py        # needs the `peers` extra

Both sides run the same loop on the same data, on one thread, in turns; the best turn counts. They
must make the same choices throughout, except in Thompson sampling, whose random streams differ.
"""

import os

os.environ.pop("OPENBLAS_CORETYPE", None)  # let OpenBLAS pick its best kernels
os.environ.pop("OPENBLAS_L2_SIZE", None)
os.environ.update({f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "LINUCB")})

import argparse
import platform
import sys
import time
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import linucb

TARGET = 20
SHAPES = (10, 16, 200), (100, 64, 30)  # arms, features, rounds in a turn

Round = Callable[[int], int]  # plays round t, and returns the arm


class Problem:
    """Contexts and each arm's rewards. The first K rounds are a log that trains every arm."""

    def __init__(self, arms: int, dim: int, rounds: int) -> None:
        rng = np.random.default_rng(0)
        self.arms, self.dim = arms, dim
        self.x = rng.normal(size=(arms + rounds, dim)) / dim**0.5
        means = self.x @ rng.normal(size=(dim, arms))
        self.rewards = means + 0.1 * rng.normal(size=means.shape)
        self.actions = rng.normal(size=(arms + rounds, arms, dim // 4))
        self.log = self.x[:arms], np.arange(arms), self.rewards.diagonal().copy()


def mabwiser(module: Any, name: str, problem: Problem) -> Round:
    policy = module.MAB(list(range(problem.arms)), getattr(module.LearningPolicy, name)())
    x, arms, rewards = problem.log
    policy.fit(arms, rewards, x)

    def play(t: int) -> int:
        context = problem.x[t : t + 1]
        arm: int = policy.predict(context)
        policy.partial_fit([arm], [problem.rewards[t, arm]], context)
        return arm

    return play


def contextualbandits(module: Any, name: str, problem: Problem) -> Round:
    policy = getattr(module, name)(problem.arms).fit(*problem.log)

    def play(t: int) -> int:
        context = problem.x[t : t + 1]
        arm = policy.predict(context)
        policy.partial_fit(context, arm, problem.rewards[t][arm])
        return int(arm[0])

    return play


def river(module: Any, name: str, problem: Problem) -> Round:
    policy, arms = getattr(module, name)(seed=1), list(range(problem.arms))
    names = [f"x{j}" for j in range(problem.dim)]
    contexts = [dict(zip(names, row, strict=True)) for row in problem.x.tolist()]
    rewards = problem.rewards.tolist()
    for arm in arms:
        policy.update(arm, contexts[arm], rewards[arm][arm])

    def play(t: int) -> int:
        arm: int = policy.pull(arms, contexts[t])
        policy.update(arm, contexts[t], rewards[t][arm])
        return arm

    return play


def coba(module: Any, name: str, problem: Problem) -> Round:
    """The default terms on 3 context and d/4 action features: d and a constant. Actions change."""
    policy = getattr(module, name)()
    contexts, actions = problem.x[:, :3].tolist(), problem.actions.tolist()
    rewards = problem.rewards.tolist()

    def play(t: int) -> int:
        action, probability = policy.predict(contexts[t], actions[t])
        arm: int = actions[t].index(action)
        policy.learn(contexts[t], action, rewards[t][arm], probability)
        return arm

    return play


# For each library's loop: the module that it is given, and the policies that are timed.
LIBRARIES = {
    mabwiser: ("mabwiser.mab", ["LinUCB", "LinGreedy", "LinTS"]),
    contextualbandits: ("contextualbandits.online", ["LinUCB", "LinTS"]),
    river: ("river.bandit", ["LinUCBDisjoint"]),
    coba: ("coba.learners", ["LinUCBLearner"]),
}


def race(sides: list[Round], first: int, rounds: int, turns: int, must_agree: bool) -> list[float]:
    """Return each side's best µs for a round."""
    best = [np.inf] * len(sides)
    for start in range(first, first + rounds * turns, rounds):
        choices = []
        for i, play in enumerate(sides):
            began = time.perf_counter()
            choices.append([play(t) for t in range(start, start + rounds)])
            best[i] = min(best[i], (time.perf_counter() - began) / rounds * 1e6)
        if must_agree and choices[0] != choices[1]:
            sys.exit(f"the choices differ in rounds {start} to {start + rounds}")
    return best


def processor() -> str:
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--turns", type=int, default=7, help="turns for each side (7)")
    turns = parser.parse_args().turns
    if turns < 1:
        parser.error("--turns must be at least 1")
    try:
        originals = {loop: import_module(module) for loop, (module, _) in LIBRARIES.items()}
    except ImportError as error:
        sys.exit(f"{error}: install the `peers` extra")

    print(f"{processor()}, one thread, Python {platform.python_version()}")
    packages = "numpy", *(loop.__name__ for loop in LIBRARIES)
    print(f"linucb {linucb.__version__}", *(f"{p} {version(p)}" for p in packages), sep=", ")
    print(f"\n{'':26}{'arms':>5}{'d':>4}{'library µs':>12}{'adapter µs':>12}{'ratio':>8}")
    for loop, (_, policies) in LIBRARIES.items():
        adapter = import_module(f"linucb.compat.{loop.__name__}")
        for name, (arms, dim, rounds) in product(policies, SHAPES):
            problem = Problem(arms, dim, rounds * turns)
            sides = [loop(module, name, problem) for module in (originals[loop], adapter)]
            theirs, ours = race(sides, arms, rounds, turns, must_agree=name != "LinTS")
            note = "" if theirs >= TARGET * ours else f"  below the target of {TARGET}"
            figures = f"{theirs:12,.0f}{ours:12.1f}{theirs / ours:7.0f}×"
            print(f"{f'{loop.__name__} {name}':26}{arms:5}{dim:4}{figures}{note}", flush=True)


if __name__ == "__main__":
    main()
