"""Any hashable value as an arm's label."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from typing import Any

from .. import _input
from .._core import Quantity
from .._policies.disjoint import DisjointLinUCB
from .._types import Floats


class Arms:
    """Pairs each label with an integer code, its label in the core. Both keep insertion order.

    A `model` is the adapter's policy, whose arms are the codes, or None before the first fit.
    """

    _stand_in: DisjointLinUCB | None = None  # knows the positions while there is no model

    def __init__(self, labels: Iterable[Hashable]) -> None:
        self.codes: dict[Hashable, int] = {}
        self.labels: dict[Any, Hashable] = {}
        self._next_code = 0
        for label in labels:
            self.add(label, None)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Work out the next code if the pickle has only the two dicts, as those of 1.0.0 do."""
        vars(self).update({"_next_code": max(state["labels"], default=-1) + 1} | state)

    def add(self, label: Hashable, model: DisjointLinUCB | None) -> int:
        """Add an arm here and to the model, and return its code."""
        label, code = _input.scalar(label), self._next_code
        if label is None or (isinstance(label, float) and not math.isfinite(label)):
            raise ValueError(f"an arm must not be None, NaN or infinite, got {label!r}")
        if label in self.codes:
            raise ValueError(f"arms must be distinct, got {label!r} twice")
        if model := model or self._stand_in:
            model.add_arm(code)
        self.codes[label], self.labels[code] = code, label
        self._next_code += 1
        return code

    def remove(self, label: Hashable, model: DisjointLinUCB | None) -> int:
        """Remove an arm here and from the model, and return the code that it had."""
        label = _input.scalar(label)
        if label not in self.codes:
            raise ValueError(f"there is no arm {label!r}")
        code = self.codes[label]
        if model := model or self._stand_in:
            model.remove_arm(code)
        del self.codes[label], self.labels[code]
        return code

    def find(self, labels: list[Hashable]) -> list[int]:
        """Return each label's code, or -1 if there is no such arm."""
        codes = [self.codes.get(label, -1) for label in labels]
        if -1 in codes:  # a tensor or an Arrow scalar does not hash as its value does
            return [self.codes.get(label, -1) for label in _input.scalars(labels)]
        return codes

    def at(self, position: int, model: DisjointLinUCB | None) -> Hashable:
        """Return the label at a position, from 0 to K − 1."""
        if model is None:
            model = self._stand_in = self._stand_in or DisjointLinUCB(1, list(self.labels))
        return self.labels[model._compiled.arm_at(position)]

    def new_model(self, dim: int, alpha: float, ridge: float) -> DisjointLinUCB:
        """Return an untrained policy with these arms."""
        vars(self).pop("_stand_in", None)
        return DisjointLinUCB(dim, list(self.labels), alpha=alpha, ridge=ridge)

    def coefficients(self, model: DisjointLinUCB | None) -> dict[Any, Floats]:
        """Return each arm's θ̂, by label."""
        return {} if model is None else dict(zip(self.codes, model.theta, strict=True))


def score(model: DisjointLinUCB, quantity: Quantity, x: Floats, per_arm: bool = False) -> Floats:
    """Return each arm's mean, width or bound, without reading checked contexts a second time."""
    scores: Floats = model._compiled.score(quantity, _input.reals(x, "contexts"), per_arm=per_arm)
    return scores
