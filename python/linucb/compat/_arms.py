"""Any hashable value as an arm's label."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Collection, Hashable, Iterable
from itertools import islice
from typing import Any

import numpy as np

from .. import _input
from .._core import Quantity
from .._policies.disjoint import DisjointLinUCB
from .._types import Floats


class Arms:
    """Pairs each label with an integer code, its label in the core. Both keep insertion order.

    A `model` is the adapter's policy, whose arms are the codes, or None before the first fit.
    """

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
        if _input.is_missing(label) or (isinstance(label, float) and math.isinf(label)):
            raise ValueError(f"an arm must not be None, NaN or infinite, got {label!r}")
        if label in self.codes:
            raise ValueError(f"arms must be distinct, got {label!r} twice")
        if model:
            model.add_arm(code)
        self.codes[label], self.labels[code] = code, label
        self._next_code += 1
        return code

    def remove(self, label: Hashable, model: DisjointLinUCB | None) -> tuple[int, Hashable]:
        """Remove an arm here and from the model, and return the code and label that it had."""
        arm = _equal_among(_input.scalar(label), self.codes)
        if arm is None:
            raise ValueError(f"there is no arm {label!r}")
        code = self.codes[arm]
        if model:
            model.remove_arm(code)
        return self.codes.pop(arm), self.labels.pop(code)

    def find(
        self, labels: list[Hashable], name: str, removed: frozenset[Hashable] | None = None
    ) -> list[int]:
        """Return each label's code, and raise for one that is no arm.

        If `removed` is given, the labels in it get -1, and so do those of `_other_items`.
        """
        codes = [self.codes.get(label, -1) for label in labels]
        # A NumPy float may hash as one arm and yet equal several, so it takes the long way.
        if not codes or (-1 not in codes and not isinstance(labels[0], np.floating)):
            return codes
        labels = _input.scalars(labels)  # a tensor or an Arrow scalar does not hash as its value
        skipped = () if removed is None else removed | _other_items(labels, self.codes, removed)
        found: dict[Hashable, int] = {}
        for row, label in enumerate(labels):
            if label not in found:
                arm = _equal_among(label, self.codes, skipped)
                if arm is None:
                    raise ValueError(
                        f"{name} must hold the arms, {reprlib.repr(list(self.codes))}, got "
                        f"{label!r} in row {row}; correct it, add that arm, or leave out its rows"
                    )
                found[label] = self.codes.get(arm, -1)
        return [found[label] for label in labels]

    def at(self, position: int, model: DisjointLinUCB | None) -> Hashable:
        """Return the label at a position, from 0 to K − 1."""
        if model is None:
            return next(islice(self.codes, position, None))
        return self.labels[model._compiled.arm_at(position)]

    def new_model(self, dim: int, alpha: float, ridge: float) -> DisjointLinUCB:
        """Return an untrained policy with these arms."""
        return DisjointLinUCB(dim, list(self.labels), alpha=alpha, ridge=ridge)

    def coefficients(self, model: DisjointLinUCB | None) -> dict[Any, Floats]:
        """Return each arm's θ̂, by label."""
        return {} if model is None else dict(zip(self.codes, model.theta, strict=True))


def _other_items(labels: list[Hashable], *groups: Collection[Hashable]) -> set[Hashable]:
    """Return the labels that are no arms, but look like other items of a larger catalogue.

    Each is an integer or a string, as some arm is, and differs from every arm by more than type,
    case and blanks. If no label is an arm, the log is taken for a mistake, and none is returned.
    """
    distinct = set(labels)
    unknown = {label for label in distinct if not any(label in group for group in groups)}
    if not 0 < len(unknown) < len(distinct):
        return set()
    arms = [plain(arm) for group in groups for arm in group]
    kinds, spellings = set(map(type, arms)) & {int, str}, set(map(_spelling, arms))
    return {one for one in unknown if type(plain(one)) in kinds and _spelling(one) not in spellings}


def _spelling(label: Hashable) -> str:
    return str(label).strip().casefold()


def _equal_among(label: Hashable, *groups: Collection[Hashable]) -> Hashable:
    """Return the one arm in these groups that equals a label, or else None.

    Equal values may hash apart: times in different units, and a float beside its float32.
    A large float equals each of the integers that round to it.
    """
    is_coarse = isinstance(label, np.floating) and abs(label) * np.finfo(label.dtype).eps >= 2
    if not is_coarse and any(label in group for group in groups):
        return label
    equal = {arm for group in groups for arm in group if _is_equal(label, arm)}
    return equal.pop() if len(equal) == 1 else None


def _is_equal(label: Any, arm: Any) -> bool:
    """Return whether a label is this arm. A NumPy float compares at its own precision."""
    if isinstance(label, np.floating) and isinstance(plain(arm), int | float):
        arm = type(label)(arm)
    answer = label == arm  # not always a bool: a tuple may give an array, and pd.NA gives pd.NA
    return answer is True or answer is np.True_


def plain(label: Any) -> Any:
    """Return a NumPy scalar as a Python value, unless that would turn a time into a count."""
    if not isinstance(label, np.generic):
        return label
    value = label.item()
    return label if label.dtype.kind in "mM" and type(value) is int else value


def score(model: DisjointLinUCB, quantity: Quantity, x: Floats, per_arm: bool = False) -> Floats:
    """Return each arm's mean, width or bound, without reading checked contexts a second time."""
    scores: Floats = model._compiled.score(quantity, _input.reals(x, "contexts"), per_arm=per_arm)
    return scores
