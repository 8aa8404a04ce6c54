"""The policy with a model for each labelled arm, and a part that they share."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike, NDArray

from linucb._policies import base as _policies
from linucb._policies import per_arm as _per_arm
from linucb._policies import settings as _settings
from linucb._policies.base import ManyRadii, compiled, public, reading
from linucb._policies.facade import with_fast_calls
from linucb._policies.per_arm import FAST_CALLS, PerArmPolicy, read_contexts, read_offer
from linucb._types import Floats, Label


@public
@with_fast_calls(**FAST_CALLS, ucb="ucb_arms")
class HybridLinUCB(PerArmPolicy, ManyRadii, _settings.FixedRadius):
    """reward = ⟨shared, θ₀⟩ + ⟨context, θₐ⟩: a part for all arms and one for each (Li et al. 2010).

    Its calls are DisjointLinUCB's, with `shared` after `context`.
    """

    __slots__ = ()
    shared_dim: int = reading(lambda core: core.shared_dim, "The number of shared features.")
    shared_theta: Floats = reading(lambda core: core.shared_theta(), "The estimate of θ₀.")

    def __init__(
        self, dim: int, shared_dim: int, arms: int | Iterable[Label], **settings: Any
    ) -> None:
        _policies.construct(self, settings, dim=dim, shared_dim=shared_dim, arms=arms)

    def select(
        self,
        context: ArrayLike,
        shared: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[Label] | None = None,
        per_arm: bool = False,
    ) -> Any:
        """As DisjointLinUCB.select. `shared` is (K, shared_dim) or (n, K, shared_dim)."""
        return _per_arm.select(self, read_offer(self, context, shared, per_arm, available, exclude))

    def choose(
        self,
        context: ArrayLike,
        shared: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[Label] | None = None,
        per_arm: bool = False,
    ) -> tuple[Any, Any]:
        """As DisjointLinUCB.choose, with `shared` as in `select`."""
        offer = read_offer(self, context, shared, per_arm, available, exclude)
        return _per_arm.choose(self, offer)

    def probabilities(
        self,
        context: ArrayLike,
        shared: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[Label] | None = None,
        per_arm: bool = False,
    ) -> Floats:
        """As DisjointLinUCB.probabilities, with `shared` as in `select`."""
        offer = read_offer(self, context, shared, per_arm, available, exclude)
        return _per_arm.probabilities(self, offer)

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
    ) -> NDArray[Any]:
        """As DisjointLinUCB.top_k, with `shared` as in `select`."""
        return _per_arm.top_k(
            self, read_offer(self, context, shared, per_arm, available, exclude), k, fill
        )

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
        _per_arm.update(self, arm, context, shared, reward, weight)

    def ucb(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """As DisjointLinUCB.ucb, with `shared` as in `select`."""
        return compiled(self).ucb_arms(*read_contexts(self, context, shared, per_arm))

    def mean(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's estimated reward, shaped as `ucb` is."""
        return compiled(self).mean_arms(*read_contexts(self, context, shared, per_arm))

    def width(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's width, without the radius, shaped as `ucb` is."""
        return compiled(self).width_arms(*read_contexts(self, context, shared, per_arm))
