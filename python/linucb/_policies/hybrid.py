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
    """A model for each named arm a, and a part that all the arms share (Li et al. 2010).

    The reward is ⟨shared, θ₀⟩ + ⟨context, θₐ⟩. The calls are those of `DisjointLinUCB`, with
    `shared` after `context`. If an arm is removed, or skipped in a merge, the shared part keeps
    what that arm taught it.

    With neither `alpha` nor `ridge` the policy tunes itself. Given one of them, the other is 1.
    `seed`, `discount`, `epsilon` and `ties` are as in `DisjointLinUCB`.

    Args:
        dim: The number of features of a context, d.
        shared_dim: The number of shared features.
        arms: A number of arms, which are labelled from 0; or their labels, strings or integers.
        alpha: The fixed radius, at least 0.
        ridge: λ, for the prior precision λI of θ₀ and of each θₐ.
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
        """Return the best arm's label, as `DisjointLinUCB.select` does.

        `shared` has a row for each of `arms`: (K, shared_dim), or (n, K, shared_dim) for a batch.
        """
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
        """Return the label that `select` would, and its chance, as `DisjointLinUCB.choose` does."""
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
        """Return each arm's chance in `select`, as `DisjointLinUCB.probabilities` does."""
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
        """Return the `k` best arms, as `DisjointLinUCB.top_k` does. `shared` is as in `select`."""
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
        """Learn one row or a batch, as `DisjointLinUCB.update` does.

        `shared` is that of the arm that was played: (shared_dim,), or (n, shared_dim) for a batch.
        """
        self._read_and_learn(arm, context, shared, reward, weight)

    def ucb(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's upper bound, (K,) or (n, K). The arguments are those of `select`."""
        return self._read_and_score(Quantity.ucb, context, shared, per_arm)

    def mean(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's estimated reward, shaped as `ucb` is."""
        return self._read_and_score(Quantity.mean, context, shared, per_arm)

    def width(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's width, without the radius, shaped as `ucb` is."""
        return self._read_and_score(Quantity.width, context, shared, per_arm)
