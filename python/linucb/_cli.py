"""The `linucb` command."""

import argparse
import csv
import errno
import glob
import io
import os
import re
import sys
import time
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from linucb import _core
from linucb._atomic import replacing, resolve
from linucb._bandit import LinearBandit
from linucb._linear import LinTS, LinUCB
from linucb._result import SimulationResult, matplotlib
from linucb._runtime import show_config
from linucb._simulate import simulate

_RULES = ("mixture", "log_det", "worst_case")
# The settings that the command works out, for its messages.
_DERIVED = {
    "theta_bound": "the norm of --theta",
    "arm_bound": "the largest norm in --arms",
    "ridge": "worked out from --noise and --theta, unless --ridge is given",
}
# A writable file may be in a folder that is not, or be a mount point.
_CANNOT_RENAME = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)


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
    add("--ridge", type=float, help="for every policy (1 for alpha, else dim*noise^2/|theta|^2)")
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


def _names_file(arms: str) -> bool:
    return re.fullmatch(r"ball|-?\d+(_\d+)*", arms) is None


def _bandit(args: argparse.Namespace) -> LinearBandit:
    arms: Any = _read_array("--arms", args.arms, 2) if _names_file(args.arms) else None
    is_count = arms is None and args.arms != "ball"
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
    with np.errstate(over="ignore"):  # the policy refuses an infinite setting
        size = float(np.linalg.norm(bandit.theta)) or 1
        matched = bandit.dim * np.float64(bandit.noise / size) ** 2 or 1  # the rules' own prior
    if rule == "ts":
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


def _identity(path: str) -> tuple[int, int] | str:
    """Return a value that is equal for all names of one file, even one that is not yet made."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _is_special(path: str) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


def _can_write(path: str) -> bool:
    try:
        os.stat(path)
    except FileNotFoundError:
        # Only making the file shows that it can be made: on Windows, `access` allows any folder.
        target = resolve(path)
        open(target, "xb").close()
        os.unlink(target)
        return True
    return os.access(path, os.W_OK) and not os.path.isdir(path)


def _require_writable(flag: str, path: str) -> None:
    try:
        is_writable = _can_write(path)
    except OSError as error:
        raise ValueError(f"{flag}: cannot write {path!r}: {error.strerror}") from error
    if not is_writable:
        raise ValueError(f"{flag}: cannot write {path!r}")


def _check_outputs(args: argparse.Namespace) -> None:
    """Refuse an output that cannot be written, or that is an input or the other output."""
    inputs = {"--arms": args.arms if _names_file(args.arms) else None, "--theta": args.theta}
    taken = {_identity(path): flag for flag, path in inputs.items() if path is not None}
    for flag, path in {"--csv": args.csv, "--plot": args.plot}.items():
        if path is None:
            continue
        _require_writable(flag, path)
        other = taken.setdefault(_identity(path), flag)
        if other != flag and not _is_special(path):
            raise ValueError(f"{flag}: {path!r} would overwrite the file of {other}")


def _write(flag: str, path: str, content: bytes) -> None:
    try:
        descriptors = glob.glob("/dev/fd/*") if os.name == "posix" else []
        is_open = _identity(path) in map(_identity, descriptors)  # as by `>> file`
        if is_open or _is_special(path) or not _replace(path, content):
            with open(path, "ab" if is_open else "wb") as file:
                file.write(content)
    except OSError as error:  # the same errno gives the same class, such as BrokenPipeError
        raise OSError(error.errno, f"{flag}: cannot write {path!r}: {error.strerror}") from error


def _replace(path: str, content: bytes) -> bool:
    """Replace a file whole. Return False if it can only be written in place."""
    try:
        with replacing(path) as file:
            file.write(content)
    except OSError as error:
        if error.errno in _CANNOT_RENAME:
            return False
        raise
    return True


def _table(results: dict[str, SimulationResult]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["rule", "round", "regret", "regret_sd", "bound"])
    for rule, result in results.items():
        for i, checkpoint in enumerate(result.checkpoints):
            regret = result.regret[:, i]
            bound = "" if result.bound is None else result.bound[:, i].mean()
            writer.writerow([rule, checkpoint, regret.mean(), regret.std(), bound])
    return text.getvalue().encode()


def _picture(path: str, results: dict[str, SimulationResult]) -> bytes:
    """Return the plot in the format that `path` ends in."""
    figure = matplotlib("figure").Figure(layout="constrained")
    axes, ending = figure.subplots(), os.path.splitext(path)[1][1:].lower()
    if ending not in figure.canvas.get_supported_filetypes():
        raise ValueError(f"--plot must end in .png, .svg, .pdf or the like, got {path!r}")
    for rule, result in results.items():
        result.plot(axes, rule)
    picture = io.BytesIO()
    try:
        figure.savefig(picture, format=ending, dpi=120)
    except Exception as error:  # each format's writer raises its own kinds
        raise ValueError(f"--plot: cannot draw a .{ending} file: {error}") from error
    return picture.getvalue()


def _simulate(args: argparse.Namespace) -> None:
    bandit = _bandit(args)
    rules = [rule for word in args.rules for rule in word.split(",")]
    if args.delta is not None and not set(rules) & set(_RULES):
        raise ValueError(f"--delta applies only to {', '.join(_RULES)}")
    try:
        policies = {rule: _policy(rule, bandit, args) for rule in rules}
    except ValueError as error:
        setting = str(error).partition(" ")[0]
        if setting in _DERIVED and getattr(args, setting, None) is None:
            raise ValueError(f"{error}; it is {_DERIVED[setting]}") from error
        raise
    _check_outputs(args)
    if args.plot is not None:
        _picture(args.plot, {})  # some formats need a program, such as LaTeX, that may be missing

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
        _write("--csv", args.csv, _table(results))
    if args.plot is not None:
        _write("--plot", args.plot, _picture(args.plot, results))


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = _parser()
    args = parser.parse_args(argv)
    for name, value in vars(args).items():
        if value == []:  # what argparse makes of --flag=-- before Python 3.13
            parser.error(f"argument --{name}: expected a value")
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
