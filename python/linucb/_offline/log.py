"""A log that has been read and checked, and each place of its slates."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _input
from .._policies.crossed import Crossed
from .._policies.linear import FeaturePolicy
from .._policies.per_arm import PerArmPolicy
from .._types import Bools, Floats, Ints
from .blocks import LogArray, Rows
from .offers import Offers
from .outcomes import Outcomes

OurPolicy = FeaturePolicy | PerArmPolicy


@dataclass(frozen=True)
class Log:
    """A log of n rows and K arms. An argument that was not given is None.

    Its arms are named, with `contexts` of shape (n, d); or stacked, with (n, K, d); or are `items`,
    which are crossed with the users in `contexts`, (n, p).

    Attributes:
        shape: (n, K).
        contexts: A LogArray. It is (n, 0) if none was given.
        shared: A LogArray of the hybrid model's features, (n, K, shared_dim).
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
        return len(self.contexts.shape) == 3

    @property
    def has_named_arms(self) -> bool:
        """Whether the arms have no features of their own, apart from `shared`."""
        return self.items is None and not self.is_stacked

    @property
    def has_users(self) -> bool:
        """Whether a log with items crosses them with a user in each row."""
        return bool(self.contexts.shape[1])

    @property
    def dim(self) -> int:
        """The `dim` of a policy that suits the log."""
        dim = int(self.contexts.shape[-1])
        return dim if self.items is None else max(1, dim) * int(self.items.shape[1])

    @property
    def width(self) -> int:
        """The most features that are held for one row."""
        shared = 0 if self.shared is None else math.prod(self.shared.shape[1:])
        return int(max(self.dim, math.prod(self.contexts.shape[1:]), shared))

    @property
    def table_width(self) -> int:
        """The most features, or chances of the judged policy, that are held for one row."""
        is_dense = self.table is not None or self.predictions is not None
        return max(self.width, self.places * (self.shape[1] if is_dense else self.offers.width))

    @functools.cached_property
    def item_rows(self) -> _input.Array:
        """The items as an array, in which they go by position."""
        return np.asarray(self.items)

    def played(self, rows: Rows, actions: Ints, labels: Any = None) -> list[Any]:
        """Return the arguments of `update` that precede the rewards, for an arm in each row.

        Named arms go by position, unless an array of their `labels` is given.
        """
        if self.is_stacked:
            return [self.contexts.of_arms(rows, actions)]
        if self.items is not None:
            items = self.item_rows[actions]
            return [Crossed.pairs(self.contexts[rows], items) if self.has_users else items]
        shared = [] if self.shared is None else [self.shared.of_arms(rows, actions)]
        return [actions if labels is None else labels[actions], self.contexts[rows], *shared]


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
