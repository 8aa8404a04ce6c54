"""The `linucb` command."""

import argparse
import csv
import os
import sys
import time
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from linucb import _core
from linucb._bandit import LinearBandit
from linucb._linear import LinTS, LinUCB
from linucb._result import SimulationResult, matplotlib
from linucb._runtime import show_config
from linucb._simulate import simulate

_RULES = ("mixture", "log_det", "worst_case")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"linucb: error: {' '.join(message.split())}\n")


def _parser() -> _Parser:
    parser = _Parser(prog="linucb", description="Fast, exact LinUCB for linear bandits.")
    parser.add_argument("--version", action="version", version=_core.version)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="print the versions, the instruction set and the threads")
    summary = "compare policies on a linear bandit"
    add = commands.add_parser(
        "simulate", help=summary, description=summary, allow_abbrev=False
    ).add_argument
    add(
        "--arms",
        default="1000",
        metavar="K|FILE|ball",
        help="a count of random unit arms (1000), a (K, d) .npy file, or the unit ball",
    )
    add("--dim", type=int, help="the number of features (16, or the file's)")
    add("--theta", metavar="FILE", help="a (d,) .npy file with the truth (a random unit vector)")
    add("--offer", type=int, metavar="M", help="show M of the arms in each round (all)")
    add("--noise", type=float, default=0.1, help="the noise's standard deviation (0.1)")
    add(
        "--rules",
        nargs="+",
        default=[*_RULES, "alpha=1", "ts"],
        metavar="RULE",
        help="of mixture, log_det, worst_case, alpha=NUMBER and ts, Thompson sampling (all)",
    )
    add("--ridge", type=float, help="λ, for every policy (1 for alpha, else dim·noise²/‖θ*‖²)")
    add("--delta", type=float, help="the failure probability of the three rules (0.01)")
    add("--rounds", type=int, default=10_000, help="the length of a run (10000)")
    add("--runs", type=int, default=20, help="how many runs (20)")
    add("--seed", type=int, default=0, help="fixes the bandit and every run (0)")
    add("--plot", metavar="FILE", help="draw the regret, to a .png, .svg or .pdf")
    add("--csv", metavar="FILE", help="write the means at each checkpoint")
    return parser


def _read_array(flag: str, path: str, ndim: int) -> NDArray[Any]:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise ValueError(f"{flag}: cannot read {path!r}: {error.strerror}") from error
    except Exception as error:  # NumPy's header parser raises many kinds
        raise ValueError(f"{flag}: {path!r} is not a .npy file of numbers ({error})") from error
    if array.ndim != ndim:
        raise ValueError(f"{flag}: {path!r} must have {ndim} dimensions, got shape {array.shape}")
    return array


def _bandit(args: argparse.Namespace) -> LinearBandit:
    is_count = args.arms.lstrip("-").replace("_", "").isdigit()
    arms: Any = None if is_count or args.arms == "ball" else _read_array("--arms", args.arms, 2)
    theta = None if args.theta is None else _read_array("--theta", args.theta, 1)
    dims = {array.shape[-1] for array in (arms, theta) if array is not None} | {args.dim} - {None}
    if len(dims) > 1:
        raise ValueError(f"--dim, --arms and --theta disagree on the dimension: {sorted(dims)}")
    count = int(args.arms) if is_count else 1
    drawn = LinearBandit.random(count, dims.pop() if dims else 16, seed=args.seed)
    theta = drawn.theta if theta is None else theta
    arms = drawn.arms if is_count else arms
    if arms is not None:
        return LinearBandit(arms, theta, args.noise, offer=args.offer)
    if args.offer is not None:
        raise ValueError("--offer needs a list of arms, and the ball has none")
    return LinearBandit.ball(theta, args.noise)


def _policy(rule: str, bandit: LinearBandit, args: argparse.Namespace) -> LinUCB | LinTS:
    size = float(np.linalg.norm(bandit.theta)) or 1
    if rule == "ts":
        matched = bandit.dim * (bandit.noise / size) ** 2 or 1  # the rules' own prior
        ridge = matched if args.ridge is None else args.ridge
        return LinTS(bandit.dim, noise=bandit.noise, ridge=ridge)
    if rule.startswith("alpha="):
        try:
            alpha = float(rule.removeprefix("alpha="))
        except ValueError:
            raise ValueError(f"--rules: alpha must be a number, got {rule!r}") from None
        return LinUCB(bandit.dim, alpha=alpha, ridge=args.ridge)
    if rule not in _RULES:
        raise ValueError(f"--rules takes {', '.join(_RULES)}, alpha=NUMBER and ts, got {rule!r}")
    settings: dict[str, Any] = {"rule": rule, "ridge": args.ridge, "delta": args.delta}
    settings["theta_bound"] = size
    if rule == "worst_case" and bandit.arms is not None:
        squares = np.einsum("ij,ij->i", bandit.arms[:], bandit.arms[:], dtype=float)
        settings["arm_bound"] = float(np.sqrt(squares.max())) or 1
    return LinUCB(bandit.dim, noise=bandit.noise, **settings)


def _require_writable(flag: str, path: str | None) -> None:
    if path is None:
        return
    place = path if os.path.exists(path) else os.path.join(os.path.dirname(path), ".")
    if not path or os.path.isdir(path) or not os.access(place, os.W_OK):
        raise ValueError(f"{flag}: cannot write {path!r}")


def _write_csv(path: str, results: dict[str, SimulationResult]) -> None:
    with open(path, "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["rule", "round", "regret", "regret_sd", "bound"])
        for rule, result in results.items():
            for i, checkpoint in enumerate(result.checkpoints):
                regret = result.regret[:, i]
                bound = "" if result.bound is None else result.bound[:, i].mean()
                writer.writerow([rule, checkpoint, regret.mean(), regret.std(), bound])


def _figure(path: str) -> Any:
    figure = matplotlib("figure").Figure(layout="constrained")
    figure.subplots()
    if os.path.splitext(path)[1][1:].lower() not in figure.canvas.get_supported_filetypes():
        raise ValueError(f"--plot must end in .png, .svg, .pdf or the like, got {path!r}")
    return figure


def _simulate(args: argparse.Namespace) -> None:
    bandit = _bandit(args)
    rules = [rule for word in args.rules for rule in word.split(",")]
    if args.delta is not None and not set(rules) & set(_RULES):
        raise ValueError(f"--delta applies only to {', '.join(_RULES)}")
    policies = {rule: _policy(rule, bandit, args) for rule in rules}
    _require_writable("--csv", args.csv)
    _require_writable("--plot", args.plot)
    figure = None if args.plot is None else _figure(args.plot)

    row = "{:<12} {:>10} {:>8} {:>10} {:>9} {:>12}".format
    results: dict[str, SimulationResult] = {}
    for rule, policy in policies.items():
        start = time.perf_counter()
        result = simulate(policy, bandit, args.rounds, args.runs, args.seed)
        speed = args.rounds * args.runs / (time.perf_counter() - start)
        if not results:
            print(f"{repr(bandit)[1:-1]}: {args.runs:,} runs of {args.rounds:,} rounds")
            print(row("rule", "regret", "sd", "bound", "coverage", "rounds/s"))
        results[rule], regret = result, result.regret[:, -1]
        bound = "-" if result.bound is None else f"{result.bound[:, -1].mean():.1f}"
        covered = "-" if result.covered is None else f"{result.covered.mean():.0%}"
        figures = f"{regret.mean():.1f}", f"{regret.std():.1f}", bound, covered, f"{speed:,.0f}"
        print(row(rule, *figures), flush=True)

    if args.csv is not None:
        _write_csv(args.csv, results)
    if figure is not None:
        for rule, result in results.items():
            result.plot(figure.axes[0], rule)
        figure.savefig(args.plot, dpi=120)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = _parser()
    args = parser.parse_args(argv)
    try:
        show_config() if args.command == "info" else _simulate(args)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        parser.error(str(error) or "out of memory")
    except KeyboardInterrupt:
        print("linucb: interrupted", file=sys.stderr)
        return 130
    return 0
