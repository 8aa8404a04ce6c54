"""A model for each labelled arm."""

import copy
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linucb._types import Floats, Label, Ties
from linucb.reference._choice import Chooser, allowed_arms, only
from linucb.reference._linear import LinUCB, finite, forgetting, outcomes, periods


class PerArm(Chooser):
    """The labels, and the choice among their scores."""

    def __init__(
        self, dim: int, arms: int | Iterable[Label], ties: Ties, seed: int | None, **settings: Any
    ) -> None:
        super().__init__(ties, seed)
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
        self.alpha, self._position = self._blank().alpha, 0
        self._rows = 0  # of all arms, those that were removed included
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

    @property
    def radius(self) -> Floats:
        """Each arm's √β, (K,)."""
        fixed = self.alpha
        return np.array(
            [m.radius if fixed is None else fixed for m in self._models.values()], float
        )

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

    def _top(
        self,
        scores: Floats,
        k: int,
        available: ArrayLike | None,
        exclude: Iterable[Label] | None,
        fill: Label | None,
    ) -> Any:
        positions = {label: i for i, label in enumerate(self._models)}
        excluded = [] if exclude is None else [positions[label] for label in exclude]
        masks = np.broadcast_to(True if available is None else available, scores.shape)
        allowed = [allowed_arms(len(positions), mask, excluded) for mask in np.atleast_2d(masks)]
        if fill is None and scores.ndim == 2 and any(len(arms) < k for arms in allowed):
            raise ValueError(f"a row of the batch has fewer than {k} arms left")
        best = []
        for row, arms in zip(np.atleast_2d(scores), allowed, strict=True):
            best.append(self._rank(row, k, arms))
            if fill is not None:
                best[-1] = np.pad(best[-1], (0, k - len(best[-1])), constant_values=-1)
                self._position += self.ties == "random" and len(arms) == 0  # it is a decision too
        labels = np.array([*self.arms, fill], object)
        return labels[best[0]] if scores.ndim == 1 else labels[np.array(best, int).reshape(-1, k)]

    @staticmethod
    def _first(top: Any) -> Any:
        return top[:, 0] if top.ndim == 2 else top[only(np.arange(len(top)))]


class DisjointLinUCB(PerArm):
    """The reference for `linucb.DisjointLinUCB`. `settings` are LinUCB's keywords."""

    def __init__(
        self,
        dim: int,
        arms: int | Iterable[Label],
        *,
        ties: Ties = "first",
        seed: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(dim, arms, ties, seed, **settings)
        blank = self._blank()
        self.prior_mean, self.prior_precision = blank.prior_mean, blank.prior_precision

    @property
    def theta(self) -> Floats:
        """Each arm's θ̂, (K, d)."""
        return np.reshape([model.theta for model in self._models.values()], (-1, self.dim))

    def mean(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's ⟨x, θ̂ₐ⟩: (K,) or (n, K)."""
        pairs = zip(self._models.values(), self._each(context, per_arm), strict=True)
        return np.array([model.mean(x) for model, x in pairs]).T

    def width(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's width: (K,) or (n, K)."""
        pairs = zip(self._models.values(), self._each(context, per_arm), strict=True)
        return np.array([model.width(x) for model, x in pairs]).T

    def ucb(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's mean + radius·width: (K,) or (n, K)."""
        bonus = self.radius * self.width(context, per_arm=per_arm)
        return self.mean(context, per_arm=per_arm) + bonus

    def top_k(
        self,
        context: ArrayLike,
        k: int,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[Label] | None = None,
        per_arm: bool = False,
        fill: Label | None = None,
    ) -> Any:
        """Return the labels of the k best arms: (k,) or (n, k)."""
        return self._top(self.ucb(context, per_arm=per_arm), k, available, exclude, fill)

    def select(self, context: ArrayLike, **options: Any) -> Any:
        """Return the best arm's label, or one for each row. The options are those of `top_k`."""
        return self._first(self.top_k(context, 1, **options))

    def update(
        self, arm: Any, context: ArrayLike, reward: ArrayLike, *, weight: ArrayLike | None = None
    ) -> None:
        """Learn one row or a batch."""
        x = np.atleast_2d(finite("context", context, self.dim))
        y, c = outcomes(len(x), reward, weight)
        for label, rows in self._rows_by_arm(arm, len(x)):
            self._models[label].update(x[rows], y[rows], weight=c[rows])


class HybridLinUCB(PerArm):
    """The reference for `linucb.HybridLinUCB`: the joint ridge model, solved by blocks.

    Arm a has Vₐ and bₐ, and Cₐ = Σxsᵀ. The shared block has V₀ and b₀. Eliminating arm a takes
    CₐᵀVₐ⁻¹Cₐ from V₀, and CₐᵀVₐ⁻¹bₐ from b₀.
    """

    def __init__(
        self,
        dim: int,
        shared_dim: int,
        arms: int | Iterable[Label],
        *,
        alpha: float = 1.0,
        ridge: float = 1.0,
        ties: Ties = "first",
        seed: int | None = None,
        discount: float = 1.0,
    ) -> None:
        self.shared_dim = shared_dim
        super().__init__(dim, arms, ties, seed, alpha=alpha, ridge=ridge, discount=discount)

    def reset(self) -> None:
        """Return to the state at construction."""
        self._shared = LinUCB(self.shared_dim, ridge=self.ridge)
        self._cross: dict[Label, Floats] = {}
        super().reset()

    def add_arm(self, label: Label) -> None:
        """Add an untrained arm."""
        super().add_arm(label)
        self._cross[label] = np.zeros((self.dim, self.shared_dim))

    def remove_arm(self, label: Label) -> None:
        """Remove an arm. What its rows taught the shared part stays."""
        self._shared = self._eliminated([label])
        super().remove_arm(label)
        del self._cross[label]

    def _coupling(self, label: Label) -> Any:
        return np.linalg.solve(self._models[label].gram, self._cross[label])

    def _eliminated(self, labels: Iterable[Label]) -> LinUCB:
        shared = self._shared.copy()
        for label in labels:
            shared.gram -= self._cross[label].T @ self._coupling(label)
            shared._b -= self._cross[label].T @ self._models[label].theta
        return shared

    @property
    def shared_theta(self) -> Floats:
        """θ̂₀, (shared_dim,)."""
        return self._eliminated(self.arms).theta

    @property
    def theta(self) -> Floats:
        """Each arm's θ̂ₐ = Vₐ⁻¹(bₐ − Cₐθ̂₀), (K, d)."""
        shared = self.shared_theta
        rows = [model.theta - self._coupling(a) @ shared for a, model in self._models.items()]
        return np.reshape(rows, (-1, self.dim))

    def mean(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's ⟨s, θ̂₀⟩ + ⟨x, θ̂ₐ⟩: (K,) or (n, K)."""
        own = [x @ theta for x, theta in zip(self._each(context, per_arm), self.theta, strict=True)]
        common = finite("shared", shared, self.shared_dim) @ self.shared_theta
        return np.asarray(common + np.array(own).T)

    def width(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's width in the joint model: (K,) or (n, K)."""
        common = self._eliminated(self.arms)
        each = np.moveaxis(finite("shared", shared, self.shared_dim), -2, 0)
        widths = [
            np.hypot(self._models[label].width(x), common.width(s - x @ self._coupling(label)))
            for label, x, s in zip(self.arms, self._each(context, per_arm), each, strict=True)
        ]
        return np.array(widths).T

    def ucb(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's mean + alpha·width: (K,) or (n, K)."""
        bonus = self.radius * self.width(context, shared, per_arm=per_arm)
        return self.mean(context, shared, per_arm=per_arm) + bonus

    def top_k(
        self,
        context: ArrayLike,
        shared: ArrayLike,
        k: int,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[Label] | None = None,
        per_arm: bool = False,
        fill: Label | None = None,
    ) -> Any:
        """Return the labels of the k best arms: (k,) or (n, k)."""
        return self._top(self.ucb(context, shared, per_arm=per_arm), k, available, exclude, fill)

    def select(self, context: ArrayLike, shared: ArrayLike, **options: Any) -> Any:
        """Return the best arm's label, or one for each row. The options are those of `top_k`."""
        return self._first(self.top_k(context, shared, 1, **options))

    def update(
        self,
        arm: Any,
        context: ArrayLike,
        shared: ArrayLike,
        reward: ArrayLike,
        *,
        weight: ArrayLike | None = None,
    ) -> None:
        """Learn one row or a batch."""
        x = np.atleast_2d(finite("context", context, self.dim))
        s = finite("shared", shared, self.shared_dim).reshape(len(x), self.shared_dim)
        y, c = outcomes(len(x), reward, weight)
        for label, rows in self._rows_by_arm(arm, len(x)):
            self._models[label].update(x[rows], y[rows], weight=c[rows])
            self._cross[label] += (x[rows].T * c[rows]) @ s[rows]
            self._shared.update(s[rows], y[rows], weight=c[rows])

    def forget(self, keep: float) -> None:
        """Scale all observations."""
        self._shared.forget(keep)
        super().forget(keep)
        self._cross = {label: keep * cross for label, cross in self._cross.items()}

    def merge(self, other: "HybridLinUCB", add_arms: bool = True) -> None:
        """Add another policy's observations. What a skipped arm taught its shared part counts."""
        super().merge(other, add_arms)
        self._shared.merge(other._eliminated(a for a in other.arms if a not in self._models))
        for label in other._cross.keys() & self._cross.keys():
            self._cross[label] += other._cross[label]
