"""A separate model for each labelled arm."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linucb._types import Floats, Label, Ties
from linucb.reference._choice import Chooser
from linucb.reference._linear import finite, outcomes
from linucb.reference._per_arm import PerArm, PerArmUCB


class Disjoint(PerArm):
    """A separate model for each arm. `settings` are LinUCB's keywords."""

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

    def select(self: Any, context: ArrayLike, **options: Any) -> Any:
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


class DisjointLinUCB(Disjoint, PerArmUCB):
    """The reference for `linucb.DisjointLinUCB`."""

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

    def probabilities(
        self,
        context: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[Label] | None = None,
        per_arm: bool = False,
    ) -> Floats:
        """Return the chance that `select` picks each arm: (K,) or (n, K)."""
        return self._all_chances(self.ucb(context, per_arm=per_arm), available, exclude)


class DisjointLinTS(Disjoint):
    """The reference for `linucb.DisjointLinTS`."""

    def __init__(
        self,
        dim: int,
        arms: int | Iterable[Label],
        *,
        noise: float = 1.0,
        ridge: float | None = None,
        seed: int | None = None,
        prior_mean: ArrayLike | None = None,
        prior_precision: ArrayLike | None = None,
        discount: float = 1.0,
        epsilon: float | None = None,
    ) -> None:
        super().__init__(
            dim,
            arms,
            ridge=ridge,
            seed=seed,
            prior_mean=prior_mean,
            prior_precision=prior_precision,
            discount=discount,
            epsilon=epsilon,
        )
        self.noise = noise

    def _next_decision(self) -> Chooser:
        """Its draws come from a branch."""
        chooser = self._branch()
        self._position += 1
        return chooser

    def _moments(self, context: ArrayLike, per_arm: bool) -> tuple[Floats, Floats]:
        """Return the mean and the standard deviation of each arm's score."""
        widths = self.width(context, per_arm=per_arm)
        return self.mean(context, per_arm=per_arm), self.noise * widths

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
        """Return the labels of the k best arms by mean + noise·width·ξ: (k,) or (n, k)."""
        means, deviations = self._moments(context, per_arm)
        return self._top(means, k, available, exclude, fill, deviations)

    def probabilities(
        self,
        context: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[Label] | None = None,
        per_arm: bool = False,
        draws: int = 1000,
    ) -> Floats:
        """Return each arm's share of the draws, mixed with ε: (K,) or (n, K)."""
        means, deviations = self._moments(context, per_arm)
        return self._all_chances(means, available, exclude, deviations, draws)
