"""The flags of the `linucb` command, and what it prints and writes."""

import argparse
import csv
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from .. import _core
from .._input import counted, optional
from .._runtime import show_config
from .._simulation.compare import Comparison, Timed, compare_in_turn, table_head, table_row
from .files import check_outputs, write
from .study import RULES, bandit_for, input_files, policies_for


class _Parser(argparse.ArgumentParser):
    """Reports an error on one line, without the usage."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"linucb: error: {' '.join(message.split())}\n")


def _parser() -> _Parser:
    parser = _Parser(prog="linucb", description="Fast, exact LinUCB for linear bandits.")
    parser.add_argument("--version", action="version", version=_core.version)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="print the versions, the instruction set and the threads")
    summary = "compare policies on a simulated bandit"
    study = commands.add_parser("simulate", help=summary, description=summary, allow_abbrev=False)

    add = study.add_argument_group("a linear bandit").add_argument
    add(
        "--arms",
        metavar="K|FILE|ball",
        help="a count of random unit arms (1000), a (K, d) .npy file, or the unit ball",
    )
    add("--dim", type=int, help="the number of features (16, or the file's)")
    add("--theta", metavar="FILE", help="a (d,) .npy file with the truth (a random unit vector)")
    add("--offer", type=int, metavar="M", help="show M of the arms in each round (all)")
    add(
        "--changes",
        nargs="+",
        action="extend",
        metavar="ROUND[=FILE]",
        help="from each of these rounds on, the truth is the file's, or a new random unit vector",
    )

    add = study.add_argument_group("or a contextual bandit").add_argument
    add("--contexts", metavar="FILE", help="an (n, d) .npy file, of which each round draws a row")
    add("--means", metavar="FILE", help="an (n, K) .npy file with each arm's mean reward")
    add(
        "--labels",
        metavar="FILE",
        help="or an (n,) .npy file of integers or str: the right label earns 1",
    )
    add(
        "--single-pass",
        action="store_true",
        default=None,
        help="draw the rows without replacement, for at most n rounds",
    )

    add = study.add_argument_group("the rewards").add_argument
    add("--reward", choices=["normal", "bernoulli"], default="normal", help="their kind (normal)")
    add("--noise", type=float, help="a normal reward's standard deviation (0.1, or 0 for labels)")
    add("--delay", type=int, default=0, metavar="N", help="learn each reward N rounds late (0)")

    add = study.add_argument_group("the policies").add_argument
    add(
        "--rules",
        nargs="+",
        default=["default", *RULES, "alpha=1", "ts"],
        metavar="RULE",
        help="of default, which tunes itself; mixture, log_det, worst_case and alpha=NUMBER; and "
        "ts, Thompson sampling (all)",
    )
    add("--ridge", type=float, help="for all but default (1 for alpha, else dim*noise^2/|theta|^2)")
    add("--delta", type=float, help="the failure probability of the three rules (0.01)")
    add("--discount", type=float, help="for every policy, to forget old rewards (1)")

    add = study.add_argument_group("the study").add_argument
    add("--rounds", type=int, default=10_000, help="the length of a run (10000)")
    add("--runs", type=int, default=20, help="how many runs (20)")
    add("--seed", type=int, default=0, help="fixes the bandit and every run (0)")
    add("--plot", metavar="FILE", help="draw the regret, to a .png, .svg or .pdf")
    add(
        "--band",
        choices=["runs", "mean", "none"],
        help="shade the spread of the runs, or a 95%% interval of their mean (runs)",
    )
    add("--csv", metavar="FILE", help="write the means at each checkpoint")
    return parser


def _csv(results: Comparison) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["rule", "round", "regret", "regret_sd", "bound"])
    for rule, result in results.items():
        for i, checkpoint in enumerate(result.checkpoints):
            regret = result.regret[:, i]
            bound = "" if result.bound is None else result.bound[:, i].mean()
            writer.writerow([rule, checkpoint, regret.mean(), regret.std(), bound])
    return text.getvalue().encode()


def _picture(args: argparse.Namespace, results: Comparison | None) -> bytes:
    """Return the plot, in the format that --plot ends in. Without results its axes are empty."""
    figure = optional("matplotlib.figure", "--plot").Figure(layout="constrained")
    axes, ending = figure.subplots(), os.path.splitext(args.plot)[1][1:].lower()
    if ending not in figure.canvas.get_supported_filetypes():
        raise ValueError(f"--plot must end in .png, .svg, .pdf or the like, got {args.plot!r}")
    if results is not None:
        results.plot(axes, band=None if args.band == "none" else args.band or "runs")
    picture = io.BytesIO()
    try:
        figure.savefig(picture, format=ending, dpi=120)
    except Exception as error:  # each format's writer raises its own kinds
        raise ValueError(f"--plot: cannot draw a .{ending} file: {error}") from error
    return picture.getvalue()


def _simulate(args: argparse.Namespace) -> None:
    if args.band is not None and args.plot is None:
        raise ValueError("--band needs --plot")
    bandit = bandit_for(args)
    policies = policies_for(args, bandit)
    check_outputs(input_files(args), {"--csv": args.csv, "--plot": args.plot})
    if args.plot is not None:
        _picture(args, None)  # fail before the study, if the format needs a missing program

    done: dict[str, Timed] = {}
    for rule, timed in compare_in_turn(policies, bandit, args.rounds, args.runs, args.seed):
        if not done:
            length = f"{counted(args.runs, 'run')} of {counted(args.rounds, 'round')}"
            print(f"{repr(bandit)[1:-1]}: {length}")
            print(table_head("rule", policies))
        done[rule] = timed
        print(table_row(rule, *timed, policies), flush=True)

    results = Comparison(done)
    if args.csv is not None:
        write("--csv", args.csv, _csv(results))
    if args.plot is not None:
        write("--plot", args.plot, _picture(args, results))


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = _parser()
    args = parser.parse_args(argv)
    for name, value in vars(args).items():
        if value == []:  # before Python 3.13, argparse reads --flag=-- as an empty list
            parser.error(f"argument --{name}: expected a value")
    try:
        show_config() if args.command == "info" else _simulate(args)
    except BrokenPipeError:  # Python flushes stdout at exit, which would fail again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        parser.error(str(error) or "out of memory")
    except KeyboardInterrupt:
        print("linucb: interrupted", file=sys.stderr)
        return 130
    return 0
