"""Self-tuning.

Each figure is the mean regret, as a share of what choosing at random loses. The tasks
(`bench/tuning_tasks.py`) are in raw units; digits and wine are scikit-learn's copies of UCI tables.
The first two policies have no settings. SquareCB is Vowpal Wabbit's
`--cb_explore_adf --squarecb -q UA`. bayesianbandits uses Thompson sampling, logistic for rewards of
0 or 1 and otherwise normal. Both have their defaults. *Hindsight* is the best of a grid of `alpha`
and `ridge`, on those same runs.

The second table varies a task that is scaled as `alpha=1` wants it. The third is what tuning costs.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from data import Data, sphere
from harness import Array, Rng, Row, overhead, race, timed
from linucb import DisjointLinTS, DisjointLinUCB, LinearBandit, LinUCB, simulate
from tuning_tasks import AWKWARD, EVERYDAY, Make, Task

Player = Callable[[Task, int], Any]  # makes a policy with `select` and `update`, given a seed
Column = Callable[[list[Task]], float]  # a regret, given a task for each run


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


OURS: dict[str, Column] = {
    "`DisjointLinUCB`": partial(mean_lost, ours(DisjointLinUCB)),
    "`DisjointLinTS`": partial(mean_lost, ours(DisjointLinTS)),
    "`alpha=1`": partial(mean_lost, ours(DisjointLinUCB, alpha=1)),
}
RIVALS: dict[str, Column] = {
    "SquareCB": partial(mean_lost, SquareCB),
    "bayesianbandits": partial(mean_lost, Bayesian),
    "Hindsight": best_in_hindsight,
}


def regrets(
    makers: dict[str, Make], columns: dict[str, Column], runs: int, rounds: int = 4000
) -> Iterator[Row]:
    for name, make in makers.items():
        tasks = [make(np.random.default_rng(run), rounds) for run in range(runs)]
        figures = {heading: f"{regret(tasks):.3f}" for heading, regret in columns.items()}
        yield {f"Task, in {runs} runs of {rounds:,} rounds": name, **figures}


def pause(rng: Rng, arms: int, d: int = 384, rounds: int = 4000) -> Row:
    """The slowest update of a run, which is a refit. Each update counts its best of three runs."""
    x = np.c_[sphere(rng, arms * rounds, d - 1), np.ones(arms * rounds)]
    y = x[:, 0] + 0.1 * rng.normal(size=len(x))
    if arms == 1:
        models, build, columns = "one model", partial(LinUCB, d), (x, y)
    else:
        models, build = f"{arms} named arms", partial(DisjointLinUCB, d, arms)
        columns = np.arange(len(x)) % arms, x, y
    seconds = []
    for _ in range(3):
        policy = build()
        seconds.append([timed(partial(policy.update, *row)) for row in zip(*columns, strict=True)])
    each = np.min(seconds, axis=0)
    job = f"The longest pause to refit {models}, d = {d}"
    return overhead(job, each.max(), np.median(each), "The median update")


def simulation(n: int = 10, d: int = 5, runs: int = 200, rounds: int = 1000) -> Row:
    """The smallest runs lose most, since only fixed settings step together in the vector unit."""
    bandit, policies = LinearBandit.random(n, d), (LinUCB(d), LinUCB(d, alpha=1))
    studies = (partial(simulate, policy, bandit, rounds, runs) for policy in policies)
    job = f"A self-tuned simulated round, in {runs} runs of {rounds:,}, {n} arms, d = {d}"
    return overhead(job, *race(*studies, per=runs * rounds), "With `alpha=1`")


def rows(rng: Rng, data: Data) -> Iterator[Row]:
    costs = [pause(rng, arms=1), pause(rng, arms=10), simulation()]
    yield from regrets(EVERYDAY, OURS | RIVALS, runs=10)
    yield from regrets(AWKWARD, OURS, runs=100)
    yield from costs
