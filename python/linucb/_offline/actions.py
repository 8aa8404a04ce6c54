"""A log's actions, as positions among the arms of the policy that is judged."""

from typing import Any

import numpy as np

from .. import _input
from .._policies.linear import LinearPolicy
from .._policies.per_arm import PerArmPolicy
from .._types import Ints


def read_actions(policy: Any, actions: Any) -> _input.Input:
    """Read the actions for one of our policies, or for a table of probabilities."""
    if isinstance(policy, PerArmPolicy):
        positions = _arm_positions(policy, actions)
    elif isinstance(policy, LinearPolicy):
        positions = _numbers(actions)
    else:
        positions = _table_columns(policy, actions)
    return _input.Input(actions, "actions", "(n,)", positions)


def _arm_positions(policy: PerArmPolicy, actions: Any) -> Ints:
    labels = _input.read_labels(actions, "actions").values
    try:
        return policy._compiled.positions(labels)
    except KeyError as error:
        raise KeyError(
            f"the policy must have every arm in actions, but {error.args[0]}; use add_arm, and in "
            "evaluate rule that arm out with available"
        ) from None


def _numbers(actions: Any) -> Ints:
    return np.array(_input.read_integers(actions, "actions").values, np.int64)


def _table_columns(table: Any, actions: Any) -> Ints:
    """Return each action's column in a table of probabilities: by name, if the columns have any."""
    names = _input.column_names(table, "policy")
    if _input.are_unnamed(names):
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
    labels = _input.to_list(_input.read_labels(actions, "actions").values)
    numbers = [columns.get(str(label)) for label in labels]
    if None in numbers:
        raise KeyError(
            f"policy has no column for the action {labels[numbers.index(None)]!r}; give it a "
            "column of zeros if it never chooses that, or pass a plain array if the actions are "
            "the columns' positions"
        )
    return np.array(numbers, np.int64)
