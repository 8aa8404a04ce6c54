"""The policy with a model for each labelled arm, and a part that they share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike, NDArray

from .._core import Quantity, Wanted
from .._types import Arms, Floats, Label, Offset, Ties
from .base import public
from .per_arm import PerArmPolicy
from .settings import UpperBound


@public
class HybridLinUCB(PerArmPolicy, UpperBound):
    """reward = ⟨shared, θ₀⟩ + ⟨context, θₐ⟩: a part for all arms and one for each (Li et al. 2010).

    Its calls are DisjointLinUCB's, with `shared` after `context`. With neither `alpha` nor `ridge`
    it tunes itself. Given one of them, the other is 1.

    Args:
        dim: The number of features of a context, d.
        shared_dim: The number of shared features.
        arms: A number of arms, which are labelled from 0; or their labels, strings or integers.
        alpha: The fixed radius, at least 0. It can be assigned later.
        ridge: λ, for the prior precision λI of θ₀ and of each θₐ.
        discount, epsilon, ties, seed: Forgetting and randomness, as in LinUCB.
    """

    __slots__ = ()

    def __init__(
        self,
        dim: int,
        shared_dim: int,
        arms: int | Iterable[Label],
        *,
        alpha: float | None = None,
        ridge: float | None = None,
        seed: int | None = None,
        discount: float = 1.0,
        epsilon: float | None = None,
        ties: Ties | None = None,
    ) -> None:
        self._construct(locals())

    @property
    def shared_dim(self) -> int:
        """The number of shared features."""
        return self._compiled.shared_dim

    @property
    def shared_theta(self) -> Floats:
        """The estimate of θ₀, (shared_dim,)."""
        return self._compiled.shared_theta()

    def select(
        self,
        context: ArrayLike,
        shared: ArrayLike,
        *,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        per_arm: bool = False,
    ) -> Any:
        """As DisjointLinUCB.select. `shared` is (K, shared_dim) or (n, K, shared_dim)."""
        return self._read_and_decide(Wanted.arm, locals())

    def choose(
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
    ) -> tuple[Any, Any]:
        """As DisjointLinUCB.choose, with `shared` as in `select`."""
        return self._read_and_decide(Wanted.arm_and_chance, locals())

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
    ) -> Floats:
        """As DisjointLinUCB.probabilities, with `shared` as in `select`."""
        return self._read_and_decide(Wanted.chances, locals())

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
    ) -> NDArray[Any]:
        """As DisjointLinUCB.top_k, with `shared` as in `select`."""
        return self._read_and_decide(Wanted.arm, locals())

    def update(
        self,
        arm: Label | Iterable[Label],
        context: ArrayLike,
        shared: ArrayLike,
        reward: ArrayLike,
        *,
        weight: ArrayLike | None = None,
    ) -> None:
        """As DisjointLinUCB.update. `shared`, the played arm's, is (shared_dim,) or n such rows."""
        self._read_and_learn(arm, context, shared, reward, weight)

    def ucb(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """As DisjointLinUCB.ucb, with `shared` as in `select`."""
        return self._read_and_score(Quantity.ucb, context, shared, per_arm)

    def mean(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's estimated reward, shaped as `ucb` is."""
        return self._read_and_score(Quantity.mean, context, shared, per_arm)

    def width(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's width, without the radius, shaped as `ucb` is."""
        return self._read_and_score(Quantity.width, context, shared, per_arm)
