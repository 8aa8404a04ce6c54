"""Reading a log, for `evaluate` and `replay`. docs/logs.md gives its forms."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _input
from .._policies.arms import ArmSet, require_plain_rows, retired_in
from .._policies.crossed import Crossed
from .._policies.hybrid import HybridLinUCB
from .._policies.linear import FeaturePolicy
from .._policies.per_arm import PerArmPolicy
from .._policies.vector import VectorLinUCB
from .._types import Bools, Floats, Ints
from .actions import ArmNames, Outcomes, is_of_slates, read_outcomes
from .blocks import LogArray, read_in_blocks
from .offers import Offers, checked_offers

OurPolicy = FeaturePolicy | PerArmPolicy
_OUTCOMES = ("actions", "rewards", "propensities")


@dataclass(frozen=True)
class Log:
    """A checked log of n rows and K arms. What was not given is None.

    Attributes:
        shape: (n, K).
        contexts: (n, d), (n, K, d), or the users of a log with items, (n, p). Without users p is 0.
        shared: The hybrid model's features, (n, K, shared_dim).
        items: (K, q): an array, or an ArmSet without column names.
        members: The member of a vector who decides in each row, (n,).
        table: The judged policy's probabilities, unless it is one of ours.
        predictions: The user's own reward model.
        has_slates: Whether the actions were given with an axis for the places.
        columns: The checked column names, for a policy that learns from the log to remember.
    """

    shape: tuple[int, int]
    contexts: Any
    shared: Any
    items: Any
    members: Any
    table: LogArray | None
    predictions: LogArray | None
    offers: Offers
    outcomes: Outcomes
    has_slates: bool
    columns: dict[str, _input.Names]

    @property
    def places(self) -> int:
        """k, the length of a slate."""
        return int(self.outcomes.actions.shape[1])

    @property
    def is_stacked(self) -> bool:
        """Whether each row has a matrix of arms."""
        return self.contexts is not None and len(self.contexts.shape) == 3

    @property
    def has_named_arms(self) -> bool:
        """Whether the arms have no features of their own, apart from `shared`."""
        return self.items is None and not self.is_stacked

    @property
    def has_users(self) -> bool:
        """Whether a log with items crosses them with a user in each row."""
        return bool(self.contexts.shape[1])

    @property
    def crossed_dim(self) -> int:
        """The features of an arm, in a log with items."""
        return int(max(1, self.contexts.shape[1]) * self.items.shape[1])

    @property
    def width(self) -> int:
        """The most features that are held for one row."""
        if self.contexts is None:
            return 0
        if self.items is not None:
            return self.crossed_dim
        shared = 0 if self.shared is None else math.prod(self.shared.shape[1:])
        return int(max(math.prod(self.contexts.shape[1:]), shared))

    @property
    def table_width(self) -> int:
        """The most values that are held for one row while its chances are."""
        is_dense = self.table is not None or self.predictions is not None
        return max(self.width, self.places * (self.shape[1] if is_dense else self.offers.width))


class Place:
    """One place of a log's slates, which is a log of single choices. Each array is (n,)."""

    def __init__(self, log: Log, number: int) -> None:
        actions, rewards, propensities, is_shown = log.outcomes
        self.log, self.number = log, number
        self.actions: Ints = np.ascontiguousarray(actions[:, number])
        self.rewards: Floats = np.ascontiguousarray(rewards[:, number])
        self.is_shown: Bools = np.ascontiguousarray(is_shown[:, number])
        self.propensities: Any = (
            None if propensities is None else np.ascontiguousarray(propensities[:, number])
        )

    @property
    def lists_action_first(self) -> bool:
        """Whether each row's matrix starts with the arms that were shown, as some logs are kept."""
        return self.log.is_stacked and bool((self.actions[self.is_shown] == self.number).all())

    @property
    def unlogged_arms(self) -> Ints:
        """The arms that this place never shows. There are none if `lists_action_first`."""
        counts = np.bincount(self.actions[self.is_shown], minlength=self.log.shape[1])
        return np.empty(0, np.int64) if self.lists_action_first else np.flatnonzero(counts == 0)


def read_log(policy: Any, given: Mapping[str, Any]) -> Log:
    """Read the `locals()` of a call, for one of our policies or a table of probabilities."""
    contexts, shared, arms = given["contexts"], given["shared"], given["arms"]
    if isinstance(contexts, Crossed):
        raise ValueError("contexts cannot be a Crossed: pass its users, and its items as arms")
    require_plain_rows(contexts, "contexts")
    is_ours, has_slates = isinstance(policy, OurPolicy), is_of_slates(given["actions"])
    per_place = "(n, k, K), for slates" if has_slates else "(n, K), if it is an array"
    table = None if is_ours else read_in_blocks(policy, "policy", per_place)
    if contexts is None and arms is not None:
        contexts = np.empty((len(given["actions"]), 0))
    x = z = predictions = None
    if is_ours or contexts is not None:
        x = read_in_blocks(contexts, "contexts", _context_shapes(policy, shared, arms))
        z = None if shared is None else read_in_blocks(shared, "shared", "(n, K, shared_dim)")
    if given.get("predictions") is not None:
        shapes = "(n, K)" + " or (n, k, K)" * has_slates
        predictions = read_in_blocks(given["predictions"], "predictions", shapes)
    items = None if arms is None else _input.Input(arms, "arms", "(K,)", _items(arms))
    columns = _checked_columns(policy, x, z, arms) if is_ours else {}

    shape, names = _shape(policy, table, x, items), ArmNames(policy, arms)
    _require_shapes(shape, x, z, items)
    naming = _input.Naming(shape[1], names.has if names.has_labels else None, _input.index_of(arms))
    filters = _input.read_filters(given, naming, is_batch=True)
    filters.pop("fill", None)
    members = _read_members(policy, given.get("members"), shape[0])
    inputs = {"table": table, "contexts": x, "shared": z, "items": items, "members": members}
    inputs = filters | inputs | {"predictions": predictions}
    outcomes = read_outcomes(names, shape, *(given[name] for name in _OUTCOMES))
    labelled = [_input.Input(given[name], name, "(n,)", None) for name in _OUTCOMES]
    parts = dict(
        zip(inputs, _input.align(*inputs.values(), *labelled, **names.order()), strict=False)
    )

    aligned = {name: parts.pop(name) for name in filters}
    offers = checked_offers(aligned, names, shape, retired_in(arms))
    if not has_slates and not (has_arm := offers.counts[0] > 0).all():
        raise ValueError(
            f"{' and '.join(filters) or 'arms'} leaves no arm to choose in row {has_arm.argmin()}"
        )
    log = Log(
        shape, **parts, offers=offers, outcomes=outcomes, has_slates=has_slates, columns=columns
    )
    for array in filter(None, (log.table, log.predictions)):
        expected = shape if array.ndim == 2 else (shape[0], log.places, shape[1])
        if array.shape != expected:
            raise _input.wrong_shape(array.name, str(expected), array)
    return log


def _read_members(policy: Any, members: Any, n: int) -> _input.Input | None:
    """Return the member of each row as an array, if the policy is a vector."""
    if not isinstance(policy, VectorLinUCB):
        if members is not None:
            raise ValueError(
                f"members applies only to a VectorLinUCB, got a {type(policy).__name__}"
            )
        return None
    if members is None:
        raise TypeError("the log of a VectorLinUCB needs members: the one who decides in each row")
    read, has_many = policy._read_members(members)
    values = read.values if has_many else [read] * n
    if len(values) != n:
        raise ValueError(f"members must cover the log's {n} rows, got {len(values)}")
    if policy._compiled.is_open:
        _require_same_type(set(_input.to_list(values)), policy.members)
    array = values if isinstance(values, np.ndarray) else np.array(values, object)
    return _input.Input(members, "members", "(n,)", array)


def _require_same_type(logged: set[Any], known: list[Any]) -> None:
    """Raise if the log has turned the members' integers into strings, or the reverse."""
    if set(map(type, logged)).isdisjoint(map(type, known)):
        for member in set(map(str, logged)).intersection(map(str, known)):
            raise KeyError(
                f"members has {member} in another type than the policy; give the IDs one type"
            )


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
            raise ValueError(f"arms applies only to a LinUCB, a LinTS or a vector, got a {kind}")
        return "(n, p), together with arms"
    if isinstance(policy, FeaturePolicy):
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
    if arms is not None and not contexts.values.shape[1]:
        return policy._check_columns(_input.column_names(arms, "arms"), "arms", "features")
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
        n, *_, k = table.values.shape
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
