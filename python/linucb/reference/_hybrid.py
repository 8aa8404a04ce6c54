"""A model for each labelled arm, and a part that they share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linucb._types import Floats, Label, Ties
from linucb.reference._linear import LinUCB, finite, outcomes
from linucb.reference._per_arm import PerArmUCB


class HybridLinUCB(PerArmUCB):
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
        epsilon: float | None = None,
    ) -> None:
        self.shared_dim = shared_dim
        super().__init__(
            dim, arms, ties, seed, alpha=alpha, ridge=ridge, discount=discount, epsilon=epsilon
        )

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

    def probabilities(
        self,
        context: ArrayLike,
        shared: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[Label] | None = None,
        per_arm: bool = False,
    ) -> Floats:
        """Return the chance that `select` picks each arm: (K,) or (n, K)."""
        return self._all_chances(self.ucb(context, shared, per_arm=per_arm), available, exclude)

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
