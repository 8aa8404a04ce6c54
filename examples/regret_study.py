"""Draws the figures of docs/regret.md into a folder, and prints its table."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import pyplot as plt

from linucb import LinearBandit, LinTS, LinUCB, compare, simulate, theory

DIM, ARMS, RUNS = 10, 100, 100
RULES = ("worst_case", "log_det", "mixture")


def bandits(dim: int, noise: float, arms: int = ARMS) -> Any:
    """A new bandit for each run."""
    return partial(LinearBandit.random, arms, dim, noise)


def bounds(axes: Any, rounds: int) -> None:
    model: dict[str, Any] = {"dim": DIM, "ridge": 1.0}
    policy = LinUCB(**model, noise=1.0, rule="worst_case")
    t = np.unique(np.geomspace(10, 10 * rounds, 40).astype(int))
    result = simulate(policy, bandits(DIM, 1.0), t[-1], RUNS // 5, checkpoints=t)
    axes[0].loglog(t, theory.regret_bound(t, **model, noise=1.0, max_gap=2), label="regret_bound")
    axes[0].loglog(t, result.bound.mean(0), label="each run's own bound")
    axes[0].loglog(t, result.regret.max(0), label="regret, worst run")
    axes[0].loglog(t, DIM * np.sqrt(t), "k:", label="d√T")
    axes[0].set(title="Regret below the bound", xlabel="round")
    axes[1].semilogx(t, theory.potential_bound(t, **model), label="2d log(1 + T/dλ)")
    axes[1].semilogx(t, 2 * result.log_det_ratio.mean(0), label="2 (log det V − d log λ)")
    axes[1].semilogx(t, result.potential.mean(0), label="Σ min(1, w²)")
    axes[1].set(title="The potential lemma", xlabel="round")


def growth(axes: Any, rounds: int) -> None:
    def on_ball(dim: int, length: int) -> Any:
        theta = LinearBandit.random(1, dim).theta
        return simulate(LinUCB(dim, noise=1.0), LinearBandit.ball(theta, 1.0), length, 6)

    result = on_ball(5, 10 * rounds)
    axes[0].loglog(result.checkpoints, result.regret.mean(0), label="regret")
    axes[0].loglog(result.checkpoints, 5 * np.sqrt(result.checkpoints), "k:", label="d√T")
    axes[0].set(title="Growth in T, on the ball, d = 5", xlabel="T")
    dims = np.array([2, 3, 5, 8, 12, 20])
    axes[1].loglog(
        dims, [on_ball(d, rounds).regret[:, -1].mean() for d in dims], "o-", label="regret"
    )
    axes[1].loglog(dims, dims * np.sqrt(rounds), "k:", label="d√T")
    axes[1].set(title=f"Growth in d, on the ball, T = {rounds:,}", xlabel="d")
    axes[1].set_xticks(dims, map(str, dims))
    axes[1].set_xticks([], minor=True)


def coverage(axes: Any, rounds: int) -> None:
    bandit, length = LinearBandit.random(20, 2, 1.0), rounds // 10

    def escapes(**settings: Any) -> float:
        return (
            1 - simulate(LinUCB(2, theta_bound=1, **settings), bandit, length, 2000).covered.mean()
        )

    deltas, assumed = np.linspace(0.02, 0.5, 7), np.linspace(0.3, 1.2, 10)
    for rule in RULES:
        axes[0].plot(deltas, [escapes(noise=1, rule=rule, delta=p) for p in deltas], label=rule)
        axes[1].plot(assumed, [escapes(noise=r, rule=rule, delta=0.1) for r in assumed], label=rule)
    axes[0].plot(deltas, deltas, "k:", label="δ")
    axes[1].axhline(0.1, color="k", linestyle=":", label="δ")
    axes[0].set(title="Runs in which θ* left the ellipsoid", xlabel="δ")
    axes[1].set(title="The same if the noise is misjudged", xlabel="noise assumed; it is 1")


def rivals(axes: Any, rounds: int) -> None:
    for ax, noise in zip(axes, (0.1, 1.0), strict=True):
        policies: dict[str, Any] = {rule: LinUCB(DIM, noise=noise, rule=rule) for rule in RULES}
        policies["alpha=1"] = LinUCB(DIM, alpha=1)
        policies["self-tuned"] = LinUCB(DIM)
        policies["self-tuned LinTS"] = LinTS(DIM)
        results = compare(policies, bandits(DIM, noise), rounds, RUNS)
        results.plot(ax, band="mean", markersize=4)
        for name, result in results.items():
            covered = "" if result.covered is None else f", covered {result.covered.mean():.0%}"
            final = result.regret[:, -1]
            print(
                f"R = {noise}, {name}: regret {final.mean():.0f}, worst {final.max():.0f}{covered}"
            )
        ax.set(title=f"Noise R = {noise}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=10_000)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for draw in (bounds, growth, coverage, rivals):
        figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
        draw(axes, args.rounds)
        for ax in axes:
            ax.legend(fontsize="small")
        if draw is rivals:  # the left legend would cover its curves, and says what the right does
            axes[0].get_legend().remove()
        figure.savefig(args.folder / f"{draw.__name__}.png", dpi=100)


if __name__ == "__main__":
    main()
