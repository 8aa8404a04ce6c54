"""A log's actions, rewards and propensities, as tables with a column for each place."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _input
from .._types import Bools, Floats, Ints
from .names import ArmNames


class Outcomes(NamedTuple):
    """What was shown and earned, each (n, k). A log of single choices has k = 1.

    A padded place is not shown, and has the action 0, the reward 0 and the propensity 1.
    """

    actions: Ints
    rewards: Floats
    propensities: Floats | None
    is_shown: Bools


def is_of_slates(column: Any) -> bool:
    """Whether each row of a log's column is a collection."""
    shape = getattr(column, "shape", None)
    if shape is not None and len(shape) != 1:
        return len(shape) == 2
    if getattr(getattr(column, "dtype", None), "kind", "O") != "O" or _input.is_scalar(column):
        return False
    first = next(iter(column), 0) if hasattr(column, "__len__") else 0
    return not _input.is_scalar(_input.scalar(first)) and not isinstance(first, bytes)


def read_outcomes(
    names: ArmNames,
    shape: tuple[int, int],
    has_slates: bool,
    actions: Any,
    rewards: Any,
    propensities: Any,
) -> Outcomes:
    """Read and check the outcomes of a log whose `shape` is (n, K)."""
    read = _read_slates if has_slates else _read_choices
    arms, y, p, _ = outcomes = read(names, actions, rewards, propensities)
    for j in range(arms.shape[1]):
        chances = None if p is None else p[:, j]
        _core.check_outcomes(*shape, np.ascontiguousarray(arms[:, j]), y[:, j], chances)
    return outcomes


def _read_choices(names: ArmNames, actions: Any, rewards: Any, propensities: Any) -> Outcomes:
    arms = names.positions(actions, "actions")[:, None]
    y = _input.shaped(rewards, "rewards", "(n,)").astype(float, copy=False)[:, None]
    p = None
    if propensities is not None:
        p = _input.shaped(propensities, "propensities", "() or (n,)").astype(float, copy=False)
        p = p[:, None] if p.ndim else np.full(arms.shape, p)
    return Outcomes(arms, y, p, np.ones(arms.shape, bool))


def _read_slates(names: ArmNames, actions: Any, rewards: Any, propensities: Any) -> Outcomes:
    _require_one_order_of_places(actions=actions, rewards=rewards, propensities=propensities)
    arms = _input.label_array(_rectangular(actions, "actions"), "actions")
    if arms.ndim != 2 or not arms.shape[1]:
        raise _input.wrong_shape("actions", "(n,), or (n, k) for slates", arms)
    y, p = _per_place(rewards, "rewards", arms.shape), None
    is_shown = np.ones(arms.shape, bool)
    if propensities is not None:
        if _input.is_scalar(propensities):
            propensities = np.full(arms.shape, _input.number(propensities, "propensities"))
        p = _per_place(propensities, "propensities", arms.shape)
        is_shown = ~is_padding(p)  # any other propensity of 0 is refused by `check_outcomes`
        p = np.where(is_shown, p, 1)
    if (has_reward := (y != 0) & ~is_shown).any():
        row, place = np.argwhere(has_reward)[0]
        raise ValueError(
            f"a place of propensity 0 is padding, and must have the reward 0, got {y[row, place]} "
            f"in row {row}, place {place}; if an arm was chosen there, log its chance unrounded"
        )
    positions = np.full(arms.shape, -1, np.int64)
    positions[is_shown] = names.positions(arms[is_shown], "actions")
    in_order = np.sort(positions)
    if (is_twice := (np.diff(in_order) == 0) & (in_order[:, 1:] >= 0)).any():
        row = is_twice.any(axis=1).argmax()
        raise ValueError(f"a slate must not repeat an arm, got {arms[row].tolist()} in row {row}")
    return Outcomes(positions * is_shown, y, p, is_shown)


def is_padding(chances: Floats) -> Bools:
    """Return whether each place of an (n, k) table is among the zeros that end its row."""
    return np.logical_and.accumulate(chances[:, ::-1] == 0, axis=1)[:, ::-1]


def _require_one_order_of_places(**given: Any) -> None:
    """Raise if two tables have the same column names in different orders.

    Places pair by position, since names that differ, such as item_1 and click_1, cannot be matched.
    """
    tables = [name for name, value in given.items() if _input.is_table(value)]
    for first, second in itertools.combinations(tables, 2):
        own, other = (list(_input.column_names(given[name], name)) for name in (first, second))
        if own != other and sorted(own) == sorted(other):
            raise ValueError(
                f"{first} and {second} must have their places in the same order, got the columns "
                f"{own} and {other}; put both in the order of the slate"
            )


def _per_place(values: Any, name: str, shape: tuple[int, ...]) -> Floats:
    table = _input.reals(_rectangular(values, name), name)
    if table.shape != shape:
        raise _input.wrong_shape(name, f"{shape}, with a value for each place of actions", table)
    return table.astype(float, copy=False)


def _rectangular(values: Any, name: str) -> Any:
    """Return a column of lists as a list of lists of one length, and anything else as it is."""
    if len(getattr(values, "shape", [0])) != 1 or not is_of_slates(values):
        return values
    rows = [
        _input.items(row, f"each row of {name}", "places")
        for row in _input.items(values, name, "rows")
    ]
    for i, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise ValueError(
                f"{name} is ragged: row 0 has {len(rows[0])} places, and row {i} has {len(row)}; "
                "pad short slates as fill does, with the propensity 0 and the reward 0"
            )
    return rows
