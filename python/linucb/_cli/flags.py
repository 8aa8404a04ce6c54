"""The flags of the `linucb` command, and its help. That is ASCII, for the sake of any console."""

import argparse
from typing import NoReturn

from .. import _core
from .study import RULES


class _Parser(argparse.ArgumentParser):
    """Reports an error on one line, without the usage."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"linucb: error: {' '.join(message.split())}\n")


def make_parser() -> argparse.ArgumentParser:
    """Return the parser of the whole command."""
    parser = _Parser(prog="linucb", description="Fast, exact LinUCB for linear bandits.")
    parser.add_argument("--version", action="version", version=_core.version)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="print the versions, the instruction set and the threads")
    study = commands.add_parser(
        "simulate",
        help="compare policies on a simulated bandit",
        description="Compare policies on a simulated bandit, and print a table of their regret. "
        "Defaults are in parentheses.",
        allow_abbrev=False,
    )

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

    add = study.add_argument_group(
        "the policies",
        "All but default are told the true noise and |theta|. On a contextual bandit, a "
        "least-squares fit to the means stands for theta, and its error counts as noise.",
    ).add_argument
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

    add = study.add_argument_group(
        "the output",
        "A file that cannot be written, or that is an input or the other output, is refused before "
        "any run. An existing file is replaced whole, unless the shell has opened it.",
    ).add_argument
    add("--plot", metavar="FILE", help="draw the regret, to a .png, .svg or .pdf")
    add(
        "--band",
        choices=["runs", "mean", "none"],
        help="shade the spread of the runs, or a 95%% interval of their mean (runs)",
    )
    add("--csv", metavar="FILE", help="write the mean regret, its sd and the mean bound over time")
    return parser
