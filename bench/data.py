"""The data that the groups measure on: generated, or read from the user's files."""

import csv
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness import Array, Rng


def sphere(rng: Rng, n: int, d: int) -> Array:
    x = rng.normal(size=(n, d))
    x /= np.sqrt(np.einsum("ij,ij->i", x, x))[:, None]
    return x


def unit(x: Array) -> Array:
    """Rows of length 1, or 0."""
    lengths = np.linalg.norm(x, axis=1, keepdims=True)
    return x / np.where(lengths > 0, lengths, 1)


def generated(rng: Rng, n: int, d: int) -> Array:
    """Unit float32 rows about 500 topics, with the decaying spectrum of sentence embeddings."""
    topics = rng.standard_normal((500, d), np.float32)[rng.integers(500, size=n)]
    topics[:, 0] = 2  # what all rows have in common
    spread = (np.arange(d, dtype=np.float32) + 10) ** -0.55
    return unit((topics + rng.standard_normal((n, d), np.float32)) * spread)


def leading(arms: Array, d: int) -> Array:
    """The arms on their d leading directions."""
    if d >= arms.shape[1]:
        return arms
    sample = arms[:: max(1, len(arms) // 4000)]
    return unit(arms @ np.linalg.eigh(sample.T @ sample)[1][:, : -d - 1 : -1])


def taste(rng: Rng, arms: Array) -> Array:
    """Each arm's mean reward, for a user who likes two of them."""
    liked = arms[rng.integers(len(arms), size=2)].sum(axis=0, keepdims=True)
    return (arms @ unit(liked)[0]).astype(float)


def describe(arms: Array) -> str:
    return f"{len(arms):,} arms, d = {arms.shape[1]}"


def load_features(path: str) -> Array:
    arms = np.load(path)
    is_matrix = isinstance(arms, np.ndarray) and arms.ndim == 2 and arms.dtype.kind in "biuf"
    if not (is_matrix and len(arms) >= 20 and arms.any() and np.isfinite(arms).all()):
        raise ValueError(f"{path} must hold a (K, d) array of finite numbers, with K at least 20")
    return arms


class Table(NamedTuple):
    """A data set for classification."""

    name: str
    contexts: Array  # standardised, with a last column of ones
    labels: Array  # from 0


def load_table(argument: str) -> Table:
    """Reads "CSV:LABEL", a file with a header and the name of its column of classes."""
    path, _, label = argument.rpartition(":")
    with open(path or argument, newline="", encoding="utf-8-sig") as file:
        header, *lines = [line for line in csv.reader(file, skipinitialspace=True) if line] or [[]]
    if label not in header:
        raise ValueError(f"{argument} must be CSV:LABEL; between commas, line 1 names {header}")
    if {len(line) for line in lines} != {len(header)}:
        raise ValueError(f"{path} must have rows, each with the {len(header)} fields of line 1")
    cells, column = np.array(lines), header.index(label)
    classes, labels = np.unique(cells[:, column], return_inverse=True)
    meanings = {unicodedata.normalize("NFKC", name).casefold().strip(" .") for name in classes}
    if len(meanings - {""}) < len(classes):
        raise ValueError(f"{path} must give each row a class, spelt one way: {classes.tolist()}")
    x = np.delete(cells, column, axis=1).astype(float)
    if not np.isfinite(x).all():
        raise ValueError(f"{path} must hold finite numbers")
    x = x[:, x.std(axis=0) != 0]
    contexts = np.c_[(x - x.mean(axis=0)) / x.std(axis=0), np.ones(len(x))]
    return Table(Path(path).stem, contexts, labels)


@dataclass
class Data:
    """What the user has given. It holds no path, so none can reach the page."""

    features: Array | None
    tables: list[Table]

    @cached_property
    def embeddings(self) -> Array:
        """Unit float32 rows: the user's features, or else a synthetic stand-in."""
        if self.features is None:
            return generated(np.random.default_rng(0), 40_000, 384)
        return unit(self.features.astype(np.float32))

    @property
    def description(self) -> str:
        n, d = self.embeddings.shape
        source = "a synthetic stand-in" if self.features is None else "from `--features`"
        text = (
            f"The embeddings are {source}: {n:,} unit rows of {d} features, in float32. Narrower "
            "rows are their leading directions. A section that names no data uses synthetic rows."
        )
        for name, contexts, labels in self.tables:
            text += f" The table *{name}* has {len(contexts):,} rows in {labels.max() + 1} classes."
        return text
