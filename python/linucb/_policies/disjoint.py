"""The policies with a separate model for each labelled arm."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike, NDArray

from .._core import Quantity, Wanted
from .._types import Arms, Floats, Label, Offset, Rule, Ties
from .base import public
from .per_arm import PerArmPolicy
from .settings import UpperBound


class DisjointPolicy(PerArmPolicy):
    """The calls that DisjointLinUCB and DisjointLinTS share."""

    __slots__ = ()

    def select(
        self,
        context: ArrayLike,
        *,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        per_arm: bool = False,
    ) -> Any:
        """Return the best arm's label for a (d,) context, or an (n,) array of labels for (n, d).

        With `per_arm=True` each arm sees its own features: (K, d) or (n, K, d). The other keywords
        are LinUCB's, with labels for row numbers. So `offset` may be a dict or a Series.
        """
        return self._read_and_decide(Wanted.arm, locals())

    def top_k(
        self,
        context: ArrayLike,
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
        """Return the labels of the `k` best arms, best first: (k,), or (n, k) for a batch.

        A decision with fewer arms left is padded with the label `fill`. Without it one decision may
        come up short, and in a batch that is a ValueError. The rest is as in `select`.
        """
        return self._read_and_decide(Wanted.arm, locals())

    def update(
        self,
        arm: Label | Iterable[Label],
        context: ArrayLike,
        reward: ArrayLike,
        *,
        weight: ArrayLike | None = None,
    ) -> None:
        """Learn one row, a label with (d,) and a number, or a batch: n labels, (n, d) and (n,).

        One label may stand for every row, and so may one (d,) context, as for a slate.
        `weight` ≥ 0, a number or (n,), is a precision.
        """
        self._read_and_learn(arm, context, None, reward, weight)

    def mean(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return the estimated reward of each of `arms`: (K,), or (n, K) for a batch."""
        return self._read_and_score(Quantity.mean, context, None, per_arm)

    def width(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's width, without the radius, shaped as `mean` is."""
        return self._read_and_score(Quantity.width, context, None, per_arm)


@public
class DisjointLinUCB(DisjointPolicy, UpperBound):
    """One LinUCB model for each arm, deciding on a context.

    With no settings it tunes itself, as LinUCB does. All arms have one prior.

    Args:
        dim: The number of features of a context, d.
        arms: A number of arms, which are labelled from 0; or their labels, strings or integers.
        noise, alpha, rule, theta_bound, arm_bound, delta: Each arm's radius, as in LinUCB.
        ridge, prior_mean, prior_precision: Each arm's prior, as in LinUCB.
        discount, epsilon, ties, seed: Forgetting and randomness, as in LinUCB.
    """

    __slots__ = ()

    def __init__(
        self,
        dim: int,
        arms: int | Iterable[Label],
        *,
        noise: float | None = None,
        alpha: float | None = None,
        ridge: float | None = None,
        seed: int | None = None,
        discount: float = 1.0,
        epsilon: float | None = None,
        prior_mean: ArrayLike | None = None,
        prior_precision: ArrayLike | None = None,
        ties: Ties | None = None,
        rule: Rule | None = None,
        theta_bound: float | None = None,
        arm_bound: float | None = None,
        delta: float | None = None,
    ) -> None:
        self._construct(locals())

    def choose(
        self,
        context: ArrayLike,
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
        """Return what `select` would, and its chance: the pair, or two (n,) arrays, for a log.

        With `k`, return what `top_k` would, and the chance that each arm had of its place.
        """
        return self._read_and_decide(Wanted.arm_and_chance, locals())

    def probabilities(
        self,
        context: ArrayLike,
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
        """Return the chance that `select` picks each arm, shaped as `ucb` is.

        With `k`, there is a row of such chances for each place. The random stream does not move.
        """
        return self._read_and_decide(Wanted.chances, locals())

    def ucb(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's upper bound: (K,), or (n, K) for a batch. Columns follow `arms`."""
        return self._read_and_score(Quantity.ucb, context, None, per_arm)


@public
class DisjointLinTS(DisjointPolicy):
    """Thompson sampling with one model for each arm, deciding on a context.

    A decision scores each arm as mean + noise·width·ξ, with a new standard normal ξ. With no
    settings it tunes itself, as LinTS does. All arms have one prior.

    Args:
        dim: The number of features of a context, d.
        arms: A number of arms, which are labelled from 0; or their labels, strings or integers.
        noise: The standard deviation of the noise, which scales the draws.
        ridge, prior_mean, prior_precision: Each arm's prior, as in LinTS.
        discount, epsilon, seed: Forgetting and randomness, as in LinTS.
    """

    __slots__ = ()

    def __init__(
        self,
        dim: int,
        arms: int | Iterable[Label],
        *,
        noise: float | None = None,
        ridge: float | None = None,
        seed: int | None = None,
        discount: float = 1.0,
        epsilon: float | None = None,
        prior_mean: ArrayLike | None = None,
        prior_precision: ArrayLike | None = None,
    ) -> None:
        self._construct(locals())

    def choose(
        self,
        context: ArrayLike,
        *,
        k: int | None = None,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        per_arm: bool = False,
        draws: int = 1000,
    ) -> tuple[Any, Any]:
        """Return what `select` would, and its chance: the pair, or two (n,) arrays, for a log.

        With `k`, return what `top_k` would, and the chance that each arm had of its place. The
        choice is a sample from `probabilities`, so its chance is exact for this decision.
        """
        return self._read_and_decide(Wanted.arm_and_chance, locals())

    def probabilities(
        self,
        context: ArrayLike,
        *,
        k: int | None = None,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        per_arm: bool = False,
        draws: int = 1000,
    ) -> Floats:
        """Return each arm's share of `draws` draws, mixed with `epsilon`, shaped as `mean` is.

        With `k`, there is a row of such chances for each place. The random stream does not move.
        """
        return self._read_and_decide(Wanted.chances, locals())
