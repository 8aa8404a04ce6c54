"""What the policies with a model for each labelled arm share."""

import copy
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linucb._types import Floats, Ints, Label, Ties
from linucb.reference._choice import Chooser, Score, allowed_arms, only
from linucb.reference._linear import LinUCB, finite, forgetting, periods


class PerArm(Chooser):
    """The labels, and the choice among their scores."""

    def __init__(
        self, dim: int, arms: int | Iterable[Label], ties: Ties, seed: int | None, **settings: Any
    ) -> None:
        super().__init__(ties, seed, settings.pop("epsilon", None))
        discount = settings.pop("discount", None)  # which the arms' own models do not apply
        self._period, self._keep = forgetting(discount)
        self.discount = discount or 1.0
        self.dim, self._blank = dim, partial(LinUCB, dim, **copy.deepcopy(settings))
        self._first_arms = list(arms if isinstance(arms, Iterable) else range(arms))
        self.ridge = self._blank().ridge
        self.reset()

    def reset(self) -> None:
        """Return to the state at construction."""
        self._models: dict[Label, LinUCB] = {}
        self._position = 0
        self._rows = 0  # of all arms, those that were removed included
        self._set_epsilon(self._first_epsilon)
        for label in self._first_arms:
            self.add_arm(label)

    @property
    def arms(self) -> list[Label]:
        """The labels, in order of insertion."""
        return list(self._models)

    @property
    def rounds(self) -> Any:
        """The rows that each arm has learned, (K,)."""
        return np.array([model.rounds for model in self._models.values()], int)

    def add_arm(self, label: Label) -> None:
        """Add an untrained arm."""
        if label in self._models:
            raise ValueError(f"{label!r} is an arm already")
        self._models[label] = self._blank()

    def remove_arm(self, label: Label) -> None:
        """Remove an arm and its model."""
        del self._models[label]

    def forget(self, keep: float) -> None:
        """Scale every arm's observations."""
        for model in self._models.values():
            model.forget(keep)

    def merge(self, other: Any, add_arms: bool = True) -> None:
        """Add another policy's observations, and its arms or only those that this one has."""
        if hasattr(other, "ucb") != hasattr(self, "ucb"):
            raise TypeError("other must be of the same class")
        if other is self:
            raise ValueError("other must be another policy")
        self._blank()._require_same_prior(other._blank())
        for label, model in other._models.items():
            if add_arms and label not in self._models:
                self.add_arm(label)
            if label in self._models:
                self._models[label].merge(model)
                self._rows += model.rounds

    def _each(self, context: ArrayLike, per_arm: bool) -> list[Floats]:
        """Return each arm's features."""
        x = finite("context", context, self.dim)
        return list(np.moveaxis(x, -2, 0)) if per_arm else [x] * len(self._models)

    def _rows_by_arm(self, arm: Any, n: int) -> Iterator[tuple[Label, list[int]]]:
        """Yield arms with rows for them to learn. In between, forget when that is due."""
        labels = [arm] * n if np.ndim(arm) == 0 else list(arm)
        if unknown := set(labels) - set(self._models):
            raise KeyError(unknown.pop())
        for part, ends_period in periods(n, self._rows, self._period):
            for label in dict.fromkeys(labels[part]):
                yield label, [i for i in range(n)[part] if labels[i] == label]
            if ends_period:
                self.forget(self._keep)
        self._rows += n

    def _position_of(self, arm: Any) -> int:
        return self.arms.index(arm)

    def _decisions(
        self,
        scores: Floats,
        deviations: Floats | None,
        available: ArrayLike | None,
        exclude: Iterable[Label] | None,
    ) -> list[tuple[Score, Ints]]:
        """Return how each decision scores its arms, and those that it allows."""
        positions = {label: i for i, label in enumerate(self._models)}
        excluded = [] if exclude is None else [positions[label] for label in exclude]
        masks = np.broadcast_to(True if available is None else available, scores.shape)
        allowed = [allowed_arms(len(positions), mask, excluded) for mask in np.atleast_2d(masks)]

        def score(row: int, chooser: Chooser) -> Floats:
            own, arms = np.atleast_2d(scores)[row].copy(), allowed[row]
            if deviations is not None:
                own[arms] += np.atleast_2d(deviations)[row, arms] * chooser._normals(len(arms))
            return np.asarray(own)

        return [(partial(score, row), arms) for row, arms in enumerate(allowed)]

    def _next_decision(self) -> Chooser:
        """Return the chooser for one decision, which has one position of the stream."""
        chooser = copy.copy(self)
        self._position += self._takes_a_draw()
        return chooser

    def _top(
        self,
        scores: Floats,
        k: int,
        available: ArrayLike | None,
        exclude: Iterable[Label] | None,
        fill: Label | None,
        deviations: Floats | None = None,
    ) -> Any:
        decisions = self._decisions(scores, deviations, available, exclude)
        if fill is None and scores.ndim == 2 and any(len(arms) < k for _, arms in decisions):
            raise ValueError(f"a row of the batch has fewer than {k} arms left")
        best = []
        for score, arms in decisions:
            chooser = self._next_decision() if len(arms) or fill is not None else self
            best.append(chooser._rank(score, k, arms))
            if fill is not None:
                best[-1] = np.pad(best[-1], (0, k - len(best[-1])), constant_values=-1)
        labels = np.array([*self.arms, fill], object)
        return labels[best[0]] if scores.ndim == 1 else labels[np.array(best, int).reshape(-1, k)]

    def _all_chances(
        self,
        scores: Floats,
        available: ArrayLike | None,
        exclude: Iterable[Label] | None,
        deviations: Floats | None = None,
        draws: int = 1,
    ) -> Floats:
        view, decisions = copy.copy(self), self._decisions(scores, deviations, available, exclude)
        rows = [view._next_decision()._chances(*decision, draws) for decision in decisions]
        return np.reshape(rows, scores.shape)

    @staticmethod
    def _first(top: Any) -> Any:
        return top[:, 0] if top.ndim == 2 else top[only(np.arange(len(top)))]


class PerArmUCB(PerArm):
    """The radius of each arm."""

    def reset(self) -> None:
        """Return to the state at construction."""
        super().reset()
        self.alpha = self._blank().alpha

    @property
    def radius(self) -> Floats:
        """Each arm's √β, (K,)."""
        fixed = self.alpha
        return np.array(
            [m.radius if fixed is None else fixed for m in self._models.values()], float
        )
