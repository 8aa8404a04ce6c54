"""Named features, which may appear at any time."""

from __future__ import annotations

import math
from array import array
from collections.abc import Hashable, Mapping
from itertools import repeat
from typing import Any, TypeVar

import numpy as np

from .. import _core, _input
from .._policies.base import Policy
from .._types import Floats

P = TypeVar("P", bound=Policy)


class Vocabulary:
    """Gives each learned feature a column, from 1 on. It never changes: `extended` makes another.

    Column 0 is 0 in every row that is learned, so it keeps its prior, as an unlearned feature
    would. A row to be scored holds the length of its unlearned features there, which gives the
    exact score without a wider model.
    """

    def __init__(self, names: tuple[Hashable, ...] = ()) -> None:
        self._names = list(names)
        self._columns = {name: j for j, name in enumerate(names, 1)}

    def extended(self, features: Mapping[Any, Any], model: P) -> tuple[Vocabulary, P]:
        """Return a vocabulary and a model that have a column for each of these features.

        They are this one and `model` if no feature is new. Neither of those is changed.
        """
        if features.keys() <= self._columns.keys():
            return self, model
        names = (*self._names, *(key for key in features if key not in self._columns))
        if len(names) >= _core.max_dim:
            raise ValueError(
                f"there is room for {_core.max_dim - 1:,} distinct features, got {len(names):,}"
            )
        return Vocabulary(names), model._wrap(model._compiled.widened(len(names) + 1))

    def named(self, theta: Floats) -> dict[Any, float]:
        """Return a model's coefficients by feature."""
        return dict(zip(self._names, theta[1:].tolist(), strict=True))

    def row(self, features: Mapping[Any, Any], extra: float = 0.0) -> Floats:
        """Return the dense row. Column 0 is the length of `extra` and the unlearned features."""
        try:
            if list(features) == self._names:
                return np.frombuffer(array("d", [extra, *features.values()]))
            unlearned = (value for key, value in features.items() if key not in self._columns)
            values = map(features.get, self._names, repeat(0.0))
            return np.frombuffer(array("d", [math.hypot(extra, *unlearned), *values]))
        except (TypeError, OverflowError):
            require_numbers(features)
            raise


def by_name(features: Any) -> dict[Any, Any]:
    """Return a mapping or a pandas Series as a dict."""
    if type(features) is dict:
        return features
    if _input.is_series(features) and features.index.has_duplicates:
        repeated = features.index[features.index.duplicated()][0]
        raise ValueError(f"features must have distinct names, got {repeated!r} twice")
    return dict(features.items())


def require_numbers(features: Mapping[Any, Any]) -> None:
    """Raise, with its name, for a feature that is not a finite number."""
    for key, value in features.items():
        try:
            finite = math.isfinite(value)
        except TypeError:
            raise TypeError(f"feature {key!r} must be a real number, got {value!r}") from None
        if not finite:
            raise ValueError(f"feature {key!r} must be finite, got {value}") from None
