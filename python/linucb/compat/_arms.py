"""Any hashable value as an arm's label."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable
from typing import Any

from linucb import DisjointLinUCB
from linucb._input import libraries as _libraries
from linucb._types import Floats


class _Order:
    """Finds the code at a position, and removes a code, in O(log K).

    It is a Fenwick tree over increasing codes: entry i counts those left in (i - (i & -i), i].
    """

    def __init__(self, codes: list[int]) -> None:
        self.codes = codes
        self._counts = [i & -i for i in range(len(codes) + 1)]

    def at(self, position: int) -> int:
        before = 0
        for bit in reversed(range(len(self.codes).bit_length())):
            end = before + (1 << bit)
            if end < len(self._counts) and self._counts[end] <= position:
                before, position = end, position - self._counts[end]
        return self.codes[before]

    def remove(self, code: int) -> None:
        i = bisect_left(self.codes, code) + 1
        while i < len(self._counts):
            self._counts[i] -= 1
            i += i & -i


class Arms:
    """Pairs each label with an integer code, its label in the core. Both keep insertion order."""

    def __init__(self, labels: Iterable[Hashable]) -> None:
        self.__setstate__({"codes": {}, "labels": {}})
        for label in labels:
            self.add(label, None)

    def __getstate__(self) -> dict[str, Any]:
        return {"codes": self.codes, "labels": self.labels}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.codes: dict[Hashable, int] = state["codes"]
        self.labels: dict[int, Hashable] = state["labels"]
        self._next_code = max(self.labels, default=-1) + 1
        self._order: _Order | None = None  # built when a position is asked for

    def add(self, label: Hashable, model: DisjointLinUCB | None) -> int:
        """Return the arm's code."""
        label, code = _libraries.scalar(label), self._next_code
        if label is None or (isinstance(label, float) and label - label != 0):
            raise ValueError(f"an arm must not be None, NaN or infinite, got {label!r}")
        if label in self.codes:
            raise ValueError(f"arms must be distinct, got {label!r} twice")
        try:
            self.codes[label], self.labels[code] = code, label
            if model is not None:
                model.add_arm(code)
        except BaseException:
            self.codes.pop(label, None)
            self.labels.pop(code, None)
            raise
        self._next_code += 1
        if self._order and code > self._order.codes[-1]:
            self._order = None
        return code

    def remove(self, label: Hashable, model: DisjointLinUCB | None) -> int:
        """Return the code that the arm had."""
        label = _libraries.scalar(label)
        if label not in self.codes:
            raise ValueError(f"there is no arm {label!r}")
        code = self.codes[label]
        if model is not None:
            model.remove_arm(code)
        del self.codes[label], self.labels[code]
        if self._order:
            self._order.remove(code)
        return code

    def find(self, labels: list[Hashable]) -> list[int]:
        """Return each label's code, or -1 if there is no such arm."""
        codes = [self.codes.get(label, -1) for label in labels]
        if -1 in codes:  # a tensor or an Arrow scalar does not hash as its value does
            return [self.codes.get(label, -1) for label in _libraries.scalars(labels)]
        return codes

    def at(self, position: int) -> Hashable:
        """Return the label at a position, from 0 to K - 1."""
        if self._order is None:
            # With the codes of the next K arms, so that one build serves as many additions.
            coming = range(self._next_code, self._next_code + len(self.labels))
            self._order = _Order([*self.labels, *coming])
        return self.labels[self._order.at(position)]

    def new_model(self, dim: int, alpha: float, ridge: float) -> DisjointLinUCB:
        return DisjointLinUCB(dim, list(self.labels), alpha=alpha, ridge=ridge)

    def coefficients(self, model: DisjointLinUCB | None) -> dict[Any, Floats]:
        return {} if model is None else dict(zip(self.codes, model.theta, strict=True))


def learn(model: DisjointLinUCB, codes: list[int], rows: Floats, rewards: Floats) -> None:
    """Learn a batch. One row skips the core's sorting by arm."""
    if len(codes) == 1:
        model.update(codes[0], rows[0], rewards[0])
    elif codes:
        model.update(codes, rows, rewards)
