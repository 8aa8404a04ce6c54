"""The policy that `evaluate` judges, as its probabilities in any block of a log's rows."""

from __future__ import annotations  # or else importing linucb would load numpy.random

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _input
from .._core import Wanted
from .._policies.crossed import Crossed
from .._policies.disjoint import DisjointLinTS
from .._policies.linear import LinTS
from .._types import Floats, Ints
from .blocks import LogArray, Rows, blocks
from .log import Log, OurPolicy, Place
from .outcomes import is_padding

AS_TABLE = "pass its probabilities as an (n, K) array"
_DRAWS = 100  # Thompson sampling's, in each row. Any number is unbiased, and more gain little.
_SUM_TOLERANCE = 2e-3  # on the sum of a row of probabilities, which may have been rounded


class Chances(NamedTuple):
    """π(a, place | x) in some rows. A place that the policy has no arm left for has only zeros."""

    table: _input.Array  # (rows, places, columns)
    arms: Ints | None  # the arm of each row's columns, or -1; None if they are all the arms

    def of(self, actions: Ints) -> Floats:
        """Return the chance of `actions[i, j]` in row i and place j."""
        if self.arms is None:
            return np.take_along_axis(self.table, actions[..., None], axis=2)[..., 0]
        chances: Floats = np.sum(self.table, axis=2, where=self.arms[:, None] == actions[..., None])
        return chances


Target = Callable[[Rows], Chances]


def table_target(table: LogArray, log: Log) -> Target:
    """Return the target for a table of probabilities, once each of its rows has been checked."""

    def chances(rows: Rows) -> Chances:
        return Chances(table[rows].reshape(-1, log.places, log.shape[1]), None)

    for rows in blocks(log.shape[0], log.places * log.shape[1]):
        pi = chances(rows).table
        sums = pi.sum(axis=2)
        is_wrong_sum = abs(sums - 1) > _SUM_TOLERANCE
        if log.has_slates:
            is_wrong_sum &= ~is_padding(sums)
        faults = {
            "has a negative probability": pi < 0,
            "has probabilities that do not add up to 1": is_wrong_sum,
        }
        if log.has_slates:
            faults["gives an arm more than one place"] = pi.sum(axis=1) > 1 + _SUM_TOLERANCE
        if not log.offers.are_all:
            is_barred = pi.any(axis=1) & ~log.offers.allow(rows)
            faults["gives a chance to an arm that is not available"] = is_barred
        for fault, found in faults.items():
            if found.any():
                row = table.row_number(rows, np.argwhere(found)[0, 0])
                raise ValueError(f"policy {fault}, in row {row}")
    return chances


def policy_target(policy: OurPolicy, log: Log, rng: np.random.Generator) -> Target:
    """Return the target for a copy of one of our policies, whose random draws follow `rng`."""
    for call in ["select", "probabilities"] + ["top_k"] * log.has_slates:
        if policy._overrides(call):
            raise TypeError(f"policy overrides {call}; {AS_TABLE}")
    if log.dim != policy.dim:
        name = "contexts"
        if log.items is not None:
            name = "contexts crossed with arms" if log.has_users else "arms"
        raise ValueError(f"{name} must have {policy.dim} features, got {log.dim}")
    frozen, is_thompson = policy._compiled.copy(), isinstance(policy, LinTS | DisjointLinTS)
    wanted = Wanted.chances if log.offers.among is None else Wanted.chances_among

    def chances(rows: Rows) -> Chances:
        features: Any = log.contexts[rows]
        given = log.offers.keywords(rows)
        if log.shared is not None:
            given["shared"] = log.shared[rows]
        if log.members is not None:
            given["members"] = log.members[rows]
        elif log.items is not None and not log.has_users:  # a decision for each row, by one model
            given["members"] = np.zeros(len(features), np.int64)
        if log.items is not None:
            features = Crossed(features, log.items) if log.has_users else log.items
        if is_thompson:  # asking for chances does not move the stream, so blocks would share draws
            frozen.reseed(int(rng.integers(2**63)))
        table = frozen.decide(wanted, features, k=log.places, draws=_DRAWS, **given)
        return Chances(table, log.offers.pools(rows))

    return chances


class Choices:
    """What the judged policy chooses in one place, gathered a block of rows at a time.

    Attributes:
        logged: π(action | x) for each row. It is 1 where the policy leaves the place empty.
        is_filled: Whether the policy has an arm for the place, in each row.
        least: The least π(a | x) of any arm in any row.
        largest: The largest π(a | x) of any arm in any row.
        unlogged: Σπ(a | x) over the rows, for each arm that the place never shows.
        unlogged_rows: For each of those arms, the number of rows with π(a | x) > 0.
    """

    def __init__(self, place: Place) -> None:
        self.place, self._arms = place, place.unlogged_arms
        n = len(place.actions)
        self.logged, self.is_filled = np.empty(n), np.empty(n, bool)
        self.least, self.largest = 1.0, 0.0
        self.unlogged, self.unlogged_rows = np.zeros((2, len(self._arms)))

    @property
    def rewards(self) -> Floats:
        """The log's rewards, but for the places that are left empty, which are known to earn 0."""
        rewards = self.place.rewards
        return rewards if self.is_filled.all() else rewards * self.is_filled

    def note(self, rows: Rows, chances: Chances, logged: Floats) -> None:
        """Take note of a block of rows, given the chances of their actions in this place."""
        pi = chances.table[:, self.place.number]
        self.is_filled[rows] = pi.any(axis=1) if self.place.log.has_slates else True
        self.logged[rows] = np.where(self.is_filled[rows], logged * self.place.is_shown[rows], 1)
        if self.least > 0:
            self.least = min(self.least, float(pi.min(initial=1)))
        self.largest = max(self.largest, float(pi.max(initial=0)))
        if chances.arms is None:
            self.unlogged += pi[:, self._arms].sum(axis=0)
            self.unlogged_rows += (pi[:, self._arms] > 0).sum(axis=0)
        elif len(self._arms):
            wanted, count = chances.arms[pi > 0], self.place.log.shape[1]
            self.unlogged += np.bincount(wanted, pi[pi > 0], count)[self._arms]
            self.unlogged_rows += np.bincount(wanted, minlength=count)[self._arms]


def noting(target: Target, log: Log, places: list[Choices]) -> Target:
    """Return a target that also fills in each place's Choices. Ask it for each row just once."""

    def chances(rows: Rows) -> Chances:
        block = target(rows)
        for place, logged in zip(places, block.of(log.outcomes.actions[rows]).T, strict=True):
            place.note(rows, block, logged)
        return block

    return chances
