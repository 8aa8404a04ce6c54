"""Running the `linucb` command: what it prints and writes, and its exit status."""

import argparse
import csv
import io
import os
import sys
from collections.abc import Sequence

from .._input import counted, optional
from .._runtime import show_config
from .._simulation.compare import Comparison, table_head, table_row
from .._simulation.simulate import Timed, simulate_each
from .files import check_outputs, write
from .flags import make_parser
from .study import bandit_for, input_files, policies_for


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
    in_turn = simulate_each(policies.items(), bandit, args.rounds, args.runs, args.seed)
    for rule, timed in zip(policies, in_turn, strict=True):
        if not done:  # by now the flags have passed every check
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
    parser = make_parser()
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
