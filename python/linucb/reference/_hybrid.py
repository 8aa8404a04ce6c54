"""A model for each labelled arm, and a part that they share."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._types import Arms, Floats, Label, Offset, Ties
from ._fit import typical_fit
from ._model import Model, Prior, finite
from ._per_arm import PerArmUCB
from ._policy import Given, Mask, Request
from ._self_tuning import best_strength, completed, explained, freedom_of, squared_errors
from ._summary import Summary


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
        alpha: float | None = None,
        ridge: float | None = None,
        ties: Ties | None = None,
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
        prior = Prior(np.zeros(self.shared_dim), self._prior.spectrum[0] * np.eye(self.shared_dim))
        if self._is_self_tuned:
            prior = typical_fit(Summary.of_none(self.shared_dim)).prior()
        self._shared = Model(prior)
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

    def _blank_coupling(self) -> Floats:
        """Return B₀. The centre row of a fitted prior has the shared features' centre too."""
        blank, fit = np.zeros((self.dim, self.shared_dim)), self._prior.fit
        if fit is not None and fit.intercept is not None:
            blank[fit.intercept] = self._shared.prior.fit.centre / fit.centre[fit.intercept]
        return blank

    def _coupling(self, label: Label) -> Any:
        """Return Bₐ = Vₐ⁻¹(Cₐ + PB₀)."""
        cross = self._cross[label] + self._prior.precision @ self._blank_coupling()
        return np.linalg.solve(self._models[label].gram, cross)

    def _eliminated(self, labels: Iterable[Label]) -> Model:
        """Return the shared block, with these arms eliminated."""
        blank = np.c_[self._blank_coupling(), self._prior.mean]
        taken = np.zeros((self.shared_dim + 1, self.shared_dim + 1))  # from the sums over (s, y)
        for label in labels:
            model = self._models[label]
            cross = np.c_[self._cross[label], model.b] + self._prior.precision @ blank
            taken += cross.T @ np.linalg.solve(model.gram, cross)
            taken -= blank.T @ self._prior.precision @ blank
        shared = copy.copy(self._shared)
        shared.moments = shared.moments - taken[:-1, :-1]
        shared.b = shared.b - taken[:-1, -1]
        shared.squares -= taken[-1, -1]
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
        """Return the best arm's label. The options are those of `top_k`."""
        return self._decide({"context": context, "shared": shared, **options})[0]

    def choose(self, context: ArrayLike, shared: ArrayLike, **options: Any) -> Any:
        """Return a choice and its chance. The options are those of `probabilities`."""
        return self._choose({"context": context, "shared": shared, **options})

    def top_k(
        self,
        context: ArrayLike,
        shared: ArrayLike,
        k: int,
        *,
        available: Mask = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        per_arm: bool = False,
    ) -> Any:
        """Return the labels of the k best arms."""
        return self._decide(locals())[0]

    def probabilities(
        self,
        context: ArrayLike,
        shared: ArrayLike,
        *,
        k: int | None = None,
        available: Mask = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        per_arm: bool = False,
    ) -> Any:
        """Return the chance that `select` picks each arm; with `k`, that of each place."""
        return self._probabilities(locals())

    def _request(self, given: Given) -> Request:
        scores = self.ucb(given["context"], given["shared"], per_arm=given.get("per_arm", False))
        return self._request_of(scores, given)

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

    def _is_stale_after(self, key: Any, row: Floats, reward: float) -> bool:
        is_stale = super()._is_stale_after(key, row[: self.dim], reward)
        return is_stale or self._shared.prior.fit.is_refuted_by(row[self.dim :])

    def _refit(self, keys: Iterable[Any]) -> None:
        """Fit the shared part's prior beside typical arms, and then the arms' to what it leaves."""
        each = [model.summary for model in self._models.values()]
        rows, common = sum(each, Summary.of_none(self.dim)), self._shared.summary
        own = typical_fit(rows)
        shared = typical_fit(common, beside=own)
        with_level = shared if own.intercept is None else own
        freedom = freedom_of(common, with_level)
        self._set_prior(None, own.prior())
        self._shared.prior = shared.prior()
        left = self._eliminated(self.arms)
        total = float(left.squares - left.prior.mean @ (left.b + left.pull))
        total *= squared_errors(rows, with_level) > 0
        multiple, squares = best_strength(shared, [left], total, freedom, self._kind)
        self._shared.prior = shared.with_precisions(multiple * shared.precisions, common).prior()

        theta, blank = self.shared_theta, self._blank_coupling()
        models = [copy.copy(model) for model in self._models.values()]
        for model, label in zip(models, self.arms, strict=True):
            model.b = model.b - (self._cross[label] - model.moments @ blank) @ theta
        total = squares and squares + explained(own, models, np.ones((1, self.dim)))[0].item()
        multiple, squares = best_strength(own, models, total, freedom, self._kind)
        noise = np.sqrt(squares / (freedom or 1))
        self._set_prior(None, completed(own, each, rows, multiple, noise, self._kind).prior())

    def _forget(self, keep: float) -> None:
        super()._forget(keep)
        self._shared.forget(keep)
        self._cross = {label: keep * cross for label, cross in self._cross.items()}

    def _take_in(self, other: Any) -> None:
        super()._take_in(other)
        self._shared.merge(other._shared)
        for label, cross in other._cross.items():
            self._cross[label] += cross
