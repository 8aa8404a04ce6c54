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

        With `per_arm=True` each arm sees its own features, and `context` is (K, d) or (n, K, d).
        The other keywords are those of `LinUCB.select`, with labels for IDs.

        An array of labels has the first of the dtypes int64, uint64 and `str` that suits all the
        labels and `fill`, and otherwise holds objects.

        Raises:
            KeyError: `among`, `exclude` or `offset` has an unknown label.
            ValueError: No arm is left, and there is no `fill`.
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

        The other arguments are those of `select`. If fewer than `k` arms are left, the result is
        padded with the label `fill`, or without it is shorter.

        Raises:
            ValueError: A decision in a batch has fewer than `k` arms left, and there is no `fill`.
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
        """Learn one row, or a batch of n.

        Args:
            arm: The label of the arm that was played, or n labels. One may serve a whole batch.
            context: (d,), or (n, d). One (d,) context may serve n arms, as for a slate.
            reward: A number, or for a batch (n,).
            weight: A precision of at least 0, as in `LinUCB.update`.
        """
        self._read_and_learn(arm, context, None, reward, weight)

    def mean(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return the estimated reward of each of `arms`: (K,), or (n, K) for a batch.

        The arguments are those of `select`.
        """
        return self._read_and_score(Quantity.mean, context, None, per_arm)

    def width(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's width, without the radius, shaped as `mean` is."""
        return self._read_and_score(Quantity.width, context, None, per_arm)


@public
class DisjointLinUCB(DisjointPolicy, UpperBound):
    """A separate `LinUCB` model for each named arm, deciding on a context.

    The settings are those of `LinUCB`: `noise`, `alpha`, `ridge`, `seed`, `discount`,
    `epsilon`, `prior_mean`, `prior_precision`, `ties`, `rule`, `theta_bound`, `arm_bound` and
    `delta`. All arms have one prior, also if the policy tunes itself. A `discount` counts the rows
    of all the arms, which forget together. `delta` is for each arm.

    Args:
        dim: The number of features of a context, d.
        arms: A number of arms, which are labelled from 0; or their labels, strings or integers.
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
        """Return the label that `select` would, and its chance: the pair to log, or two arrays.

        With `k`, return the slate that `top_k` would, and for each place the chance that this arm
        stands in that place.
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
        """Return the chance that `select` picks each of `arms`: (K,), or (n, K) for a batch.

        With `k`, return each arm's chance of each place in `top_k`'s slate: (k, K) or (n, k, K).
        The random stream does not move.
        """
        return self._read_and_decide(Wanted.chances, locals())

    def ucb(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's upper bound, mean + radius·width, shaped as `mean` is."""
        return self._read_and_score(Quantity.ucb, context, None, per_arm)


@public
class DisjointLinTS(DisjointPolicy):
    """Thompson sampling with a separate model for each named arm, deciding on a context.

    A decision scores each arm as mean + noise·width·ξ, with a new standard normal ξ.

    The settings are those of `LinTS`: `noise`, `ridge`, `seed`, `discount`, `epsilon`, `prior_mean`
    and `prior_precision`. The arms have one prior and forget together, as in `DisjointLinUCB`.

    Args:
        dim: The number of features of a context, d.
        arms: A number of arms, which are labelled from 0; or their labels, strings or integers.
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
        """Return a label, and its chance: the pair to log, or for a batch two (n,) arrays.

        With `k`, return a slate, and for each place the chance that this arm stands in that place.
        The choice is a sample from `probabilities`, whose arguments and cost it has, so its chance
        is exact for this decision.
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
        """Return each arm's share of `draws` draws, mixed with `epsilon`: (K,) or (n, K).

        With `k`, return each arm's chance of each place in `top_k`'s slate: (k, K) or (n, k, K).
        The other arguments are those of `select`. The random stream does not move.
        """
        return self._read_and_decide(Wanted.chances, locals())
