"""A model for each labelled arm, and a part that they share."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._types import Floats, Label, Ties
from ._model import Model, finite
from ._per_arm import PerArmUCB
from ._policy import Arms, Mask, Request


class HybridLinUCB(PerArmUCB):
    """The reference for `linucb.HybridLinUCB`: the joint ridge model, solved by blocks.

    Arm a has Vₐ and bₐ, and Cₐ = Σxsᵀ. The shared block has V₀ and b₀. Eliminating arm a takes
    CₐᵀVₐ⁻¹Cₐ from V₀, and CₐᵀVₐ⁻¹bₐ from b₀. With n contexts, results gain a first axis.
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
            dim,
            arms,
            alpha=alpha,
            ridge=ridge,
            ties=ties,
            seed=seed,
            discount=discount,
            epsilon=epsilon,
        )

    def _add_first_models(self) -> None:
        self._shared = Model(np.zeros(self.shared_dim), self._spectrum[0] * np.eye(self.shared_dim))
        self._cross: dict[Label, Floats] = {}
        super()._add_first_models()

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
        """Return Vₐ⁻¹Cₐ."""
        return np.linalg.solve(self._models[label].gram, self._cross[label])

    def _eliminated(self, labels: Iterable[Label]) -> Model:
        """Return the shared block, with these arms eliminated."""
        shared = copy.copy(self._shared)
        for label in labels:
            shared.gram = shared.gram - self._cross[label].T @ self._coupling(label)
            shared.b = shared.b - self._cross[label].T @ self._models[label].theta
        return shared

    @property
    def shared_theta(self) -> Floats:
        """θ̂₀, (shared_dim,)."""
        return np.array(self._eliminated(self.arms).theta)

    @property
    def theta(self) -> Floats:
        """Each arm's θ̂ₐ = Vₐ⁻¹(bₐ − Cₐθ̂₀), (K, d)."""
        shared = self.shared_theta
        rows = [model.theta - self._coupling(a) @ shared for a, model in self._models.items()]
        return np.reshape(rows, (-1, self.dim))

    def mean(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's ⟨s, θ̂₀⟩ + ⟨x, θ̂ₐ⟩."""
        pairs = zip(self._contexts(context, per_arm), self.theta, strict=True)
        common = (finite("shared", shared, self.shared_dim) * self.shared_theta).sum(axis=-1)
        return np.asarray(common + np.array([(x * theta).sum(axis=-1) for x, theta in pairs]).T)

    def width(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return √(w² + w₀²), for arm a's width w of x, and the shared w₀ of s − CₐᵀVₐ⁻¹x."""
        common, widths = self._eliminated(self.arms), []
        each = np.moveaxis(finite("shared", shared, self.shared_dim), -2, 0)
        for label, x, s in zip(self.arms, self._contexts(context, per_arm), each, strict=True):
            residual = s - np.einsum("...i,ij->...j", x, self._coupling(label))
            widths.append(np.hypot(self._models[label].width(x), common.width(residual)))
        return np.array(widths).T

    def ucb(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's mean + alpha·width."""
        bonus = self.radius * self.width(context, shared, per_arm=per_arm)
        return self.mean(context, shared, per_arm=per_arm) + bonus

    def select(self, context: ArrayLike, shared: ArrayLike, **options: Any) -> Any:
        """Return the best arm's label. The options are `available`, `exclude` and `per_arm`."""
        return self._select(self._request(context, shared, **options))

    def top_k(
        self,
        context: ArrayLike,
        shared: ArrayLike,
        k: int,
        *,
        available: Mask = None,
        exclude: Arms = None,
        per_arm: bool = False,
        fill: Label | None = None,
    ) -> Any:
        """Return the labels of the k best arms, padded with `fill`."""
        return self._top_k(self._request(context, shared, available, exclude, per_arm), k, fill)

    def probabilities(
        self,
        context: ArrayLike,
        shared: ArrayLike,
        *,
        available: Mask = None,
        exclude: Arms = None,
        per_arm: bool = False,
    ) -> Any:
        """Return the chance that `select` picks each arm."""
        return self._probabilities(self._request(context, shared, available, exclude, per_arm))

    def _request(
        self,
        context: Any,
        shared: Any,
        available: Mask = None,
        exclude: Arms = None,
        per_arm: bool = False,
    ) -> Request:
        return self._request_of(self.ucb(context, shared, per_arm=per_arm), available, exclude)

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
        x = self._played(arm, context)
        s = finite("shared", shared, self.shared_dim).reshape(len(x), self.shared_dim)
        self._learn(arm, np.hstack([x, s]), reward, weight)

    def _learn_row(self, key: Any, row: Floats, reward: float, weight: float) -> None:
        x, s = row[: self.dim], row[self.dim :]
        self._models[key].learn(x, reward, weight)
        self._shared.learn(s, reward, weight)
        self._cross[key] += weight * np.outer(x, s)

    def forget(self, keep: float) -> None:
        """Scale all observations."""
        super().forget(keep)
        self._shared.forget(keep)
        self._cross = {label: keep * cross for label, cross in self._cross.items()}

    def _take_in(self, other: Any) -> None:
        super()._take_in(other)
        self._shared.merge(other._shared)
        for label, cross in other._cross.items():
            self._cross[label] += cross
