"""The policy that `evaluate` judges, as its probabilities in any block of a log's rows."""

from __future__ import annotations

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
from .logs import Log, OurPolicy

_DRAWS = 100  # for each row. Any number leaves an estimate unbiased, and more gain little.
_SUM_TOLERANCE = 2e-3  # of a row of probabilities, which may have been rounded


class Chances(NamedTuple):
    """π(a, place | x) in some rows. A place that the policy has no arm left for has only zeros."""

    table: _input.Array  # (rows, places, columns)
    arms: Ints | None  # the arm of each row's columns, or -1; None if they are all the arms

    def of(self, actions: Ints) -> Floats:
        """Return the chance of one arm in each row and place."""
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
        is_padding = np.logical_and.accumulate(sums[:, ::-1] == 0, axis=1)[:, ::-1] & log.has_slates
        faults = {
            "has a negative probability": pi < 0,
            "has probabilities that do not add up to 1": (abs(sums - 1) > _SUM_TOLERANCE)
            & ~is_padding,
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
    dim = log.contexts.shape[-1] if log.items is None else log.crossed_dim
    if dim != policy.dim:
        name = "contexts"
        if log.items is not None:
            name = "contexts crossed with arms" if log.has_users else "arms"
        raise ValueError(f"{name} must have {policy.dim} features, got {dim}")
    frozen, samples = policy._compiled.copy(), isinstance(policy, LinTS | DisjointLinTS)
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
        if samples:  # the stream stays where it is, so it would repeat its draws
            frozen.reseed(int(rng.integers(2**63)))
        table = frozen.decide(wanted, features, k=log.places, draws=_DRAWS, **given)
        return Chances(table, log.offers.pools(rows))

    return chances
