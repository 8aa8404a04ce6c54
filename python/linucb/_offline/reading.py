"""From the arguments of `evaluate` or `replay` to a Log."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _input
from .._policies.arms import ArmSet, require_plain_rows, retired_in
from .._policies.crossed import Crossed
from .._policies.hybrid import HybridLinUCB
from .._policies.linear import FeaturePolicy
from .._policies.per_arm import PerArmPolicy
from .._policies.vector import VectorLinUCB
from .blocks import LogArray
from .log import Log, OurPolicy
from .names import ArmNames
from .offers import checked_offers
from .outcomes import is_of_slates, read_outcomes

_OUTCOMES = ("actions", "rewards", "propensities")


def read_log(policy: Any, given: Mapping[str, Any]) -> Log:
    """Read the `locals()` of a call, for one of our policies or a table of probabilities."""
    arms, has_slates = given["arms"], is_of_slates(given["actions"])
    inputs = _read_arrays(policy, given, has_slates)
    columns = _checked_columns(policy, inputs["contexts"], inputs["shared"], arms)
    shape, names = _checked_shape(policy, inputs), ArmNames(policy, arms)
    has_label = None if names.are_positions else names.has
    naming = _input.Naming(shape[1], has_label, _input.index_of(arms))
    filters = _input.read_filters(given, naming, shape[0], is_log=True)
    filters.pop("fill", None)
    inputs["members"] = _read_members(policy, given.get("members"), shape[0])
    outcomes = read_outcomes(names, shape, has_slates, *(given[name] for name in _OUTCOMES))

    # The outcomes take part in `align` only so that their pandas indexes are compared.
    indexes = {name: _input.Input(given[name], name, "(n,)", None) for name in _OUTCOMES}
    labelled = filters | inputs | indexes
    values = _input.align(*labelled.values(), arms=names.labels, source=names.source)
    aligned = dict(zip(labelled, values, strict=True))

    offers = checked_offers(aligned, names, shape, retired_in(arms))
    if not has_slates and not (has_arm := offers.counts[0] > 0).all():
        raise ValueError(
            f"{' and '.join(filters) or 'arms'} leaves no arm to choose in row {has_arm.argmin()}"
        )
    arrays = {name: aligned[name] for name in inputs}
    log = Log(
        shape, **arrays, offers=offers, outcomes=outcomes, has_slates=has_slates, columns=columns
    )
    for array in filter(None, (log.table, log.predictions)):
        expected = shape if array.ndim == 2 else (shape[0], log.places, shape[1])
        if array.shape != expected:
            raise _input.wrong_shape(array.name, str(expected), array)
    return log


def _read_arrays(policy: Any, given: Mapping[str, Any], has_slates: bool) -> dict[str, Any]:
    """Return an Input or None for each array of features or chances, under its name in a Log."""
    contexts, shared, arms = given["contexts"], given["shared"], given["arms"]
    if isinstance(contexts, Crossed):
        raise ValueError("contexts cannot be a Crossed: pass its users, and its items as arms")
    require_plain_rows(contexts, "contexts")
    table_shapes = "(n, k, K), for slates" if has_slates else "(n, K), if it is an array"
    table = None if isinstance(policy, OurPolicy) else _in_blocks(policy, "policy", table_shapes)
    if contexts is None:
        contexts = np.empty((len(given["actions"]) if table is None else table.values.shape[0], 0))
    prediction_shapes = "(n, K) or (n, k, K)" if has_slates else "(n, K)"
    return {
        "table": table,
        "contexts": _in_blocks(contexts, "contexts", _context_shapes(policy, shared, arms)),
        "shared": _in_blocks(shared, "shared", "(n, K, shared_dim)"),
        "items": None if arms is None else _input.Input(arms, "arms", "(K,)", _items(arms)),
        "predictions": _in_blocks(given.get("predictions"), "predictions", prediction_shapes),
    }


def _in_blocks(value: Any, name: str, shapes: str) -> _input.Input | None:
    """Return an Input whose values are a LogArray, if the argument was given."""
    if value is None:
        return None
    return _input.Input(value, name, shapes, LogArray(value, name, shapes))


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
    policy: Any, contexts: _input.Input, shared: _input.Input | None, arms: Any
) -> dict[str, _input.Names]:
    """Raise unless the log's column names are those that the policy has learned from."""
    if not isinstance(policy, OurPolicy):
        return {}
    if arms is None:
        checked = policy._check_columns(contexts.columns, "contexts")
        if shared is not None:
            checked |= policy._check_columns(shared.columns, "shared", "shared")
        return checked
    columns = _input.column_names(arms, "arms")
    if not contexts.values.shape[1]:
        return policy._check_columns(columns, "arms")
    crossed = _input.crossed_names(contexts.columns, columns)
    return policy._check_columns(crossed, "contexts crossed with arms")


def _checked_shape(policy: Any, inputs: dict[str, Any]) -> tuple[int, int]:
    """Return (n, K). Raise unless each array of features covers that many rows and arms."""
    table, contexts, items = inputs["table"], inputs["contexts"], inputs["items"]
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
    for part in filter(None, (contexts, inputs["shared"], items)):
        axes = {"arms": k} if part is items else {"rows": n, "arms": k}
        actual = part.values.shape
        for (axis, expected), size in zip(axes.items(), actual[:-1], strict=False):
            if size != expected:
                raise ValueError(
                    f"{part.name} must cover the log's {expected} {axis}, got shape {actual}"
                )
    return n, k
