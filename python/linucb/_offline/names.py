"""What a log calls its arms, and the positions that those names stand for."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _input
from .._policies.arms import ArmSet
from .._policies.base import Policy
from .._policies.per_arm import PerArmPolicy
from .._types import Ints


class ArmNames:
    """The names of a log's arms: a policy's labels, a set's IDs, a table's columns, or numbers.

    Attributes:
        labels: Returns the names in the order of the arms' positions. None if nothing names them.
        source: What an error calls those names.
        are_positions: Whether each arm is known by its position alone.
    """

    def __init__(self, policy: Any, items: Any) -> None:
        self._is_table = not isinstance(policy, Policy)
        self._named = policy._compiled if isinstance(policy, PerArmPolicy) else None
        self._set = items._compiled if isinstance(items, ArmSet) and items._has_ids else None
        self._columns = _input.column_names(policy, "policy") if self._is_table else ()
        self.labels: Callable[[], Any] | None = None
        self.source, self.are_positions = "`arms`", False
        if self._named is not None:
            self.labels = self._named.arms
        elif self._set is not None:
            self.labels, self.source = items._id_list, "the set's ids"
        else:
            self.are_positions = _input.are_unnamed(self._columns)
            if self._columns:
                self.labels, self.source = lambda: self._columns, "the policy's columns"

    def has(self, arm: Any) -> bool:
        """Return whether this is an arm's label."""
        return self.labels is not None and arm in self.labels()

    def positions(self, arms: Any, name: str) -> Ints:
        """Return the positions of a flat collection of arms, which an error calls `name`.

        An ID in `exclude` that the set lacks has the position −1.
        """
        if self.are_positions:
            return self._read_numbers(arms, name)
        labels = _input.read_labels(arms, name).values
        find: Callable[[Any], Ints]
        if self._named is not None:
            find, fault = self._named.positions, f"the policy must have every arm in {name}"
            cure = "use add_arm, and rule that arm out with exclude"
        elif self._set is None:
            return self._column_numbers(_input.to_list(labels))
        elif name == "exclude":
            return self._set.find_excluded(labels)
        else:
            find, fault = self._set.positions, f"arms must have every item in {name}"
            cure = "pass a set of all that are named, with an ID for each version of an item"
        try:
            return find(labels)
        except KeyError as error:
            raise KeyError(f"{fault}, but {error.args[0]}; {cure}") from None

    def _read_numbers(self, arms: Any, name: str) -> Ints:
        try:
            return np.array(_input.read_integers(arms, name).values, np.int64)
        except TypeError as error:
            if not self._is_table:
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
