"""Each kind of bandit beside the plain one, and a contextual study beside the same in Coba."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from harness import Rng, Row, best_times, race, sphere
from linucb import ContextualBandit, DisjointLinUCB, LinearBandit, LinUCB, _core, simulate

NOISE = 0.5  # that of a click, so that all the kinds learn equally fast


def against_plain(
    size: str, plain: LinearBandit, kinds: dict[str, Any], runs: int, rounds: int
) -> Iterator[Row]:
    def study(bandit: Any) -> Any:
        if isinstance(bandit, LinearBandit):
            return partial(simulate, LinUCB(bandit.dim, alpha=1), bandit, rounds, runs)
        return partial(
            simulate, DisjointLinUCB(bandit.dim, bandit.arms, alpha=1), bandit, rounds, runs
        )

    base, *others = best_times(*map(study, [plain, *kinds.values()]))
    for name, seconds in zip(kinds, others, strict=True):
        each = seconds / (runs * rounds), base / (runs * rounds)
        yield Row(f"{name}, {size}", *each, f"costs {seconds / base:.2f} times the plain one")


def linear_kinds(n: int, d: int, runs: int, offer: int | None = None) -> Iterator[Row]:
    rounds, clicks = 2000, partial(LinearBandit.random, dim=d, reward="bernoulli")
    drawn = clicks(n)
    bandit = partial(LinearBandit, drawn.arms, drawn.theta, NOISE, offer=offer)
    changes = {t: clicks(1, seed=t).theta for t in range(400, rounds, 400)}
    kinds = {
        "Bernoulli": bandit(reward="bernoulli"),
        "delay of 100": bandit(delay=100),
        "4 changes": bandit(changes=changes),
        "all three": bandit(reward="bernoulli", delay=100, changes=changes),
    }
    size = f"{offer} of {n:,} x {d}" if offer else f"{n:,} x {d}"
    yield from against_plain(size, bandit(), kinds, runs, rounds)


def contexts(rng: Rng, k: int, d: int, runs: int) -> Iterator[Row]:
    """Against K new arms in each round, as here, and against K arms that never change."""
    rows = sphere(rng, 20_000, d)
    bandit = ContextualBandit(rows, rows @ sphere(rng, k, d).T, noise=NOISE)
    offered = LinearBandit.random(len(rows), d, NOISE, offer=k)
    yield from against_plain(f"{k} offered x {d}", offered, {"contexts": bandit}, runs, 2000)
    fixed = LinearBandit.random(k, d, NOISE)
    yield from against_plain(f"{k} fixed x {d}", fixed, {"contexts": bandit}, runs, 2000)


def against_coba(rng: Rng, k: int, d: int, rounds: int = 1000) -> Row:
    """Both meet the same rows. With one-hot actions, Coba's term "ax" is a model for each arm."""
    import coba

    rows = sphere(rng, 5000, d)
    labels = (rows @ sphere(rng, k, d).T).argmax(axis=1)
    bandit = ContextualBandit.from_labels(rows, labels)
    episode, drawn = _core.ContextualEpisode(bandit._compiled, 0, 0), []
    for _ in range(rounds):
        drawn.append(episode.row())
        episode.pull(0)
    levels = [str(arm) for arm in range(k)]
    table = [(rows[i].tolist(), coba.Categorical(levels[labels[i]], levels)) for i in drawn]

    def ours() -> float:
        bandit = ContextualBandit.from_labels(rows, labels)
        policy = DisjointLinUCB(d, bandit.arms, alpha=0.5, ties="random")
        return float(1 - simulate(policy, bandit, rounds).regret[0, -1] / rounds)

    def theirs() -> float:
        learner = coba.LinUCBLearner(alpha=0.5, features=["ax"])
        environment = coba.Environments.from_supervised(
            coba.pipes.IterableSource(table), label_type="c"
        )
        result = coba.Experiment(environment, learner).run(quiet=True, processes=1)
        return float(np.mean(result.interactions["reward"]))

    np.testing.assert_allclose(ours(), theirs(), atol=0.08)  # they break ties differently
    seconds = race(ours, theirs, repeats=3, per=rounds)
    return Row(f"labels, {k} arms, d = {d}, against Coba", *seconds)


def cases(rng: Rng) -> Iterator[Row]:
    yield from linear_kinds(10, 5, runs=200)
    yield from linear_kinds(1000, 16, runs=20)
    yield from linear_kinds(1000, 16, runs=20, offer=20)
    for k, d, runs in (4, 4, 40), (10, 16, 40), (100, 32, 4):
        yield from contexts(rng, k, d, runs)
    if find_spec("coba"):
        yield against_coba(rng, 3, 4)
        yield against_coba(rng, 10, 16)
