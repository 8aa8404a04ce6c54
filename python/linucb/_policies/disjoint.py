"""The policies with a separate model for each labelled arm."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike, NDArray

from linucb._policies import base as _policies
from linucb._policies import per_arm as _per_arm
from linucb._policies import settings as _settings
from linucb._policies.base import ManyRadii, compiled, public
from linucb._policies.facade import with_fast_calls
from linucb._policies.per_arm import FAST_CALLS, PerArmPolicy, read_contexts, read_offer
from linucb._types import Floats, Label


class DisjointPolicy(PerArmPolicy):
    """The calls that DisjointLinUCB and DisjointLinTS share."""

    __slots__ = ()

    def select(
        self,
        context: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[Label] | None = None,
        per_arm: bool = False,
    ) -> Any:
        """Return the best arm's label for a (d,) context, or an (n,) array of labels for (n, d).

        With `per_arm=True` each arm sees its own features: (K, d) or (n, K, d). `available` holds
        booleans, (K,) or (n, K), and `exclude` labels.
        """
        return _per_arm.select(self, read_offer(self, context, None, per_arm, available, exclude))

    def top_k(
        self,
        context: ArrayLike,
        k: int,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[Label] | None = None,
        per_arm: bool = False,
        fill: Label | None = None,
    ) -> NDArray[Any]:
        """Return the labels of the `k` best arms, best first: (k,), or (n, k) for a batch.

        A decision with fewer arms left is padded with the label `fill`. Without it one decision may
        come up short, and in a batch that is a ValueError. The rest is as in `select`.
        """
        return _per_arm.top_k(
            self, read_offer(self, context, None, per_arm, available, exclude), k, fill
        )

    def update(
        self,
        arm: Label | Iterable[Label],
        context: ArrayLike,
        reward: ArrayLike,
        *,
        weight: ArrayLike | None = None,
    ) -> None:
        """Learn one row, a label with (d,) and a number, or a batch: n labels, (n, d) and (n,).

        One label may stand for every row. `weight` ≥ 0, a number or (n,), is a precision.
        """
        _per_arm.update(self, arm, context, None, reward, weight)

    def mean(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return the estimated reward of each of `arms`: (K,), or (n, K) for a batch."""
        return compiled(self).mean_arms(*read_contexts(self, context, None, per_arm))

    def width(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's width, without the radius, shaped as `mean` is."""
        return compiled(self).width_arms(*read_contexts(self, context, None, per_arm))


@public
@with_fast_calls(**FAST_CALLS, ucb="ucb_arms")
class DisjointLinUCB(DisjointPolicy, ManyRadii, _settings.RadiusRule):
    """One LinUCB model for each arm, deciding on a context of `dim` features.

    `arms` is a count, or a sequence of labels (strings or integers). help(LinUCB) describes the
    keywords. By default `alpha` and `ridge` are 1, and `delta` is for each arm.
    """

    __slots__ = ()

    def __init__(self, dim: int, arms: int | Iterable[Label], **settings: Any) -> None:
        _policies.construct(self, settings, dim=dim, arms=arms)

    def choose(
        self,
        context: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[Label] | None = None,
        per_arm: bool = False,
    ) -> tuple[Any, Any]:
        """Return what `select` would, and its chance: the pair, or two (n,) arrays, for a log."""
        offer = read_offer(self, context, None, per_arm, available, exclude)
        return _per_arm.choose(self, offer)

    def probabilities(
        self,
        context: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[Label] | None = None,
        per_arm: bool = False,
    ) -> Floats:
        """Return the chance that `select` picks each arm, shaped as `ucb` is.

        The random stream does not move.
        """
        offer = read_offer(self, context, None, per_arm, available, exclude)
        return _per_arm.probabilities(self, offer)

    def ucb(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's upper bound: (K,), or (n, K) for a batch. Columns follow `arms`."""
        return compiled(self).ucb_arms(*read_contexts(self, context, None, per_arm))


@public
@with_fast_calls(**FAST_CALLS)
class DisjointLinTS(DisjointPolicy, _settings.Noisy):
    """Thompson sampling with one model for each arm, deciding on a context of `dim` features.

    A decision scores each arm as mean + noise·width·ξ, with a new standard normal ξ. `arms` is as
    in DisjointLinUCB, and the keywords are LinTS's.
    """

    __slots__ = ()

    def __init__(self, dim: int, arms: int | Iterable[Label], **settings: Any) -> None:
        _policies.construct(self, settings, dim=dim, arms=arms)

    def choose(
        self,
        context: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[Label] | None = None,
        per_arm: bool = False,
        draws: int = 1000,
    ) -> tuple[Any, Any]:
        """Return what `select` would, and its chance: the pair, or two (n,) arrays, for a log.

        The arm is a sample from `probabilities`, so the chance is exact for this decision.
        """
        offer = read_offer(self, context, None, per_arm, available, exclude)
        return _per_arm.choose(self, offer, draws)

    def probabilities(
        self,
        context: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[Label] | None = None,
        per_arm: bool = False,
        draws: int = 1000,
    ) -> Floats:
        """Return each arm's share of `draws` draws, mixed with `epsilon`, shaped as `mean` is.

        The random stream does not move.
        """
        offer = read_offer(self, context, None, per_arm, available, exclude)
        return _per_arm.probabilities(self, offer, draws)
