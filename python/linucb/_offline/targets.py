"""The policy that `evaluate` judges, as its probabilities in any block of a log's rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _input
from .._policies.crossed import Crossed
from .._policies.disjoint import DisjointLinTS
from .._policies.linear import LinTS
from .._types import Bools
from .blocks import LogArray, Rows, blocks
from .logs import Log, OurPolicy

Target = Callable[[Rows], _input.Array]  # returns π(a | x) for each of these rows and each arm

_DRAWS = 100  # for each row. Any number leaves an estimate unbiased, and more gain little.
_SUM_TOLERANCE = 2e-3  # of a row of probabilities, which may have been rounded


def table_target(table: LogArray, available: Bools | None) -> Target:
    """Return the target for a table of probabilities, once each of its rows has been checked."""
    for rows in blocks(*table.shape):
        pi = table[rows]
        faults = {
            "has a negative probability": (pi < 0).any(axis=1),
            "has probabilities that do not add up to 1": abs(pi.sum(axis=1) - 1) > _SUM_TOLERANCE,
        }
        if available is not None:
            is_barred = (pi * ~available[rows]).any(axis=1)
            faults["gives a chance to an arm that is not available"] = is_barred
        for fault, found in faults.items():
            if found.any():
                raise ValueError(f"policy {fault}, in row {table.row_number(rows, found.argmax())}")
    return table.__getitem__


def policy_target(policy: OurPolicy, log: Log, rng: np.random.Generator) -> Target:
    """Return the target for a copy of one of our policies, whose random draws follow `rng`."""
    dim = log.contexts.shape[-1] * (1 if log.items is None else log.items.shape[1])
    if dim != policy.dim:
        name = "contexts" if log.items is None else "contexts crossed with arms"
        raise ValueError(f"{name} must have {policy.dim} features, got {dim}")
    frozen: Any = policy._wrap(policy._compiled.copy())
    samples = isinstance(policy, LinTS | DisjointLinTS)

    def chances(*features: Any, available: Bools | None) -> Any:
        if not samples:
            return frozen.probabilities(*features, available=available)
        # `probabilities` leaves the stream where it is, so it would repeat its draws.
        frozen._compiled.reseed(int(rng.integers(2**63)))
        return frozen.probabilities(*features, available=available, draws=_DRAWS)

    def probabilities(rows: Rows) -> Any:
        x, mask = log.contexts[rows], None if log.available is None else log.available[rows]
        if log.shared is not None:
            return chances(x, log.shared[rows], available=mask)
        return chances(x if log.items is None else Crossed(x, log.items), available=mask)

    return probabilities
