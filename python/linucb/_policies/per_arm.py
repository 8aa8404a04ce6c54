"""What the policies with a model for each labelled arm share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from .. import _input
from .._core import Quantity, Wanted
from .._types import Floats, Label
from .arms import require_plain_rows
from .base import Policy

P = TypeVar("P", bound="PerArmPolicy")


class PerArmPolicy(Policy):
    """The arms, and deciding, scoring and learning. Only the hybrid policy reads `shared`."""

    __slots__ = ()

    @property
    def arms(self) -> list[Label]:
        """The labels, oldest first. Masks, scores and `theta` have this order."""
        return self._compiled.arms()

    def add_arm(self, label: Label) -> None:
        """Add an untrained arm, last in `arms`. A label that is there already is a `ValueError`."""
        self._compiled.add_arm(_input.label(label, "label"))

    def remove_arm(self, label: Label) -> None:
        """Remove an arm and its model. An unknown label is a `KeyError`."""
        self._compiled.remove_arm(_input.label(label, "label"))

    def merge(self: P, other: P, add_arms: bool = True) -> None:
        """Add the observations of `other`, as `LinUCB.merge` does. O(d³) for each of its arms.

        Arms are joined by label. Those that this policy lacks are added, or with `add_arms=False`
        skipped.
        """
        self._merge_checked(other, add_arms=add_arms is None or _input.flag(add_arms, "add_arms"))

    def _read_contexts(
        self, context: Any, shared: Any, per_arm: bool
    ) -> tuple[_input.Input, _input.Input | None, bool]:
        """Return the contexts, the shared features, and whether they are a batch of decisions."""
        shapes = "(K, d) or (n, K, d), with per_arm=True" if per_arm else "(d,) or (n, d)"
        contexts = self._read_checked(context, "context", shapes)
        is_batch = contexts.values.ndim == (3 if per_arm else 2)
        if not self._compiled.shared_dim:
            return contexts, None, is_batch
        shapes = "(n, K, shared_dim)" if is_batch else "(K, shared_dim)"
        return contexts, self._read_checked(shared, "shared", shapes, "shared"), is_batch

    def _read_and_decide(self, wanted: Wanted, given: Mapping[str, Any]) -> Any:
        """Make a deciding call, given its `locals()`."""
        core, per_arm = self._compiled, _input.flag(given["per_arm"], "per_arm")
        rows, shared, is_batch = self._read_contexts(given["context"], given.get("shared"), per_arm)
        if per_arm:
            require_plain_rows(given["context"], "context")
        naming = _input.Naming(core.size(), core.has_label)
        filters = _input.read_filters(given, naming, len(rows.values) if is_batch else None)
        inputs = {**filters, "features": rows, "shared": shared, "per_arm": per_arm}
        return self._align_and_decide(wanted, given, inputs, core.arms)

    def _read_and_score(
        self, quantity: Quantity, context: Any, shared: Any, per_arm: Any
    ) -> Floats:
        core, per_arm = self._compiled, _input.flag(per_arm, "per_arm")
        contexts, shared, _ = self._read_contexts(context, shared, per_arm)
        rows, shared = _input.align(contexts, shared, arms=core.arms)
        scores: Floats = core.score(quantity, rows, shared=shared, per_arm=per_arm)
        return scores

    def _read_and_learn(
        self, arm: Any, context: Any, shared: Any, reward: Any, weight: Any
    ) -> None:
        rows = _input.read_features(context, "context", "(d,) or (n, d)", self.dim)
        is_one_row = rows.values.ndim == 1 and _input.is_scalar(reward)
        has_many = not (is_one_row or _input.is_scalar(arm))
        arms: Any = _input.read_labels(arm, "arm") if has_many else _input.label(arm, "arm")
        if has_many and rows.values.ndim == 1:  # a slate, for one context
            rows.values = np.broadcast_to(rows.values, (len(arms.values), len(rows.values)))
            _require_slate_order(arms.values, reward=reward, weight=weight, shared=shared)
        is_batch = rows.values.ndim == 2
        if shared_dim := self._compiled.shared_dim:
            shapes = "(n, shared_dim)" if is_batch else "(shared_dim,)"
            shared = _input.read_features(shared, "shared", shapes, shared_dim)
        self._align_and_learn(rows, reward, weight, arms, shared)


def _require_slate_order(slate: Any, **others: Any) -> None:
    """Raise if an argument is labelled with the slate's arms, but in another order."""
    for name, index in zip(others, map(_input.index_of, others.values()), strict=True):
        if index is not None and not _input.are_unnamed(index) and set(index) == set(slate):
            _input.require_agreement([("arm", slate), (name, index)])
