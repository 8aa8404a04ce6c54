"""Reads a clean, labelled CSV as contexts and labels, for classification.py."""

import argparse

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_numeric_dtype

STARTS_AS_A_NUMBER = r"\W*\d"  # also 1,5 or $1,200 or 15% or a date
TOTAL = r"(?i)(grand |sub-?)?(totals?|sum)\b|.*\b(sub-?)?total:?$"
LAYOUT = "the file must be one table under one line of names; see --sep, --encoding and --no-header"


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `read` takes."""
    add = parser.add_argument
    add("csv", nargs="?", help="a table with one labelled example in each row")
    add("--label", metavar="COLUMN", help="the labels' column; required with a file")
    add("--drop", action="append", default=[], metavar="COLUMN", help="leave out; repeatable")
    add("--text", action="append", default=[], metavar="COLUMN", help="take as written; repeatable")
    add("--no-header", action="store_true", help="the first line is data; columns are 0, 1, ...")
    add("--sep", default=",", help=r"the separator (,); \t for a tab")
    add("--decimal", default=".", choices=[".", ","], metavar="MARK", help=". or , (.)")
    add("--encoding", default="utf-8", help="such as cp1252 or utf-16 (utf-8)")


def read(args: argparse.Namespace) -> pd.DataFrame:
    """Return the labels and the features, or say what keeps the file from being a clean table."""
    if args.label is None or args.label in args.drop:
        raise ValueError("--label is required, and must name a column that is not dropped")
    text = [args.label, *args.text]
    try:
        table = pd.read_csv(
            args.csv,
            sep=args.sep.replace(r"\t", "\t"),
            decimal=args.decimal,
            encoding=args.encoding,
            header=None if args.no_header else 0,
            dtype={int(name) if args.no_header else name: str for name in text},
            keep_default_na=False,  # None and NA can be labels
            na_values=[""],
            skipinitialspace=True,
            low_memory=False,
        ).rename(columns=str)
    except (ValueError, LookupError) as error:
        raise ValueError(f"{str(error).strip()}; {LAYOUT}") from error
    if not table.index.equals(pd.RangeIndex(len(table))):
        raise ValueError(f"the rows have more fields than the first line has; {LAYOUT}")
    for name in (*text, *args.drop):
        if name not in table:
            raise ValueError(f"there is no column {name!r} in {table.columns.tolist()}; {LAYOUT}")
    table = table.drop(columns=args.drop)
    if len(table) < 10 or table.shape[1] < 2:
        raise ValueError(
            f"it needs 10 rows and 2 columns, but its shape is {table.shape}; {LAYOUT}"
        )
    for name, column in table.items():
        refuse(column, column.isna(), "fill it, or remove empty rows and columns, titles and notes")
        refuse(column, column.isin([np.inf, -np.inf]), "a number must be finite")
        if name not in args.text and not is_numeric_dtype(column):
            require_categories(column.astype(str), is_label=name == args.label)
        require_no_id(column)
    if table[args.label].nunique() < 2:
        raise ValueError(f"column {args.label!r} has only one class; give another with --label")
    if not args.no_header and (table[args.label] == args.label).any():
        raise ValueError(f"the column's name {args.label!r} is also one of its labels; {LAYOUT}")
    numbers = table.select_dtypes("number")
    if numbers.any(axis=None) and np.allclose(numbers.iloc[-1], numbers.iloc[:-1].sum()):
        raise ValueError("the last row is the total of the others; remove it")
    return table


def refuse(column: pd.Series, is_wrong: pd.Series, cure: str) -> None:
    """Raise an error that names the first wrong cell, if there is one."""
    if is_wrong.any():
        row = is_wrong.idxmax()
        cell = "an empty cell" if pd.isna(column[row]) else repr(str(column[row]))
        raise ValueError(f"column {column.name!r} has {cell} in data row {row + 1}; {cure}")


def require_categories(column: pd.Series, is_label: bool) -> None:
    """Refuse text that holds totals, numbers gone wrong, or two spellings of one category."""
    refuse(column, column.str.match(TOTAL), "remove the rows of totals, or see --text")
    numbers = pd.to_numeric(column, errors="coerce")
    if numbers.count() or (not is_label and column.str.match(STARTS_AS_A_NUMBER).any()):
        refuse(column, numbers.isna(), "that is no plain number; see --decimal, --text and --drop")
    meanings = numbers if numbers.count() else column.str.casefold().str.split().str.join(" ")
    is_respelt = meanings.duplicated() & ~column.duplicated()
    refuse(column, is_respelt, "an earlier row spells that otherwise; mend it, or see --text")


def require_no_id(column: pd.Series) -> None:
    """Refuse a column that tells the rows apart, and so says nothing of a new one."""
    count, kind = column.nunique(), column.dtype.kind
    # Distinct integers that are neither in order nor close together are a measure, such as a price.
    is_serial = kind in "iu" and count == len(column)
    is_serial = is_serial and (column.is_monotonic_increasing or np.ptp(column) < 2 * count)
    is_id = is_serial or (kind == "O" and count > len(column) / 2)
    if is_id or column.name.startswith("Unnamed: "):
        raise ValueError(
            f"column {column.name!r} has {count:,} values in {len(column):,} rows, and looks like "
            "an index or an ID; leave it out with --drop, or give another --label"
        )


def contexts_of(features: pd.DataFrame) -> NDArray[np.float64]:
    """Standardise the numbers, make the text one-hot, and add a column of ones."""
    numbers = features.select_dtypes("number")
    standard = (numbers - numbers.mean()) / numbers.std().replace(0, 1)
    encoded = pd.get_dummies(features.assign(**standard)).to_numpy(float)
    return np.c_[encoded / np.sqrt(features.shape[1]), np.ones(len(features))]
