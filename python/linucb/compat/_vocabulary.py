"""Named features, which may appear at any time."""

import math
from array import array
from collections.abc import Hashable, Mapping
from itertools import repeat
from typing import Any

import numpy as np

from linucb import _core
from linucb._policies.base import P, compiled, facade_for
from linucb._types import Floats


class Vocabulary:
    """Gives each learned feature a column, from 1 on. It never changes: `extended` makes another.

    Column 0 is 0 in every row that is learned. So it keeps its prior, as unlearned features do, and
    their length there gives the exact score without a wider model.
    """

    def __init__(self, names: tuple[Hashable, ...] = ()) -> None:
        self._names = list(names)
        self._columns = {name: j for j, name in enumerate(names, 1)}
        self.dim = len(names) + 1

    def extended(self, features: Mapping[Any, Any]) -> "Vocabulary":
        """Return a vocabulary that has these features: this one, if it does."""
        if features.keys() <= self._columns.keys():
            return self
        return Vocabulary((*self._names, *(key for key in features if key not in self._columns)))

    def widen(self, model: P) -> P:
        """Return a model with room for these features, which were 0 in every row so far."""
        if self.dim > _core.max_dim:
            raise ValueError(
                f"there is room for {_core.max_dim - 1:,} distinct features, got {self.dim - 1:,}"
            )
        return facade_for(type(model), compiled(model).widened(self.dim), model)

    def named(self, theta: Floats) -> dict[Any, float]:
        """Return a model's coefficients by feature."""
        return dict(zip(self._names, theta[1:].tolist(), strict=True))

    def row(self, features: Mapping[Any, Any], spare: float = 0.0) -> Floats:
        """Return the dense row. Column 0 is the length of `spare` and the unlearned features."""
        try:
            if list(features) == self._names:
                return np.frombuffer(array("d", [spare, *features.values()]))
            unlearned = (value for key, value in features.items() if key not in self._columns)
            values = map(features.get, self._names, repeat(0.0))
            return np.frombuffer(array("d", [math.hypot(spare, *unlearned), *values]))
        except (TypeError, OverflowError):
            require_numbers(features)
            raise


def require_numbers(features: Mapping[Any, Any]) -> None:
    """Raise, with its name, for a feature that is not a finite number."""
    for key, value in features.items():
        try:
            finite = math.isfinite(value)
        except TypeError:
            raise TypeError(f"feature {key!r} must be a real number, got {value!r}") from None
        if not finite:
            raise ValueError(f"feature {key!r} must be finite, got {value}") from None
