"""Reading a log, for `evaluate` and `replay`. docs/logs.md gives its forms."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core, _input
from .._policies.arms import ArmSet, refuse_retired
from .._policies.crossed import Crossed
from .._policies.hybrid import HybridLinUCB
from .._policies.linear import LinearPolicy
from .._policies.per_arm import PerArmPolicy
from .._types import Bools, Floats, Ints
from .actions import read_actions
from .blocks import LogArray, read_in_blocks

OurPolicy = LinearPolicy | PerArmPolicy
KINDS = "a LinUCB, LinTS, DisjointLinUCB, DisjointLinTS or HybridLinUCB"


@dataclass(frozen=True)
class Log:
    """A checked log of n rows and K arms. What was not given is None.

    Attributes:
        shape: (n, K).
        contexts: (n, d), (n, K, d), or a crossed log's users, (n, p).
        shared: The hybrid model's features, (n, K, shared_dim).
        items: A crossed log's items, (K, q): an array, or an ArmSet without column names.
        table: The judged policy's probabilities, (n, K), unless it is one of ours.
        available: The arms that the judged policy may choose, (n, K).
        actions: The position of each row's arm, (n,).
        columns: The checked column names, for a policy that learns from the log to remember.
    """

    shape: tuple[int, int]
    contexts: Any
    shared: Any
    items: Any
    table: LogArray | None
    available: Bools | None
    actions: Ints
    rewards: Floats
    propensities: Floats | None
    columns: dict[str, _input.Names]

    @property
    def is_stacked(self) -> bool:
        """Whether each row has a matrix of arms."""
        return self.contexts is not None and len(self.contexts.shape) == 3

    @property
    def has_named_arms(self) -> bool:
        """Whether the arms have no features of their own, apart from `shared`."""
        return self.items is None and not self.is_stacked

    @property
    def lists_action_first(self) -> bool:
        """Whether each row's matrix starts with the arm that was shown, as some logs are kept."""
        return self.is_stacked and not self.actions.any()

    @property
    def unlogged_arms(self) -> Ints:
        """The arms that the log never shows. Positions that follow the action are no arms."""
        counts = np.bincount(self.actions, minlength=self.shape[1])
        return np.empty(0, np.int64) if self.lists_action_first else np.flatnonzero(counts == 0)

    @property
    def width(self) -> int:
        """The most features that are held for one row."""
        if self.contexts is None:
            return 0
        per_feature = 1 if self.items is None else self.items.shape[1]
        shared = 0 if self.shared is None else math.prod(self.shared.shape[1:])
        return int(max(math.prod(self.contexts.shape[1:]) * per_feature, shared))


def read_log(
    policy: Any,
    contexts: Any,
    actions: Any,
    rewards: Any,
    propensities: Any,
    *,
    shared: Any,
    arms: Any,
    available: Any = None,
) -> Log:
    """Read a log in the form that suits `policy`: one of ours, or a table of probabilities."""
    if isinstance(contexts, Crossed):
        raise ValueError("contexts cannot be a Crossed: pass its users, and its items as arms")
    refuse_retired(contexts, "contexts")
    is_ours = isinstance(policy, OurPolicy)
    table = None if is_ours else read_in_blocks(policy, "policy", "(n, K), if it is an array")
    x = z = None
    if is_ours or contexts is not None:
        x = read_in_blocks(contexts, "contexts", _context_shapes(policy, shared, arms))
        z = None if shared is None else read_in_blocks(shared, "shared", "(n, K, shared_dim)")
    items = None if arms is None else _input.Input(arms, "arms", "(K,)", _items(arms))
    columns = _checked_columns(policy, x, z, arms) if is_ours else {}

    shape = _shape(policy, table, x, items)
    _require_shapes(shape, x, z, items)
    inputs = {
        "available": _input.read_mask(available, batch=True),
        "table": table,
        "contexts": x,
        "shared": z,
        "items": items,
        "actions": read_actions(policy, actions),
        "rewards": _per_row(rewards, "rewards"),
        "propensities": None if propensities is None else _propensities(propensities, shape[0]),
    }
    parts = dict(zip(inputs, _aligned(policy, *inputs.values()), strict=True))
    if available is not None:
        parts["available"] = _mask_for_each_row(parts["available"], shape)

    _core.check_outcomes(*shape, parts["actions"], parts["rewards"], parts["propensities"])
    return Log(shape, **parts, columns=columns)


def _context_shapes(policy: Any, shared: Any, arms: Any) -> str:
    """Return the shapes that `contexts` may have, and raise if `shared` or `arms` is misplaced."""
    kind = type(policy).__name__
    if shared is not None and arms is not None:
        raise ValueError("give shared, for the hybrid model, or arms, for a crossed log; not both")
    if isinstance(policy, HybridLinUCB):
        if shared is None:
            raise TypeError("the log of a HybridLinUCB needs shared, of shape (n, K, shared_dim)")
    elif shared is not None and isinstance(policy, OurPolicy):
        raise ValueError(f"shared applies only to a HybridLinUCB, got a {kind}")
    if arms is not None:
        if isinstance(policy, PerArmPolicy):
            raise ValueError(f"arms applies only to a LinUCB or a LinTS, got a {kind}")
        return "(n, p), together with arms"
    if isinstance(policy, LinearPolicy):
        return "(n, K, d); or (n, p) together with arms"
    if isinstance(policy, PerArmPolicy) or shared is not None:
        return "(n, d)"
    return "(n, d) or (n, K, d)"


def _items(arms: Any) -> Any:
    """Return the items of a crossed log as a Crossed keeps them, which the core reads in place."""
    if not isinstance(arms, ArmSet | Crossed):
        arms = LogArray(arms, "arms", "(K, q)")[:]
    return Crossed([1], arms)._items


def _checked_columns(
    policy: OurPolicy, contexts: Any, shared: _input.Input | None, arms: Any
) -> dict[str, _input.Names]:
    """Raise unless the log's column names are those that the policy has learned from."""
    if arms is not None:
        names = _input.crossed_names(contexts.columns, _input.column_names(arms, "arms"))
        return policy._check_columns(names, "contexts crossed with arms", "features")
    checked = policy._check_columns(contexts.columns, "contexts", "features")
    if shared is not None:
        checked = checked | policy._check_columns(shared.columns, "shared", "shared")
    return checked


def _shape(policy: Any, table: Any, contexts: Any, items: Any) -> tuple[int, int]:
    """Return the numbers of rows and of arms, from the Inputs that the log has."""
    if table is not None:
        n, k = table.values.shape
    elif isinstance(policy, PerArmPolicy):
        n, k = contexts.values.shape[0], policy._compiled.size()
    elif items is not None:
        n, k = contexts.values.shape[0], len(items.values)
    else:
        n, k, _ = contexts.values.shape
    if not n:
        raise ValueError("the log has no rows")
    return n, k


def _require_shapes(shape: tuple[int, int], *features: _input.Input | None) -> None:
    """Raise unless the axes that come before the features cover the log's rows and arms."""
    sizes = {"rows": shape[0], "arms": shape[1]}
    for part in filter(None, features):
        axes, actual = ["arms"] if part.name == "arms" else ["rows", "arms"], part.values.shape
        for axis, size in zip(axes, actual[:-1], strict=False):
            if size != sizes[axis]:
                raise ValueError(
                    f"{part.name} must cover the log's {sizes[axis]} {axis}, got shape {actual}"
                )


def _per_row(value: Any, name: str) -> _input.Input:
    numbers = _input.shaped(value, name, "(n,)").astype(float, copy=False)
    return _input.Input(value, name, "(n,)", numbers)


def _propensities(value: Any, n: int) -> _input.Input:
    numbers = _input.shaped(value, "propensities", "() or (n,)")
    return _per_row(value if numbers.ndim else np.full(n, numbers), "propensities")


def _aligned(policy: Any, *inputs: _input.Input | None) -> list[Any]:
    """Return the values of a log's arguments, aligned with each other and the policy's arms."""
    if isinstance(policy, PerArmPolicy):
        return _input.align(*inputs, arms=policy._compiled.arms)
    if not isinstance(policy, LinearPolicy) and (names := _input.column_names(policy, "policy")):
        return _input.align(*inputs, arms=lambda: names, source="the policy's columns")
    return _input.align(*inputs)


def _mask_for_each_row(mask: Bools, shape: tuple[int, int]) -> Bools:
    if mask.shape not in (shape, shape[1:]):
        raise _input.wrong_shape("available", f"{shape} or {shape[1:]}", mask)
    mask = np.broadcast_to(mask, shape)
    if not (has_arm := mask.any(axis=1)).all():
        raise ValueError(f"available leaves no arm to choose in row {has_arm.argmin()}")
    return mask
