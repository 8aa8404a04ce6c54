"""The regret of policies with no settings, and the longest pause for a refit.

    python bench/tuning.py rivals    # needs vowpalwabbit, bayesianbandits and scikit-learn
    python bench/tuning.py awkward
    python bench/tuning.py pause

A regret is a share of what choosing at random loses, and is the mean over the runs.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from itertools import product
from typing import Any

from harness import Array, duration, sphere, threads, timed  # isort: split

import numpy as np

from linucb import DisjointLinTS, DisjointLinUCB, LinUCB
from tuning_tasks import AWKWARD, EVERYDAY, Make, Task

Player = Callable[[Task, int], Any]  # makes a policy with `select` and `update`, given a seed


def ours(cls: Any, **settings: float) -> Player:
    return lambda task, seed: cls(
        task.contexts.shape[1], task.means.shape[1], seed=seed, **settings
    )


class SquareCB:
    """Vowpal Wabbit, with the interaction that gives each arm a model of its own."""

    def __init__(self, task: Task, seed: int) -> None:
        from vowpalwabbit import Workspace

        self.model = Workspace("--cb_explore_adf --squarecb -q UA --quiet")
        self.arms, self.rng = task.means.shape[1], np.random.default_rng(seed)

    def _example(self, x: Array, played: int = -1, label: str = "") -> list[str]:
        features = " ".join(f"f{j}:{value}" for j, value in enumerate(x))
        arms = [f"{label * (arm == played)} |A a{arm}" for arm in range(self.arms)]
        return [f"shared |U {features}", *arms]

    def select(self, x: Array) -> int:
        chances = np.array(self.model.predict(self._example(x)))
        arm = int(self.rng.choice(self.arms, p=chances / chances.sum()))
        self.chance = chances[arm]
        return arm

    def update(self, arm: int, x: Array, reward: float) -> None:
        self.model.learn(self._example(x, arm, f"0:{-reward}:{self.chance}"))


class Bayesian:
    """Thompson sampling in bayesianbandits: logistic for rewards of 0 or 1, and else normal."""

    def __init__(self, task: Task, seed: int) -> None:
        import bayesianbandits as bb

        warnings.filterwarnings("ignore", "Posterior approximation did not converge")
        learner = bb.BayesianGLM if task.is_binary else bb.NormalInverseGammaRegressor
        arms = [bb.Arm(arm, learner=learner()) for arm in range(task.means.shape[1])]
        self.agent = bb.ContextualAgent(arms, bb.ThompsonSampling(), random_seed=seed)

    def select(self, x: Array) -> int:
        return int(self.agent.pull(x[None])[0])

    def update(self, arm: int, x: Array, reward: float) -> None:
        self.agent.select_for_update(arm).update(x[None], np.array([reward]))


def share_lost(player: Player, task: Task, seed: int) -> float:
    policy, played, learned = player(task, seed), [], 0
    for x in task.contexts:
        played.append(policy.select(x))
        due = len(played) // task.batch * task.batch - task.delay
        for t in range(learned, due):
            policy.update(played[t], task.contexts[t], task.rewards[t, played[t]])
        learned = max(learned, due)
    gaps = task.means.max(axis=1, keepdims=True) - task.means
    return float(gaps[np.arange(len(gaps)), played].mean() / gaps.mean())


def mean_lost(player: Player, tasks: list[Task]) -> float:
    return float(np.mean([share_lost(player, task, seed) for seed, task in enumerate(tasks)]))


def best_in_hindsight(tasks: list[Task]) -> float:
    """The least regret over a grid of alpha, in deviations of the reward, and of the ridge."""
    spread = float(np.mean([task.rewards.std() for task in tasks]))
    grid = product(spread * 2.0 ** np.arange(-4, 3), 10.0 ** np.arange(-3, 4))
    return min(mean_lost(ours(DisjointLinUCB, alpha=a, ridge=r), tasks) for a, r in grid)


def study(makers: dict[str, Make], has_rivals: bool, rounds: int, runs: int) -> None:
    players = {
        "default": ours(DisjointLinUCB),
        "Thompson": ours(DisjointLinTS),
        "alpha=1": ours(DisjointLinUCB, alpha=1),
    }
    if has_rivals:
        players |= {"SquareCB": SquareCB, "bayesianbandits": Bayesian}
        print(
            *(f"{name} {version(name)}" for name in ("vowpalwabbit", "bayesianbandits")), sep=", "
        )
    columns = {name: partial(mean_lost, player) for name, player in players.items()}
    measures = columns | ({"hindsight": best_in_hindsight} if has_rivals else {})
    print(f"{'':18}", *(f"{name:>15}" for name in measures))
    for name, make in makers.items():
        tasks = [make(np.random.default_rng(run), rounds) for run in range(runs)]
        print(
            f"{name:18}", *(f"{measure(tasks):15.3f}" for measure in measures.values()), flush=True
        )


def pause(dim: int, rounds: int) -> None:
    """The slowest update of a run on one thread, as the best of three runs."""
    rng = np.random.default_rng(0)
    for arms in (1, 10):
        x = np.c_[sphere(rng, arms * rounds, dim - 1), np.ones(arms * rounds)]
        y = x[:, 0] + 0.1 * rng.normal(size=len(x))
        seconds = []
        for _ in range(3):
            policy = LinUCB(dim) if arms == 1 else DisjointLinUCB(dim, arms)
            rows = zip(*[np.arange(len(x)) % arms] * (arms > 1), x, y, strict=True)
            with threads(1):
                seconds.append([timed(partial(policy.update, *row)) for row in rows])
        each = np.min(seconds, axis=0)
        print(
            f"{type(policy).__name__}, d = {dim}, {arms} x {rounds:,} rows: the longest update "
            f"takes {duration(each.max())}, and the median {duration(np.median(each))}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("part", choices=["rivals", "awkward", "pause"])
    parser.add_argument("--rounds", type=int, default=4000, help="the length of a run (4000)")
    parser.add_argument("--runs", type=int, default=10, help="how many for each task (10)")
    parser.add_argument("--dim", type=int, default=384, help="for the pause (384)")
    args = parser.parse_args()
    if args.part == "pause":
        pause(args.dim, args.rounds)
    else:
        with_rivals = args.part == "rivals"
        study(EVERYDAY if with_rivals else AWKWARD, with_rivals, args.rounds, args.runs)
