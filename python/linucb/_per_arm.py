"""The policies with a model for each labelled arm."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from linucb import _core, _inputs, _settings
from linucb._core import Quantity
from linucb._facade import with_fast_calls
from linucb._policy import Stacked, compiled, construct, features, public, remember
from linucb._types import Floats, Label

if TYPE_CHECKING:
    from typing_extensions import Unpack

Mask = ArrayLike | None
Labels = Iterable[Label] | None


class PerArmPolicy(Stacked):
    """The calls that DisjointLinUCB and HybridLinUCB share."""

    __slots__ = ()

    def add_arm(self, label: Label) -> None:
        """Add an untrained arm, last in `arms`."""
        compiled(self).add_arm(_inputs.label(label, "label"))

    def remove_arm(self, label: Label) -> None:
        """Remove an arm and its model."""
        compiled(self).remove_arm(_inputs.label(label, "label"))

    @property
    def arms(self) -> list[Label]:
        """The labels, as a list, in order of insertion."""
        return compiled(self).arms()


def _require_row_each(array: Any, name: str, count: int) -> None:
    if len(array) != count:
        raise _inputs.wrong_shape(name, f"({count}, K, ...), a row for each context", array)


def _contexts(
    policy: PerArmPolicy, context: Any, shared: Any, per_arm: Any
) -> tuple[Any, Any, bool, bool]:
    """Return the context, the shared features, `per_arm`, and whether they are a batch."""
    if own := _inputs.flag(per_arm, "per_arm"):
        x, _ = features(
            policy, context, "context", [2, 3], "(K, d) or (n, K, d), with per_arm=True"
        )
    else:
        x, _ = features(policy, context, "context", [1, 2], "(d,) or (n, d)")
    batch = x.ndim == 2 + own
    if isinstance(policy, HybridLinUCB):
        shapes = "(n, K, shared_dim)" if batch else "(K, shared_dim)"
        shared, _ = features(policy, shared, "shared", [2 + batch], shapes)
        if batch:
            _require_row_each(shared, "shared", len(x))
    return x, shared, own, batch


def _evaluate(policy: PerArmPolicy, quantity: Quantity, *given: Any) -> Floats:
    return compiled(policy).evaluate_arms(quantity, *_contexts(policy, *given)[:3])


def _rank(
    policy: PerArmPolicy, k: int | None, available: Mask, exclude: Labels, *given: Any
) -> Any:
    """Return the best arm of each decision or, with `k`, the best k."""
    x, shared, own, batch = _contexts(policy, *given)
    mask = _inputs.mask(available, 1 + batch)
    if mask is not None:
        if mask.ndim == 2:
            _require_row_each(mask, "available", len(x))
        names = _inputs.column_names(available, "available")
        if not _inputs.are_unnamed(names) and _inputs.is_reordering(
            names, tuple(map(str, policy.arms))
        ):
            raise ValueError("available is labelled with the arms, but not in the order of `arms`")
    excluded = [] if exclude is None else _inputs.labels(exclude, "exclude", ordered=False)
    positions, labels, dtype = compiled(policy).rank_arms(x, shared, own, k, mask, excluded)
    if k is None and not batch:
        return labels[0]
    best = _inputs.label_array(positions, labels, dtype)
    return best.reshape(-1, k) if batch and k else best


def _update(
    policy: PerArmPolicy, arm: Any, context: Any, shared: Any, reward: Any, weight: Any
) -> None:
    core, hybrid = compiled(policy), isinstance(policy, HybridLinUCB)
    x, columns = features(policy, context, "context", [1, 2], "(d,) or (n, d)")
    batch = x.ndim == 2 or not x.size
    if hybrid:
        ndims = [1, 2] if not x.size else [x.ndim]
        shared, more = features(
            policy, shared, "shared", ndims, "(n, shared_dim)" if batch else "(shared_dim,)"
        )
        columns |= more
    if batch:
        x, shared = (
            _inputs.batch(x, core.dim),
            _inputs.batch(shared, core.shared_dim()) if hybrid else None,
        )
        outcomes = _inputs.outcomes(reward, weight, len(x))
        # One label may stand for every row.
        arms = (
            [_inputs.label(arm, "arm")] * len(x)
            if _inputs.is_label(arm)
            else _inputs.labels(arm, "arm")
        )
        core.learn_arms(arms, x, shared, *outcomes)
    elif hybrid:
        core.learn_hybrid(_inputs.label(arm, "arm"), x, shared, *_inputs.outcome(reward, weight))
    else:
        core.learn_disjoint(_inputs.label(arm, "arm"), x, *_inputs.outcome(reward, weight))
    remember(policy, columns)


@public
@with_fast_calls(
    select=_core.fast_select_disjoint, ucb=_core.fast_ucb_disjoint, update=_core.fast_learn_disjoint
)
class DisjointLinUCB(PerArmPolicy, _settings.RadiusRule):
    """One LinUCB model for each arm, deciding on a context of `dim` features.

    `arms` is a count, or a sequence of labels (strings or integers). The keywords are LinUCB's,
    and `delta` is for each arm.
    """

    __slots__ = ()

    def __init__(
        self,
        dim: int,
        arms: int | Iterable[Label],
        **settings: "Unpack[_settings.RadiusRuleKeywords]",
    ) -> None:
        construct(self, settings, dim=dim, arms=arms)

    def select(
        self,
        context: ArrayLike,
        *,
        available: Mask = None,
        exclude: Labels = None,
        per_arm: bool = False,
    ) -> Any:
        """Return the best arm's label for a (d,) context, or an (n,) array of labels for (n, d).

        With `per_arm=True` each arm sees its own features: (K, d) or (n, K, d). `available` holds
        booleans, (K,) or (n, K), and `exclude` labels.
        """
        return _rank(self, None, available, exclude, context, None, per_arm)

    def top_k(
        self,
        context: ArrayLike,
        k: int,
        *,
        available: Mask = None,
        exclude: Labels = None,
        per_arm: bool = False,
    ) -> _inputs.Array:
        """Return the labels of the `k` best arms, best first: (k,), or (n, k) for a batch.

        One decision may come up short; in a batch that is a ValueError. The rest is as in `select`.
        """
        return np.asarray(
            _rank(self, _inputs.integer(k, "k"), available, exclude, context, None, per_arm)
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

        `weight` ≥ 0, a number or (n,), is a precision.
        """
        _update(self, arm, context, None, reward, weight)

    def ucb(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's upper bound: (K,), or (n, K) for a batch. Columns follow `arms`."""
        return _evaluate(self, Quantity.ucb, context, None, per_arm)

    def mean(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's estimated reward, shaped as `ucb` is."""
        return _evaluate(self, Quantity.mean, context, None, per_arm)

    def width(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's width, without the radius, shaped as `ucb` is."""
        return _evaluate(self, Quantity.width, context, None, per_arm)


@public
@with_fast_calls(select=_core.fast_select_hybrid, update=_core.fast_learn_hybrid)
class HybridLinUCB(PerArmPolicy, _settings.FixedRadius):
    """reward = ⟨shared, θ₀⟩ + ⟨context, θₐ⟩: a part for all arms and one for each (Li et al. 2010).

    Its calls are DisjointLinUCB's, with `shared` after `context`.
    """

    __slots__ = ()

    def __init__(
        self,
        dim: int,
        shared_dim: int,
        arms: int | Iterable[Label],
        **settings: "Unpack[_settings.FixedRadiusKeywords]",
    ) -> None:
        construct(self, settings, dim=dim, shared_dim=shared_dim, arms=arms)

    def select(
        self,
        context: ArrayLike,
        shared: ArrayLike,
        *,
        available: Mask = None,
        exclude: Labels = None,
        per_arm: bool = False,
    ) -> Any:
        """As DisjointLinUCB.select. `shared` is (K, shared_dim) or (n, K, shared_dim)."""
        return _rank(self, None, available, exclude, context, shared, per_arm)

    def top_k(
        self,
        context: ArrayLike,
        shared: ArrayLike,
        k: int,
        *,
        available: Mask = None,
        exclude: Labels = None,
        per_arm: bool = False,
    ) -> _inputs.Array:
        """As DisjointLinUCB.top_k, with `shared` as in `select`."""
        return np.asarray(
            _rank(self, _inputs.integer(k, "k"), available, exclude, context, shared, per_arm)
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
        """As DisjointLinUCB.update. `shared`, the played arm's, is (shared_dim,) or n such."""
        _update(self, arm, context, shared, reward, weight)

    def ucb(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's upper bound: (K,), or (n, K) for a batch. Columns follow `arms`."""
        return _evaluate(self, Quantity.ucb, context, shared, per_arm)

    def mean(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's estimated reward, shaped as `ucb` is."""
        return _evaluate(self, Quantity.mean, context, shared, per_arm)

    def width(self, context: ArrayLike, shared: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's width, without the radius, shaped as `ucb` is."""
        return _evaluate(self, Quantity.width, context, shared, per_arm)

    @property
    def shared_dim(self) -> int:
        """The number of shared features."""
        return compiled(self).shared_dim()

    @property
    def shared_theta(self) -> Floats:
        """The estimate of the shared part, (shared_dim,)."""
        return compiled(self).shared_theta()
