"""A log's arms as positions, and its outcomes as tables with a column for each place."""

from typing import Any, NamedTuple

import numpy as np

from .. import _core, _input
from .._policies.arms import ArmSet
from .._policies.base import Policy
from .._policies.per_arm import PerArmPolicy
from .._types import Bools, Floats, Ints


class ArmNames:
    """What a log calls its arms: a policy's labels, a set's IDs, a table's columns, or numbers."""

    def __init__(self, policy: Any, items: Any) -> None:
        self._policy = policy
        self.items = items if isinstance(items, ArmSet) and items._has_ids else None  # with IDs
        is_table = not isinstance(policy, Policy)
        self._columns = _input.column_names(policy, "policy") if is_table else ()

    @property
    def has_labels(self) -> bool:
        """Whether they are anything but the arms' positions."""
        is_named = isinstance(self._policy, PerArmPolicy) or self.items is not None
        return is_named or not _input.are_unnamed(self._columns)

    def has(self, arm: Any) -> bool:
        """Return whether this is an arm's label."""
        return arm in self.order()["arms"]()

    def order(self) -> dict[str, Any]:
        """Return the keywords by which `align` puts labelled input into the order of the arms."""
        if isinstance(self._policy, PerArmPolicy):
            return {"arms": self._policy._compiled.arms}
        if self.items is not None:
            return {"arms": self.items._id_list, "source": "the set's ids"}
        if self._columns:
            return {"arms": lambda: self._columns, "source": "the policy's columns"}
        return {}

    def positions(self, arms: Any, name: str) -> Ints:
        """Return the positions of a flat collection of arms."""
        if not self.has_labels:
            return self._numbers(arms, name)
        labels = _input.read_labels(arms, name).values
        try:
            if isinstance(self._policy, PerArmPolicy):
                return self._policy._compiled.positions(labels)
            if self.items is not None:
                return self.items._compiled.positions(labels)
        except KeyError as error:
            if self.items is not None:
                raise KeyError(
                    f"arms must have every item in {name}, but {error.args[0]}; pass a set of all "
                    "that are named, with an ID of its own for each version of an item"
                ) from None
            raise KeyError(
                f"the policy must have every arm in {name}, but {error.args[0]}; use add_arm, and "
                "rule that arm out with exclude"
            ) from None
        return self._column_numbers(_input.to_list(labels))

    def _numbers(self, arms: Any, name: str) -> Ints:
        try:
            return np.array(_input.read_integers(arms, name).values, np.int64)
        except TypeError as error:
            if isinstance(self._policy, Policy):
                raise
            raise TypeError(
                f"{error}; for labels, pass the probabilities as a DataFrame whose columns are "
                "those labels, or pass arms as a set with those IDs"
            ) from None

    def _column_numbers(self, labels: list[Any]) -> Ints:
        # pandas turns integer ids into floats wherever one has been missing.
        columns = {name.removesuffix(".0"): j for j, name in enumerate(self._columns)}
        columns |= {name: j for j, name in enumerate(self._columns)}
        numbers = [columns.get(str(label)) for label in labels]
        if None in numbers:
            raise KeyError(
                f"policy has no column for the action {labels[numbers.index(None)]!r}; give it a "
                "column of zeros if it never chooses that, or pass a plain array if the actions "
                "are the columns' positions"
            )
        return np.array(numbers, np.int64)


class Outcomes(NamedTuple):
    """What was shown and earned, each (n, k). A log of single choices has k = 1.

    A padded place has the action 0, the reward 0 and the propensity 1.
    """

    actions: Ints
    rewards: Floats
    propensities: Floats | None
    is_shown: Bools


def is_of_slates(actions: Any) -> bool:
    """Whether each row of a log's column is a collection."""
    shape = getattr(actions, "shape", None)
    if shape is not None and len(shape) != 1:
        return len(shape) == 2
    if getattr(getattr(actions, "dtype", None), "kind", "O") != "O" or _input.is_scalar(actions):
        return False
    first = next(iter(actions), 0) if hasattr(actions, "__len__") else 0
    return not _input.is_scalar(_input.scalar(first)) and not isinstance(first, bytes)


def read_outcomes(
    names: ArmNames, shape: tuple[int, int], actions: Any, rewards: Any, propensities: Any
) -> Outcomes:
    """Read and check the outcomes of a log of n rows and K arms."""
    if is_of_slates(actions):
        outcomes = _read_slates(names, actions, rewards, propensities)
    else:
        p = (
            None
            if propensities is None
            else _input.shaped(propensities, "propensities", "() or (n,)")
        )
        positions = names.positions(actions, "actions")[:, None]
        outcomes = Outcomes(
            positions,
            _input.shaped(rewards, "rewards", "(n,)").astype(float, copy=False)[:, None],
            None
            if p is None
            else (p if p.ndim else np.full(shape[0], p)).astype(float, copy=False)[:, None],
            np.ones(positions.shape, bool),
        )
    shown, earned, chances, _ = outcomes
    for j in range(shown.shape[1]):
        place = np.ascontiguousarray(shown[:, j]), earned[:, j]
        _core.check_outcomes(*shape, *place, None if chances is None else chances[:, j])
    return outcomes


def _read_slates(names: ArmNames, actions: Any, rewards: Any, propensities: Any) -> Outcomes:
    arms = _input.label_array(_rectangular(actions, "actions"), "actions")
    if arms.ndim != 2 or not arms.shape[1]:
        raise _input.wrong_shape("actions", "(n,), or (n, k) for slates", arms)
    y = _per_place(rewards, "rewards", arms.shape)
    p = None
    if propensities is not None:
        is_one = _input.is_scalar(propensities)
        each = (
            np.full(arms.shape, _input.number(propensities, "propensities"))
            if is_one
            else propensities
        )
        p = _per_place(each, "propensities", arms.shape)

    # Only the end of a slate can be padding. Any other propensity of 0 is refused later.
    is_shown = np.ones(arms.shape, bool)
    if p is not None:
        is_shown = np.logical_or.accumulate(p[:, ::-1] != 0, axis=1)[:, ::-1]
        p = np.where(is_shown, p, 1)
    if (has_reward := (y != 0) & ~is_shown).any():
        row, place = np.argwhere(has_reward)[0]
        raise ValueError(
            f"a place of propensity 0 is padding, and must have the reward 0, got {y[row, place]} "
            f"in row {row}, place {place}; if an arm was chosen there, log its chance unrounded"
        )
    # Each padded place gets a negative number of its own, so that it repeats nothing.
    positions = np.tile(-1 - np.arange(arms.shape[1], dtype=np.int64), (len(arms), 1))
    positions[is_shown] = names.positions(arms[is_shown], "actions")
    in_order = np.sort(positions)
    if (is_twice := (np.diff(in_order) == 0) & (in_order[:, 1:] >= 0)).any():
        row = is_twice.any(axis=1).argmax()
        raise ValueError(f"a slate must not repeat an arm, got {arms[row].tolist()} in row {row}")
    return Outcomes(positions * is_shown, y, p, is_shown)


def _per_place(values: Any, name: str, shape: tuple[int, ...]) -> Floats:
    table = _input.reals(_rectangular(values, name), name)
    if table.shape != shape:
        raise _input.wrong_shape(name, f"{shape}, with a value for each place of actions", table)
    return table.astype(float, copy=False)


def _rectangular(values: Any, name: str) -> Any:
    """Return a column of lists as a list of them, which must be of one length. Others pass."""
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
