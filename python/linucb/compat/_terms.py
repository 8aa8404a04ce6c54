"""Coba's feature terms: a number is a constant, and "xaa" is x times the pairs of a."""

from __future__ import annotations

import math
import struct
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from itertools import combinations_with_replacement, product, starmap
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .. import _input
from .._core import max_dim
from .._types import Floats
from . import _vocabulary

Product = tuple[tuple[Hashable, ...], tuple[Hashable, ...]]  # the keys of its factors in x and in a
CONSTANT: Product = (), ()
_PLAIN = frozenset((list, tuple))


class Terms(NamedTuple):
    """The constant, and for each other term its powers of the context x and of the action a."""

    constant: float
    powers: tuple[tuple[int, int], ...]

    @classmethod
    def parse(cls, features: Sequence[str | float], has_context: bool) -> Terms:
        """Return the terms of `features`. Without a context, x is struck out of each.

        Constants add up, and equal terms count once. As in Coba, a lone string stands for the list
        of its letters.
        """
        for term in features:
            if not (set(term) <= {"x", "a"} if isinstance(term, str) else isinstance(term, Real)):
                raise ValueError(f"features must hold numbers and words of x and a, got {term!r}")
        words = [term for term in features if isinstance(term, str)]
        if not has_context:
            words = [word.replace("x", "") for word in words]
        powers = tuple((word.count("x"), word.count("a")) for word in dict.fromkeys(words) if word)
        return cls(sum(term for term in features if not isinstance(term, str)), powers)

    def monomials(self, xs: Iterable[Any], as_: Iterable[Any]) -> Iterable[tuple[int, Any, Any]]:
        """Yield each feature's term number, factors from `xs` and factors from `as_`."""
        for term, (p, q) in enumerate(self.powers):
            pairs = combinations_with_replacement(xs, p), combinations_with_replacement(as_, q)
            for of_x, of_a in product(*pairs):
                yield term, of_x, of_a

    def sparse_row(self, context: Any, action: Any) -> dict[Hashable, float]:
        """Return the features by name."""
        xs, as_ = _named(context), _named(action)
        row: dict[Hashable, float] = {"constant": self.constant} if self.constant else {}
        # Sorted, so that a product's name does not depend on the order of a dict.
        for name in self.monomials(sorted(xs, key=repr), sorted(as_, key=repr)):
            of_x = math.prod(map(xs.__getitem__, name[1]), start=1.0)
            row[name] = of_x * math.prod(map(as_.__getitem__, name[2]))
        return row


class DenseEncoder:
    """Forms each feature as a product of entries of (1, constant, *x) and of (1, *a).

    An index array picks one factor of every feature. A feature with fewer factors picks the 1.
    """

    def __init__(self, terms: Terms, context: Any, action: Any) -> None:
        self._sizes = nx, na = len(_values(context)), len(_values(action))
        self.dim = bool(terms.constant) + sum(
            _multisets(nx, p) * _multisets(na, q) for p, q in terms.powers
        )
        if not 0 < self.dim <= max_dim:
            raise ValueError(f"features must give 1 to {max_dim:,} columns, got {self.dim:,}")
        factors: list[tuple[Any, ...]] = [(0, (1,), ())] if terms.constant else []
        factors += terms.monomials(range(2, nx + 2), range(1, na + 1))
        of_x, of_a = (_index_rows([f[side] for f in factors]) for side in (1, 2))
        self._of_x, self._first_of_a, self._more_of_a = of_x, of_a[0], of_a[1:]
        # Packing is several times quicker than np.array, and it checks every length and type.
        self._pack_x = partial(struct.pack, f"{nx + 2}d", 1.0, terms.constant)
        self._pack_a = partial(struct.pack, f"{na + 1}d", 1.0)

    def row(self, context: Any, action: Any) -> Floats:
        """Return one action's features, (dim,)."""
        try:
            x, a = self._pack_x(*_values(context)), self._pack_a(*_values(action))
        except struct.error:
            self._raise_for_bad_entry(context, [action])
            raise
        return self._multiplied(np.frombuffer(x), np.frombuffer(a))

    def rows(self, context: Any, actions: Any) -> Floats:
        """Return the features of K actions, (K, dim)."""
        if not _PLAIN.issuperset(map(type, actions)):
            actions = list(map(_values, actions))
        try:
            x, a = self._pack_x(*_values(context)), b"".join(starmap(self._pack_a, actions))
        except struct.error:
            self._raise_for_bad_entry(context, actions)
            raise
        shape = len(actions), self._sizes[1] + 1
        return self._multiplied(np.frombuffer(x), np.ndarray(shape, np.float64, a))

    def products(self) -> Iterable[Product]:
        """Yield what each feature is the product of."""
        of_x, of_a = np.transpose(self._of_x), np.transpose([self._first_of_a, *self._more_of_a])
        for xs, as_ in zip(of_x.tolist(), of_a.tolist(), strict=True):
            yield tuple(i - 2 for i in xs if i > 1), tuple(j - 1 for j in as_ if j > 0)

    def _multiplied(self, x: Floats, a: Floats) -> Floats:
        rows: Floats = a.take(self._first_of_a, -1)
        for picks in self._more_of_a:
            rows *= a.take(picks, -1)
        for picks in self._of_x:
            rows *= x[picks]
        return rows

    def _raise_for_bad_entry(self, context: Any, actions: Any) -> None:
        _require_dense(_values(context), self._sizes[0], "context")
        for action in actions:
            _require_dense(_values(action), self._sizes[1], "action")


def is_absent(context: Any) -> bool:
    """Return whether a context is None or an empty sequence."""
    return not hasattr(context, "items") and not len(_values(context))


def is_sparse(value: Any) -> bool:
    """Return whether a context or an action has names or strings in it."""
    return hasattr(value, "items") or any(isinstance(entry, str) for entry in _values(value))


def _values(value: Any) -> Sequence[Any]:
    """Return the entries of a dense context or action. A lone number or string is one entry."""
    if type(value) in _PLAIN:
        return value  # type: ignore[no-any-return]
    if hasattr(value, "items"):
        raise TypeError("named features cannot follow dense ones: keep to the first call's form")
    if value is None:
        return ()
    if hasattr(value, "tolist"):
        value = value.tolist()
    elif _input.library(value):
        value = _input.to_list(_input.scalar(value))
    return tuple(value) if hasattr(value, "__len__") and not isinstance(value, str) else (value,)


def _named(value: Any) -> dict[Hashable, float]:
    """Return the non-zero entries by key or position. A string s at k is the feature (k, s) = 1."""
    is_named = hasattr(value, "items")
    items = _vocabulary.by_name(value).items() if is_named else enumerate(_values(value))
    named = dict(((k, str(v)), 1.0) if isinstance(v, str) else (k, v) for k, v in items)
    _vocabulary.require_numbers(named)
    return {key: float(number) for key, number in named.items() if number}


def _multisets(n: int, k: int) -> int:
    """Return the number of products of k factors out of n, which may repeat."""
    return math.comb(n + k - 1, k) if k else 1


def _index_rows(factors: list[tuple[int, ...]]) -> list[Any]:
    """Return an index array for each factor, short products being padded with entry 0, the 1."""
    depth = max(1, *map(len, factors))
    return [np.array([f[i] if i < len(f) else 0 for f in factors]) for i in range(depth)]


def _require_dense(values: Sequence[Any], size: int, name: str) -> None:
    if len(values) != size:
        raise ValueError(
            f"{name} must have {size} features, as in the first call, got {len(values)}"
        ) from None
    _vocabulary.require_numbers({f"{name}[{i}]": value for i, value in enumerate(values)})
