"""A model for each labelled arm, and a part that they share."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._types import Arms, Floats, Label, Offset, Ties
from ._arguments import finite, read_observations
from ._fit import typical_fit
from ._model import Model, Prior
from ._per_arm import PerArmUCB
from ._policy import Policy, Request
from ._self_tuning import best_strength, completed, explained, freedom_of, squared_errors
from ._summary import Summary


class HybridLinUCB(PerArmUCB):
    """The reference for `linucb.HybridLinUCB`: the joint ridge model, solved by blocks.

    Arm a has Vₐ and bₐ, and Cₐ = Σcxsᵀ over its contexts x and shared features s. The shared block
    has V₀ and b₀. Eliminating arm a takes CₐᵀVₐ⁻¹Cₐ from V₀, and CₐᵀVₐ⁻¹bₐ from b₀.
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

    def _start(self) -> None:
        # A self-tuned policy replaces this prior at once, with its first fit.
        ridge = self._first_prior.spectrum[0]
        self._shared = Model(Prior(np.zeros(self.shared_dim), ridge * np.eye(self.shared_dim)))
        self._cross: dict[Label, Floats] = {}  # each arm's Cₐ
        super()._start()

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
        """Return B₀, the coupling of an arm without rows: its prior's mean is μ − B₀θ₀.

        B₀ is 0 unless a fitted prior has an intercept, whose row then holds the centre of s too.
        """
        blank, fit = np.zeros((self.dim, self.shared_dim)), self._prior.fit
        if fit is not None and fit.intercept is not None:
            blank[fit.intercept] = self._shared.prior.fit.centre / fit.centre[fit.intercept]
        return blank

    def _coupling(self, label: Label) -> Any:
        """Return Bₐ = Vₐ⁻¹(Cₐ + PB₀), the ridge regression of the arm's s on its x."""
        cross = self._cross[label] + self._prior.precision @ self._blank_coupling()
        return np.linalg.solve(self._models[label].gram, cross)

    def _eliminated(self, labels: Iterable[Label]) -> Model:
        """Return the shared block, with these arms eliminated."""
        blank = np.c_[self._blank_coupling(), self._prior.mean]
        taken = np.zeros((self.shared_dim + 1, self.shared_dim + 1))  # from Σc(s, y)(s, y)ᵀ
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
        return np.array(self._eliminated(self._models).theta)

    @property
    def theta(self) -> Floats:
        """Each arm's θ̂ₐ = Vₐ⁻¹(Pμ + bₐ) − Bₐθ̂₀, (K, d), where Bₐ is the arm's coupling."""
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
        common, widths = self._eliminated(self._models), []
        each = np.moveaxis(finite("shared", shared, self.shared_dim), -2, 0)
        for label, x, s in zip(self.arms, self._contexts(context, per_arm), each, strict=True):
            residual = s - np.einsum("...i,ij->...j", x, self._coupling(label))
            widths.append(np.hypot(self._models[label].width(x), common.width(residual)))
        return np.array(widths).T

    def ucb(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's mean + radius·width."""
        bonus = self.radius * self.width(context, shared, per_arm=per_arm)
        return self.mean(context, shared, per_arm=per_arm) + bonus

    def top_k(
        self,
        context: ArrayLike,
        shared: ArrayLike,
        k: int,
        *,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        per_arm: bool = False,
    ) -> Any:
        """Return the labels of the k best arms."""
        return Policy._top_k(**locals())

    def probabilities(
        self,
        context: ArrayLike,
        shared: ArrayLike,
        *,
        k: int | None = None,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        per_arm: bool = False,
    ) -> Any:
        """Return the chance that `select` picks each arm; with `k`, that of each place."""
        return Policy._probabilities(**locals())

    def _request(
        self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False, **options: Any
    ) -> Request:
        return self._request_of(self.ucb(context, shared, per_arm=per_arm), options)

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
        self._learn(read_observations(arm, np.hstack([x, s]), reward, weight))

    def _learn_row(self, key: Any, row: Floats, reward: float, weight: float) -> None:
        x, s = row[: self.dim], row[self.dim :]
        self._models[key].learn(x, reward, weight)
        self._shared.learn(s, reward, weight)
        self._cross[key] += weight * np.outer(x, s)

    def _is_stale_after(self, row: Floats, reward: float) -> bool:
        is_stale = super()._is_stale_after(row[: self.dim], reward)
        return is_stale or self._shared.prior.fit.is_refuted_by(row[self.dim :])

    def _refit(self) -> None:
        """Fit the prior of the shared part, and then that of the arms."""
        summaries = [model.summary for model in self._models.values()]
        rows, shared_rows = sum(summaries, Summary.of_none(self.dim)), self._shared.summary
        own = typical_fit(rows)
        shared = typical_fit(shared_rows, beside=own)
        with_intercept = shared if own.intercept is None else own
        freedom = freedom_of(shared_rows, with_intercept)

        # The shared part's strength, with the arms eliminated under their typical prior.
        self._set_prior(own.prior())
        self._shared.prior = shared.prior()
        left = self._eliminated(self._models)
        total = float(left.squares - left.prior.mean @ (left.b + left.centred_b))
        total *= squared_errors(rows, with_intercept) > 0
        multiple, squares = best_strength(shared, [left], total, freedom, self._kind)
        precisions = multiple * shared.precisions
        self._shared.prior = shared.with_precisions(precisions, shared_rows).prior()

        # The arms' strength, on the rewards less what the shared part predicts.
        theta, blank = self.shared_theta, self._blank_coupling()
        models = [copy.copy(model) for model in self._models.values()]
        for model, label in zip(models, self._models, strict=True):
            model.b = model.b - (self._cross[label] - model.moments @ blank) @ theta
        total = squares and squares + explained(own, models, np.ones((1, self.dim)))[0].item()
        multiple, squares = best_strength(own, models, total, freedom, self._kind)
        noise = np.sqrt(squares / (freedom or 1))
        self._set_prior(completed(own, summaries, rows, multiple, noise, self._kind).prior())

    def _forget(self, keep: float) -> None:
        super()._forget(keep)
        self._shared.forget(keep)
        self._cross = {label: keep * cross for label, cross in self._cross.items()}

    def _add_rows_of(self, other: Any) -> None:
        super()._add_rows_of(other)
        self._shared.merge(other._shared)
        for label, cross in other._cross.items():
            self._cross[label] += cross
