"""What the policies with a model for each labelled arm share."""

from typing import Any, TypeVar

import numpy as np

from linucb._input import convert as _inputs
from linucb._input import indexes as _indexes
from linucb._input.indexes import NO_INDEX
from linucb._policies import base as _policies
from linucb._policies.arm_set import refuse_retired
from linucb._policies.base import ManyModels, compiled, reading
from linucb._policies.columns import read_features, remember
from linucb._types import Floats, Label

P = TypeVar("P", bound="PerArmPolicy")


class PerArmPolicy(ManyModels):
    """The calls that do not depend on the kind of context."""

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


def is_hybrid(policy: PerArmPolicy) -> bool:
    """Whether its calls take `shared`."""
    return policy._kind == "HybridLinUCB"


def read_contexts(
    policy: PerArmPolicy, context: Any, shared: Any, per_arm: Any, available: Any = None
) -> tuple[Any, ...]:
    """Return the core's first three arguments. `available` only has its arm labels checked."""
    own = _inputs.flag(per_arm, "per_arm")
    shapes = "(K, d) or (n, K, d), with per_arm=True" if own else "(d,) or (n, d)"
    x, _ = read_features(policy, context, "context", [1 + own, 2 + own], shapes)
    z, batch = shared, x.ndim == 2 + own
    if is_hybrid(policy):
        shapes = "(n, K, shared_dim)" if batch else "(K, shared_dim)"
        z, _ = read_features(policy, shared, "shared", [2 + batch], shapes)
    if (own and x is not context) or z is not shared or available is not None:
        rows = context if own else None
        _indexes.check_arms(compiled(policy).arms, batch, rows, shared, available)
    return x, z, own


def read_offer(
    policy: PerArmPolicy, context: Any, shared: Any, per_arm: Any, available: Any, exclude: Any
) -> tuple[Any, ...]:
    """Return the arguments of a choice, as the core takes them."""
    labelled = None if type(available) is np.ndarray else available
    x, shared, own = read_contexts(policy, context, shared, per_arm, labelled)
    mask = _inputs.mask(available, x.ndim - own)
    if labelled is not None and mask is not None and mask.ndim == 2:
        _indexes.check_rows(context=context, available=available)
    excluded = None if exclude is None else _inputs.labels(exclude, "exclude", ordered=False)
    if own:
        refuse_retired(context, "context")
    return x, shared, own, mask, excluded


def _labels(best: Any) -> Any:
    return _inputs.labelled(*best) if isinstance(best, tuple) and len(best) > 2 else best


# These do the work of the public methods of the same names.


def select(policy: PerArmPolicy, offer: tuple[Any, ...]) -> Any:
    return _labels(compiled(policy).select_arms(*offer))


def choose(policy: PerArmPolicy, offer: tuple[Any, ...], draws: Any = None) -> Any:
    return _labels(compiled(policy).choose_arms(*offer, _inputs.draws(draws)))


def probabilities(policy: PerArmPolicy, offer: tuple[Any, ...], draws: Any = None) -> Floats:
    return compiled(policy).chances_of_arms(*offer, _inputs.draws(draws))


def top_k(policy: PerArmPolicy, offer: tuple[Any, ...], k: Any, fill: Any) -> Any:
    padding = None if fill is None else _inputs.label(fill, "fill")
    return _labels(compiled(policy).top_arms(*offer, _inputs.integer(k, "k"), padding))


def update(
    policy: PerArmPolicy, arm: Any, context: Any, shared: Any, reward: Any, weight: Any
) -> None:
    x, columns = read_features(policy, context, "context", [1, 2], "(d,) or (n, d)", policy.dim)
    z = shared
    if is_hybrid(policy):
        shapes = "(n, shared_dim)" if x.ndim == 2 else "(shared_dim,)"
        z, more = read_features(
            policy, shared, "shared", [x.ndim], shapes, compiled(policy).shared_dim
        )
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


FAST_CALLS = {
    "select": "select_arms",
    "choose": "choose_arms",
    "top_k": "top_arms",
    "update": "learn_arm",
}
