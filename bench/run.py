"""Measures linucb beside its rivals, checks the answers, and prints tables or writes the page."""

import argparse
from collections.abc import Iterator
from importlib import import_module
from importlib.metadata import PackageNotFoundError
from pathlib import Path

from harness import Array, Rng, Row  # isort: split

import numpy as np

import catalogues
import dense
import page
from data import Data, load_features, load_table, sphere

# Each group is a module. Its docstring is its heading and its prose on the page, and its
# `rows(rng, data)` measures its tables. Groups are imported as they run, since some need other
# libraries.
USUAL_GROUPS = ["batches", "embeddings", "catalogues", "dense", "studies"]
GROUPS = [
    *USUAL_GROUPS,
    *("personal", "ids", "compiled", "logs", "peers", "memory", "tuning", "intervals"),
]


def new_rng() -> Rng:
    """Each group starts afresh, so that it meets the same data alone as on the page."""
    return np.random.default_rng(0)


def own_size(rng: Rng, n: int, d: int) -> Iterator[Row]:
    yield dense.score(rng, n, d, "float64")
    yield dense.learn(rng, d)
    yield dense.online_round(rng, n, d)
    yield dense.fresh_arms(rng, n, d)
    yield catalogues.run(rng, sphere(rng, n, d), 0.1, 3000)


def own_catalogue(rng: Rng, arms: Array) -> Iterator[Row]:
    for noise in (0.1, 1):
        yield catalogues.run(rng, arms / np.linalg.norm(arms, axis=1).max(), noise, 3000)


def show(rows: list[Row]) -> None:
    print(page.tables(rows), end="\n\n", flush=True)


def measure(name: str, data: Data) -> page.Section:
    """Runs a group, and prints its tables."""
    group = import_module(name)
    heading, _, prose = group.__doc__.partition(".\n")
    print(heading, end="\n\n", flush=True)
    rows = list(group.rows(new_rng(), data))
    show(rows)
    return page.Section(heading, prose.strip(), rows)


def write_page(path: Path, data: Data, credits: list[str], versions: dict[str, str]) -> None:
    """Nothing is written until everything has been measured, so a failure leaves the old page."""
    figure = catalogues.figure(new_rng())
    sections = [measure(name, data) for name in GROUPS]
    text = page.render(versions, " ".join([data.description, *credits]), sections)
    page.replace({path.parent / "figures" / "catalogue.png": figure, path: text.encode()})


def print_tables(groups: list[str], size: list[int] | None, data: Data) -> None:
    print(page.facts(page.machine()), end="\n\n")
    if size:
        show(list(own_size(new_rng(), *size)))
    if groups:
        names = groups
    elif data.features is None:
        names = [] if size else USUAL_GROUPS
    elif data.features.dtype.itemsize <= 4:  # which NumPy's users would not widen
        names = ["embeddings"]
    else:
        names = []
        show(list(own_catalogue(new_rng(), data.features.astype(float))))
    for name in names:
        measure(name, data)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"of {', '.join(GROUPS)} (the first five)")
    parser.add_argument("--size", type=int, nargs=2, metavar=("K", "D"), help="time your own size")
    parser.add_argument(
        "--features",
        metavar="FILE",
        help="a (K, d) .npy file, which the groups take as their embeddings. Alone, it runs the "
        "group embeddings, or if it is 64-bit is played as a float64 catalogue",
    )
    parser.add_argument(
        "--table",
        action="append",
        default=[],
        metavar="CSV:LABEL",
        help="a table of numbers and a column of classes, for the group intervals; may be repeated",
    )
    parser.add_argument(
        "--page",
        type=Path,
        metavar="FILE",
        help="run every group, and write this page and figures/catalogue.png beside it",
    )
    parser.add_argument(
        "--credit",
        action="append",
        default=[],
        metavar="TEXT",
        help="a sentence for the page on where the data came from; may be repeated",
    )
    return parser


def main() -> None:
    parser = make_parser()
    args = parser.parse_args()
    if not set(args.groups) <= set(GROUPS) or min(args.size or [1]) < 1:
        parser.error(f"the groups are {', '.join(GROUPS)}, and K and D are at least 1")
    try:
        features = load_features(args.features) if args.features else None
        data = Data(features, [load_table(table) for table in args.table])
    except (OSError, EOFError, ValueError) as error:
        parser.error(str(error))
    if not args.page:
        print_tables(args.groups, args.size, data)
        return
    if args.groups or args.size:
        parser.error("--page runs every group, so it takes no group and no --size")
    if args.page.is_dir() or not args.page.parent.is_dir():
        parser.error("--page must name a file in a folder that exists")
    try:
        versions = page.machine() | page.rival_versions()
    except PackageNotFoundError as error:
        parser.error(f"the page needs {error.name}: install the extra `rivals`")
    write_page(args.page, data, args.credit, versions)


if __name__ == "__main__":
    main()
