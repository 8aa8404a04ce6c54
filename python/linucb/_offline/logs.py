"""Reading a log, for `evaluate` and `replay`. docs/logs.md gives its forms."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from linucb import _core
from linucb._input import convert as _inputs
from linucb._input import libraries as _libraries
from linucb._input.errors import place
from linucb._policies.base import compiled
from linucb._policies.crossed import Crossed, items_of
from linucb._policies.linear import LinearPolicy
from linucb._policies.per_arm import PerArmPolicy, is_hybrid
from linucb._types import Floats, Ints

Rows = slice | Ints
KINDS = "a LinUCB, LinTS, DisjointLinUCB, DisjointLinTS or HybridLinUCB"
SHARED_SHAPE = "(n, K, shared_dim)"
_BLOCK = 2**18  # values of the widest argument that are held at a time


def context_form(policy: Any, shared: Any, arms: Any) -> tuple[list[int], str]:
    """Return the ndims and the shapes that `contexts` may have. Any policy but ours is an array."""
    if shared is not None and arms is not None:
        raise ValueError("give shared, for the hybrid model, or arms, for a crossed log; not both")
    if isinstance(policy, PerArmPolicy) and is_hybrid(policy):
        if shared is None:
            raise TypeError(f"the log of a HybridLinUCB needs shared, of shape {SHARED_SHAPE}")
    elif shared is not None and isinstance(policy, PerArmPolicy | LinearPolicy):
        raise ValueError(f"shared applies only to a HybridLinUCB, got a {policy._kind}")
    if arms is not None:
        if isinstance(policy, PerArmPolicy):
            raise ValueError(f"arms applies only to a LinUCB or a LinTS, got a {policy._kind}")
        return [2], "(n, p), together with arms"
    if isinstance(policy, LinearPolicy):
        return [3], "(n, K, d), or (n, p) together with arms"
    if isinstance(policy, PerArmPolicy) or shared is not None:
        return [2], "(n, d)"
    return [2, 3], "(n, d) or (n, K, d)"


def read_items(arms: Any) -> Any:
    """Return `arms` as None, an array or an ArmSet, which a Crossed takes without converting."""
    if arms is None:
        return None
    items = arms if hasattr(type(arms), "retired") else whole(Column(arms, "arms", [2], "(K, q)"))
    return items_of(Crossed([1], items))


def require_shape(name: str, array: Any, *sizes: int) -> None:
    """Raise unless an array starts with an axis for the log's rows, and one for its arms."""
    for size, actual, axis in zip(sizes, array.shape, ("rows", "arms"), strict=False):
        if actual != size:
            raise ValueError(f"{name} must cover the log's {size} {axis}, got shape {array.shape}")


class Outcomes(NamedTuple):
    """A log without its features, checked."""

    actions: Ints  # positions
    rewards: Floats
    propensities: Floats | None
    least: float  # the chance of the rarest choice


def read_outcomes(
    policy: Any,
    shape: tuple[int, int],
    actions: Any,
    rewards: Any,
    propensities: Any,
    min_propensity: Any = None,
) -> Outcomes:
    """Return those of a log with this many rows and arms."""
    if not shape[0]:
        raise ValueError("the log has no rows")
    if isinstance(policy, PerArmPolicy):
        positions = _positions(policy, actions)
    elif isinstance(policy, LinearPolicy):
        positions = _numbers(actions)
    else:
        positions = _table_columns(policy, actions)
    y = _inputs.shaped(rewards, "rewards", [1], "(n,)").astype(float, copy=False)
    p = None
    if propensities is not None:
        p = _inputs.shaped(propensities, "propensities", [1], "(n,)").astype(float, copy=False)
    given = None if min_propensity is None else _inputs.number(min_propensity, "min_propensity")
    return Outcomes(positions, y, p, _core.check_outcomes(*shape, positions, y, p, given))


def _positions(policy: PerArmPolicy, actions: Any) -> Any:
    labels = _inputs.labels(actions, "actions")
    try:
        return compiled(policy).positions(labels)
    except KeyError as error:
        raise KeyError(
            f"the policy must have every arm in actions, but {error.args[0]}; use add_arm, and in "
            "evaluate rule that arm out with available"
        ) from None


def _numbers(actions: Any) -> Ints:
    return np.array(_inputs.ordered_integers(actions, "actions"), np.int64)


def _table_columns(table: Any, actions: Any) -> Ints:
    """Return each action's column in a table of probabilities: by name, if the columns have any."""
    names = _inputs.column_names(table, "policy")
    if _inputs.are_unnamed(names):
        try:
            return _numbers(actions)
        except TypeError as error:
            raise TypeError(
                f"{error}; for labels, pass the probabilities as a DataFrame whose columns are "
                "those labels"
            ) from None
    # pandas turns integer ids into floats wherever one has been missing.
    columns = {name.removesuffix(".0"): j for j, name in enumerate(names)}
    columns |= {name: j for j, name in enumerate(names)}
    labels = _libraries.to_list(_inputs.labels(actions, "actions"))
    numbers = [columns.get(str(label)) for label in labels]
    if None not in numbers:
        return np.array(numbers, np.int64)
    if any(number is not None for number in numbers) or isinstance(labels[0], str):
        raise KeyError(
            f"policy has no column for the action {labels[numbers.index(None)]!r}; give it a "
            "column of zeros if it never chooses that"
        )
    _libraries.warn(
        "the actions are not the names of the policy's columns, and are read as their positions; "
        "pass the names as actions, or the probabilities as a plain array"
    )
    return _numbers(actions)


class Column:
    """An argument with numbers for each row of a log, which are converted a block at a time."""

    def __init__(self, value: Any, name: str, ndims: list[int], shapes: str) -> None:
        is_sparse = _libraries.is_sparse(value)
        array: Any = value if is_sparse else _inputs.as_array(value, name)
        if array.dtype == object:
            array = _inputs.reals(array, name)
        if array.ndim not in ndims:
            raise _inputs.wrong_shape(name, shapes, array)
        self.name, self.shape, self.width = name, array.shape, math.prod(array.shape[1:])
        self._array = array.reshape(self.shape[0], self.width).tocsr() if is_sparse else array

    def __getitem__(self, rows: Rows) -> _inputs.Array:
        block = _inputs.dense(self._array[rows])
        block = _inputs.reals(block.reshape(len(block), *self.shape[1:]), self.name)
        if not np.isfinite(block).all():
            row, *within = np.argwhere(~np.isfinite(block))[0]
            got = str(block[row][tuple(within)]).replace("nan", "NaN")
            where = place([self.number(rows, row), *within])
            raise ValueError(f"{self.name} must be finite, got {got} in {where}")
        return block

    def number(self, rows: Rows, row: Any) -> int:
        """Return the log's number for one row of a block."""
        return int(np.arange(self.shape[0])[rows][row])


def whole(column: Column) -> _inputs.Array:
    """Return all the rows."""
    return column[slice(None)]


def blocks(rows: int | Ints, width: int) -> Iterator[Rows]:
    """Split the first so many rows, or those with these numbers. Each takes `width` values."""
    size = max(1, _BLOCK // max(1, width))
    for first in range(0, rows if isinstance(rows, int) else len(rows), size):
        part = slice(first, first + size)
        yield part if isinstance(rows, int) else rows[part]


@dataclass(frozen=True)
class Features:
    """What was known in each row of a log, in any of its forms."""

    contexts: Column
    shared: Column | None
    items: Any  # of a crossed log

    @property
    def is_stacked(self) -> bool:
        """Whether each row has a matrix of arms."""
        return len(self.contexts.shape) == 3

    @property
    def has_named_arms(self) -> bool:
        """Whether only its position tells an arm from the others, apart from `shared`."""
        return self.items is None and not self.is_stacked

    @property
    def width(self) -> int:
        """The values that are held for a row."""
        crossed = self.contexts.width * (1 if self.items is None else self.items.shape[1])
        return int(max(crossed, self.shared.width if self.shared else 0))

    def require_shape(self, n: int, k: int) -> None:
        """Raise unless there are n rows with k arms each."""
        require_shape("contexts", self.contexts, n, *[k] * self.is_stacked)
        if self.shared:
            require_shape("shared", self.shared, n, k)
        if self.items is not None and len(self.items) != k:
            raise ValueError(f"arms must cover the log's {k} arms, got shape {self.items.shape}")


def read_features(policy: Any, contexts: Any, shared: Any, arms: Any) -> Features:
    """Return them in the form that suits this policy."""
    return Features(
        Column(contexts, "contexts", *context_form(policy, shared, arms)),
        None if shared is None else Column(shared, "shared", [3], SHARED_SHAPE),
        read_items(arms),
    )


def count_arms(policy: Any, contexts: Any, items: Any) -> int:
    """Return K, for one of our policies."""
    if isinstance(policy, PerArmPolicy):
        return len(compiled(policy).rounds())
    return int(contexts.shape[1] if items is None else len(items))
