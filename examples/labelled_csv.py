"""Reads a labelled CSV as contexts and labels, for classification.py."""

import argparse
import sys

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MISSING = r"(?i)|#?n/?a|<na>|-?nan|null|none"  # in a column of numbers; elsewhere these are words
LIKE_A_NUMBER = r"\W*\d[\d.,'’\s]*([eE][-+]?\d+)?\W*"  # also 1,5 or $1,200 or 15%
TOTAL = r"(?i)(grand |sub)?(totals?|sum):?"
FEW, MAX_CELLS = 20, 2e7  # classes that pass without a warning; one-hot cells for a column
LAYOUT = "check --sep, --encoding, --skip-rows and --skip-footer"


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


def read_table(args: argparse.Namespace) -> pd.DataFrame:
    """Returns the cells as text, under their columns' names."""
    if len(sep := args.sep.replace(r"\t", "\t")) != 1:
        raise ValueError(f"--sep must be one character, got {sep!r}")
    try:
        table = pd.read_csv(
            args.csv,
            sep=sep,
            encoding=args.encoding,
            skiprows=args.skip_rows,
            skipfooter=args.skip_footer,
            skipinitialspace=True,
            header=None,
            dtype=str,
            keep_default_na=False,  # None and NA can be labels
            engine="python",  # it tells a short row from one with empty cells
        )
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"{error}; give --encoding, such as cp1252 or utf-16") from error
    except pd.errors.ParserError as error:
        raise ValueError(f"{error}; {LAYOUT}") from error
    table = table.apply(lambda column: column.str.replace("\N{NO-BREAK SPACE}", " ").str.strip())
    filled = table.fillna("") != ""
    table = table.loc[filled.any(axis=1), filled.any(axis=0)]
    if table.shape[1] < 2:
        raise ValueError(f"it has fewer than two columns; {LAYOUT}")
    if len(short := table[table.isna().any(axis=1)]):
        row = short.iloc[0].dropna().tolist()
        raise ValueError(f"the row {row} has too few fields; {LAYOUT}")
    if args.no_header:
        return table.rename(columns=str)
    names = table.iloc[0].tolist()
    if "" in names[1:] or len(set(names)) < len(names):
        raise ValueError(f"{names} is not a header of distinct names; see --skip-rows, --no-header")
    table = table.iloc[1:].set_axis(names, axis=1)
    if (table == names).all(axis=1).any():
        raise ValueError("the header comes again among the rows; remove it, or give --no-header")
    return table


def labelled_rows(table: pd.DataFrame, label: str) -> pd.DataFrame:
    """Leaves out the rows with no label, and refuses those that are not examples."""
    if unlabelled := (table[label] == "").sum():
        warn(f"left out {unlabelled:,} rows with no {label!r}")
    table = table[table[label] != ""]
    classes = table[label].drop_duplicates()
    if len(classes) < 2:
        raise ValueError(f"column {label!r} has fewer than two classes; give another with --label")
    for name in dict.fromkeys((label, table.columns[0])):
        totals = table[name].str.fullmatch(TOTAL)
        if totals.sum() == 1 and totals.iloc[-1]:
            raise ValueError(f"column {name!r} has a total row; remove it, or give --skip-footer")
        if totals.any():
            warn(f"column {name!r} may have total rows, which are read as examples")
    require_categories(table[label], len(table) / 2, "give another with --label")
    if rare := table[label].drop_duplicates(keep=False).tolist():
        warn(f"these labels have one row each: {rare}")
    numbers = pd.to_numeric(classes, errors="coerce")
    odd = classes[numbers.isna() | numbers.duplicated(keep=False)].tolist()
    if odd and numbers.count() > len(classes) / 2:
        warn(f"labels are read as text, so each of {odd} is a class")
    return table


def require_categories(column: pd.Series, most: float, cure: str) -> None:
    """Refuses a column of IDs or free text, which would need a feature or an arm for each row."""
    if (count := column.nunique()) > max(most, FEW):
        raise ValueError(f"column {column.name!r} has {count:,} values, too many classes; {cure}")


def one_hot(column: pd.Series) -> pd.DataFrame:
    most = min(len(column) / 2, 1000, MAX_CELLS / len(column))
    require_categories(column, most, "leave it out with --drop")
    if (count := column.nunique()) > FEW:
        warn(f"column {column.name!r} is read as text, with a feature for each of {count} values")
    elif rare := column[column != ""].drop_duplicates(keep=False).tolist():
        warn(f"column {column.name!r} has {rare} once each; they may be misspelt")
    return pd.get_dummies(column.mask(column == ""), dtype=float)


def encoded(column: pd.Series, decimal: str) -> pd.DataFrame:
    """Standardises numbers, with the mean where one is missing, and makes anything else one-hot."""
    given = column[~column.str.fullmatch(MISSING)]
    if given.str.fullmatch(LIKE_A_NUMBER).sum() <= len(given) / 2:
        return one_hot(column)
    swapped = given.str.translate(str.maketrans(decimal + ".", "." + decimal))
    numbers = pd.to_numeric(swapped, errors="coerce").astype(float)
    if len(words := given[~np.isfinite(numbers)]):
        raise ValueError(
            f"column {column.name!r} holds numbers, but {words.iloc[0]!r} is not one; "
            "mend it, or see --decimal, --text and --drop"
        )
    standard = (numbers - numbers.mean()) / (numbers.std() or 1)
    return standard.reindex(column.index).fillna(0).to_frame()


def load(args: argparse.Namespace) -> tuple[NDArray[np.float64], list[str]]:
    """Returns the contexts, with a column of ones, and the right label for each."""
    if args.csv is None:
        from sklearn.datasets import load_digits

        table = load_digits(as_frame=True).frame.astype(str)
    else:
        table = read_table(args)
    if len(table) < 10:
        raise ValueError("it needs at least 10 rows")
    filled = table.columns[(table != "").any()]
    label = filled[-1] if args.label is None else args.label
    for name in (label, *args.drop, *args.text):
        if name not in table.columns:
            raise ValueError(f"there is no column {name!r} in {table.columns.tolist()}")
    if label in args.drop:
        raise ValueError(f"--drop names the labels' column, {label!r}; give another with --label")
    if not args.no_header and (table[label] == label).any():
        warn(f"the header's {label!r} is also a label; see --no-header")
    kept = [name for name in table if name == label or (name in filled and name not in args.drop)]
    table = labelled_rows(table[kept], label)
    labels = table.pop(label).tolist()
    if len(labels) < 10 or table.empty:
        raise ValueError("it needs at least 10 labelled rows and one feature")
    features = np.hstack(
        [
            one_hot(table[name]) if name in args.text else encoded(table[name], args.decimal)
            for name in table.columns
        ]
    )
    return np.c_[features / np.sqrt(len(table.columns)), np.ones(len(labels))], labels


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Adds the flags that `load` reads."""
    add = parser.add_argument
    add("csv", nargs="?", help="a table with one labelled example in each row")
    add("--label", help="the label's column (the last); a number with --no-header")
    add("--drop", action="append", default=[], metavar="COLUMN", help="leave out; can be repeated")
    add("--text", action="append", default=[], metavar="COLUMN", help="one-hot; can be repeated")
    add("--no-header", action="store_true", help="the first line is data")
    add("--sep", default=",", help=r"the separator (,); \t for a tab")
    add("--decimal", default=".", choices=[".", ","], metavar="MARK", help=". or , (.)")
    add("--encoding", default="utf-8-sig", help="such as cp1252 or utf-16 (UTF-8)")
    add("--skip-rows", type=int, default=0, metavar="N", help="lines to skip at the top (0)")
    add("--skip-footer", type=int, default=0, metavar="N", help="lines to skip at the end (0)")
