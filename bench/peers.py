"""Adapters.

One online round, choosing and learning, in another library and through the adapter that replaces
it. Both run the same loop on the same data. They must make the same choices, except in Thompson
sampling, whose random streams differ.
"""

import time
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import numpy as np

from data import Data
from harness import Rng, Row, duration, ratio

TURNS = 7  # for each side, of which the best counts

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


Loop = Callable[[Any, str, Problem], Round]  # given a module, and the name of a policy in it

# For each library: its loop, which has its adapter's name; its module; and the policies to time.
LIBRARIES = {
    "MABWiser": (mabwiser, "mabwiser.mab", ["LinUCB", "LinGreedy", "LinTS"]),
    "contextualbandits": (contextualbandits, "contextualbandits.online", ["LinUCB", "LinTS"]),
    "River": (river, "river.bandit", ["LinUCBDisjoint"]),
    "Coba": (coba, "coba.learners", ["LinUCBLearner"]),
}


def round_times(
    loop: Loop, module: str, name: str, arms: int, dim: int, rounds: int
) -> list[float]:
    """The library's and the adapter's seconds a round. They take turns of so many rounds."""
    problem = Problem(arms, dim, rounds * TURNS)
    modules = module, f"linucb.compat.{loop.__name__}"
    sides, best = [loop(import_module(each), name, problem) for each in modules], [np.inf, np.inf]
    for start in range(arms, arms + rounds * TURNS, rounds):
        choices = []
        for i, play in enumerate(sides):
            began = time.perf_counter()
            choices.append([play(t) for t in range(start, start + rounds)])
            best[i] = min(best[i], (time.perf_counter() - began) / rounds)
        assert name == "LinTS" or choices[0] == choices[1], f"{module}'s {name} chooses otherwise"
    return best


def rows(rng: Rng, data: Data) -> Iterator[Row]:
    for library, (loop, module, policies) in LIBRARIES.items():
        for name in policies:
            theirs, ours = round_times(loop, module, name, arms=10, dim=16, rounds=200)
            larger = round_times(loop, module, name, arms=100, dim=64, rounds=30)
            yield {
                "Policy, with 10 arms and d = 16": f"`{name}` of {library}",
                "Adapter": duration(ours),
                "Library": duration(theirs),
                "Speed-up": ratio(theirs / ours),
                "Speed-up with 100 arms and d = 64": ratio(larger[0] / larger[1]),
            }
