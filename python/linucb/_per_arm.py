"""The policies with a model for each labelled arm."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linucb import _indexes, _inputs, _policies, _settings
from linucb._arm_set import refuse_retired
from linucb._columns import read_features, remember
from linucb._facade import with_fast_calls
from linucb._indexes import NO_INDEX
from linucb._policies import ManyModels, compiled, public, reading
from linucb._types import Floats, Label

P = TypeVar("P", bound="PerArmPolicy")


class PerArmPolicy(ManyModels):
    """The calls that DisjointLinUCB and HybridLinUCB share."""

    __slots__ = ()
    arms: list[Label] = reading(lambda core: core.arms(), "The labels, in order of insertion.")

    def add_arm(self, label: Label) -> None:
        """Add an untrained arm, last in `arms`."""
        compiled(self).add_arm(_inputs.label(label, "label"))

    def remove_arm(self, label: Label) -> None:
        """Remove an arm and its model."""
        compiled(self).remove_arm(_inputs.label(label, "label"))

    def merge(self: P, other: P, add_arms: bool = True) -> None:
        """Add the observations of another policy of the same class, dimensions and prior.

        Arms are joined by label. Those that this policy lacks are added, or with `add_arms=False`
        skipped. The prior is counted once, and `other` is left as it is. O(d³) for each arm.
        """
        adds = add_arms is None or _inputs.flag(add_arms, "add_arms")
        _policies.merge(self, other, add_arms=adds)


def _contexts(
    policy: PerArmPolicy, context: Any, shared: Any, per_arm: Any, available: Any = None
) -> tuple[Any, ...]:
    """Return the core's first three arguments. `available` only has its arm labels checked."""
    own = _inputs.flag(per_arm, "per_arm")
    shapes = "(K, d) or (n, K, d), with per_arm=True" if own else "(d,) or (n, d)"
    x, _ = read_features(policy, context, "context", [1 + own, 2 + own], shapes)
    z, batch = shared, x.ndim == 2 + own
    if isinstance(policy, HybridLinUCB):
        shapes = "(n, K, shared_dim)" if batch else "(K, shared_dim)"
        z, _ = read_features(policy, shared, "shared", [2 + batch], shapes)
    if (own and x is not context) or z is not shared or available is not None:
        rows = context if own else None
        _indexes.check_arms(compiled(policy).arms, batch, rows, shared, available)
    return x, z, own


def _offer(
    policy: PerArmPolicy, context: Any, shared: Any, per_arm: Any, available: Any, exclude: Any
) -> tuple[Any, ...]:
    """Return the arguments of a choice, as the core takes them."""
    labelled = None if type(available) is np.ndarray else available
    x, shared, own = _contexts(policy, context, shared, per_arm, labelled)
    mask = _inputs.mask(available, x.ndim - own)
    if labelled is not None and mask is not None and mask.ndim == 2:
        _indexes.check_rows(context=context, available=available)
    excluded = None if exclude is None else _inputs.labels(exclude, "exclude", ordered=False)
    if own:
        refuse_retired(context, "context")
    return x, shared, own, mask, excluded


def _select(policy: PerArmPolicy, offer: tuple[Any, ...]) -> Any:
    return _labels(compiled(policy).select_arms(*offer))


def _top_k(policy: PerArmPolicy, offer: tuple[Any, ...], k: Any, fill: Any) -> Any:
    padding = None if fill is None else _inputs.label(fill, "fill")
    return _labels(compiled(policy).top_arms(*offer, _inputs.integer(k, "k"), padding))


def _labels(best: Any) -> Any:
    return _inputs.label_array(*best) if isinstance(best, tuple) else best


def _update(
    policy: PerArmPolicy, arm: Any, context: Any, shared: Any, reward: Any, weight: Any
) -> None:
    x, columns = read_features(policy, context, "context", [1, 2], "(d,) or (n, d)", policy.dim)
    z = shared
    if isinstance(policy, HybridLinUCB):
        shapes = "(n, shared_dim)" if x.ndim == 2 else "(shared_dim,)"
        z, more = read_features(policy, shared, "shared", [x.ndim], shapes, policy.shared_dim)
        columns |= more
    if x.ndim == 1:
        compiled(policy).learn_arm(
            _inputs.label(arm, "arm"), x, z, *_inputs.outcome(reward, weight)
        )
    else:
        arms = _inputs.labels([arm] * len(x) if _inputs.is_label(arm) else arm, "arm")
        outcomes = _inputs.outcomes(x, reward, weight)
        if not {type(context), type(shared), type(reward), type(weight)} <= NO_INDEX:
            _indexes.check_rows(
                arm=arm, context=context, shared=shared, reward=reward, weight=weight
            )
        compiled(policy).learn_arms(arms, x, z, *outcomes)
    remember(policy, columns)


_FAST_CALLS = {
    "select": "select_arms",
    "top_k": "top_arms",
    "ucb": "ucb_arms",
    "update": "learn_arm",
}


@public
@with_fast_calls(**_FAST_CALLS)
class DisjointLinUCB(PerArmPolicy, _settings.RadiusRule):
    """One LinUCB model for each arm, deciding on a context of `dim` features.

    `arms` is a count, or a sequence of labels (strings or integers). The keywords are LinUCB's,
    and `delta` is for each arm.
    """

    __slots__ = ()

    def __init__(self, dim: int, arms: int | Iterable[Label], **settings: Any) -> None:
        _policies.construct(self, settings, dim=dim, arms=arms)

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
        return _select(self, _offer(self, context, None, per_arm, available, exclude))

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
        return _top_k(self, _offer(self, context, None, per_arm, available, exclude), k, fill)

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
        _update(self, arm, context, None, reward, weight)

    def ucb(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's upper bound: (K,), or (n, K) for a batch. Columns follow `arms`."""
        return compiled(self).ucb_arms(*_contexts(self, context, None, per_arm))

    def mean(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's estimated reward, shaped as `ucb` is."""
        return compiled(self).mean_arms(*_contexts(self, context, None, per_arm))

    def width(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's width, without the radius, shaped as `ucb` is."""
        return compiled(self).width_arms(*_contexts(self, context, None, per_arm))


@public
@with_fast_calls(**_FAST_CALLS)
class HybridLinUCB(PerArmPolicy, _settings.FixedRadius):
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
        return _select(self, _offer(self, context, shared, per_arm, available, exclude))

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
        return _top_k(self, _offer(self, context, shared, per_arm, available, exclude), k, fill)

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
        _update(self, arm, context, shared, reward, weight)

    def ucb(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """As DisjointLinUCB.ucb, with `shared` as in `select`."""
        return compiled(self).ucb_arms(*_contexts(self, context, shared, per_arm))

    def mean(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's estimated reward, shaped as `ucb` is."""
        return compiled(self).mean_arms(*_contexts(self, context, shared, per_arm))

    def width(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's width, without the radius, shaped as `ucb` is."""
        return compiled(self).width_arms(*_contexts(self, context, shared, per_arm))
