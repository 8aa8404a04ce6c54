"""Any hashable value as an arm's label."""

from collections.abc import Hashable, Iterable

from linucb import DisjointLinUCB
from linucb._types import Floats


class Arms:
    """Pairs each label with an integer code, its label in the core. Both keep insertion order."""

    def __init__(self, labels: Iterable[Hashable]) -> None:
        self.codes: dict[Hashable, int] = {}
        self.labels: dict[int, Hashable] = {}
        for label in labels:
            self.add(label, None)

    def add(self, label: Hashable, model: DisjointLinUCB | None) -> None:
        if label is None or (isinstance(label, float) and label - label != 0):
            raise ValueError(f"an arm must not be None, NaN or infinite, got {label!r}")
        if label in self.codes:
            raise ValueError(f"arms must be distinct, got {label!r} twice")
        code = next(reversed(self.labels), -1) + 1
        if model is not None:
            model.add_arm(code)
        self.codes[label], self.labels[code] = code, label

    def remove(self, label: Hashable, model: DisjointLinUCB | None) -> None:
        if label not in self.codes:
            raise ValueError(f"there is no arm {label!r}")
        if model is not None:
            model.remove_arm(self.codes[label])
        del self.labels[self.codes.pop(label)]

    def new_model(self, dim: int, alpha: float, ridge: float) -> DisjointLinUCB:
        return DisjointLinUCB(dim, list(self.labels), alpha=alpha, ridge=ridge)


def learn(model: DisjointLinUCB, codes: list[int], rows: Floats, rewards: Floats) -> None:
    """Learn a batch. One row skips the core's sorting by arm."""
    if len(codes) == 1:
        model.update(codes[0], rows[0], rewards[0])
    elif codes:
        model.update(codes, rows, rewards)
