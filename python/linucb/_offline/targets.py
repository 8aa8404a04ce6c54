"""The policy that `evaluate` judges, as its probabilities in any block of a log's rows."""

from typing import Any

import numpy as np

from linucb._input import convert as _inputs
from linucb._offline import logs as _logs
from linucb._offline.logs import Column, Features, Rows
from linucb._policies.base import Policy, compiled
from linucb._policies.crossed import Crossed

_DRAWS = 100  # for each row. Any number leaves an estimate unbiased, and more gain little.
_SUM_TOLERANCE = 2e-3  # of a row of probabilities, which may have been rounded


class Target:
    """What both kinds share. `shape` is (n, K)."""

    def __init__(self, shape: tuple[int, int], available: Any) -> None:
        self.shape, self.arms, self._available = shape, shape[1], None
        if available is not None:
            mask = _inputs.booleans(available, 2)
            if mask.shape != shape[2 - mask.ndim :]:
                raise _inputs.wrong_shape("available", f"{shape} or ({self.arms},)", mask)
            self._available = np.broadcast_to(mask, shape)
            if not (has_arm := self._available.any(axis=1)).all():
                raise ValueError(f"available leaves no arm to choose in row {has_arm.argmin()}")

    def _mask(self, rows: Rows) -> Any:
        return None if self._available is None else np.ascontiguousarray(self._available[rows])

    def probabilities(self, rows: Rows) -> _inputs.Array:
        """Return π(a | x) for each of these rows and each arm."""
        raise NotImplementedError


class Table(Target):
    """Any policy, given as its probabilities."""

    def __init__(self, probabilities: Any, available: Any) -> None:
        self._table = Column(probabilities, "policy", [2], "(n, K), if it is an array")
        super().__init__(self._table.shape, available)
        for rows in _logs.blocks(*self.shape):
            self._check(rows)

    def probabilities(self, rows: Rows) -> _inputs.Array:
        return self._table[rows]

    def _check(self, rows: Rows) -> None:
        pi, mask = self._table[rows], self._mask(rows)
        faults = {
            "has a negative probability": (pi < 0).any(axis=1),
            "has probabilities that do not add up to 1": abs(pi.sum(axis=1) - 1) > _SUM_TOLERANCE,
        }
        if mask is not None:
            faults["gives a chance to an arm that is not available"] = (pi * ~mask).any(axis=1)
        for fault, found in faults.items():
            if found.any():
                raise ValueError(
                    f"policy {fault}, in row {self._table.number(rows, found.argmax())}"
                )


class Frozen(Target):
    """A copy of one of our policies. Thompson sampling makes new draws for each row."""

    def __init__(
        self, policy: Policy, features: Features, available: Any, rng: "np.random.Generator"
    ) -> None:
        self._core, self._features, self._rng = compiled(policy).copy(), features, rng
        contexts, items = features.contexts, features.items
        super().__init__((contexts.shape[0], _logs.count_arms(policy, contexts, items)), available)
        dim = contexts.shape[-1] * (1 if items is None else items.shape[1])
        if dim != self._core.dim:
            name = "contexts" if items is None else "contexts crossed with arms"
            raise ValueError(f"{name} must have {self._core.dim} features, got {dim}")

    def probabilities(self, rows: Rows) -> Any:
        features, core, mask = self._features, self._core, self._mask(rows)
        x = features.contexts[rows]
        seeds = self._rng.integers(2**63, size=1 if features.items is None else len(x)).tolist()
        core.reseed(seeds[0])
        if features.has_named_arms:
            shared = features.shared[rows] if features.shared else None
            return core.chances_of_arms(x, shared, False, mask, None, _DRAWS)
        if features.is_stacked:
            return core.chances_of_each(x, mask, None, np.zeros(len(x), np.int64), _DRAWS)
        pi = np.empty((len(x), self.arms))
        for i, (user, seed) in enumerate(zip(x, seeds, strict=True)):
            core.reseed(seed)
            offer, own = Crossed(user, features.items), None if mask is None else mask[i]
            pi[i] = core.chances_of_rows(offer, own, None, None, _DRAWS)
        return pi
