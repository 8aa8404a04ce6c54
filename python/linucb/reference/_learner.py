"""Learning, forgetting, merging and tuning, for models that share one prior."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._types import Floats
from ._arguments import Observation
from ._model import Model, Prior
from ._policy import Policy
from ._rising_bound import doublings_for, is_test_due
from ._self_tuning import Kind, fitted
from ._stream import key_for


class Learner(Policy):
    """Models that have one prior and forget together: one for each named arm, or just one."""

    _is_named = False

    def _start(self) -> None:
        self._models: dict[Any, Model] = {}
        self._rows = 0  # learned by all the models, those that were removed included
        # A policy's first row gives it a random origin, which its copies and merges inherit. Two
        # policies with an origin in common share rows.
        self._origins: frozenset[int] = frozenset()
        if self._is_self_tuned:
            self._refit()
        else:
            self._set_prior(self._first_prior)

    # Learning

    def _learn(self, observations: Sequence[Observation]) -> None:
        """Learn the rows in order, and tune the prior once, after the last."""
        self._require_changeable()
        rows_before = {seen.key: self._models[seen.key].rounds for seen in observations}
        is_stale = False
        for key, row, reward, weight in observations:
            self._origins = self._origins or frozenset([key_for(None)])
            self._learn_row(key, row, reward, weight)
            if self._is_self_tuned and weight > 0:
                self._rows_since_fit += 1
                is_stale |= self._is_stale_after(row, reward)
            self._count_rows(1)

        if is_stale:
            self._refit()
        elif self._bound_rises:
            self._test_bound(rows_before)

    def _learn_row(self, key: Any, row: Floats, reward: float, weight: float) -> None:
        self._models[key].learn(row, reward, weight)

    # Forgetting

    def forget(self, keep: float) -> None:
        """Scale the weight of every row by `keep`."""
        self._require_changeable()
        if not 0 <= keep <= 1:
            raise ValueError(f"keep must be between 0 and 1, got {keep}")
        self._forget(keep)
        if keep < 1 and self._is_self_tuned:
            self._refit()

    def _forget(self, keep: float) -> None:
        for model in self._models.values():
            model.forget(keep)

    def _count_rows(self, more: int) -> None:
        """Count `more` rows, and forget as much as the discount asks for them."""
        if (keep := self._share_kept(self._rows, more)) < 1:
            self._forget(keep)
        self._rows += more

    def _share_kept(self, rows: Any, more: Any) -> Any:
        """Return the share of the first `rows` rows that the discount leaves after `more`.

        A discount γ takes effect once in m rows, as γᵐ, for the largest m with γᵐ ≥ 0.95, or 1.
        """
        m = 1 if self.discount == 1 else max(1, int(math.log(0.95) / math.log(self.discount)))
        return self.discount ** (m * ((rows + more) // m - rows // m))

    def _weight_kept(self, rows: int) -> float:
        """Return the total weight that the discount leaves of this many rows of weight 1."""
        earlier = np.arange(rows)
        return float(np.sum(self._share_kept(earlier, rows - earlier)))

    # Merging

    def merge(self, other: Any) -> None:
        """Add the rows of another policy of the same class, size and prior.

        They count as the newest, and keep no more weight than this discount would have left them.
        """
        self._require_mergeable(other)
        rows = sum(model.rounds for model in other._models.values())
        if rows and self.discount != other.discount:
            other = other.copy()
            other._forget(min(1.0, self._weight_kept(rows) / other._weight_kept(rows)))
        self._count_rows(rows)
        self._add_rows_of(other)
        self._origins |= other._origins

        if self._is_self_tuned:
            self._refit()
        elif self._bound_rises:
            self._raise_bound(other._prior.doublings)
            self._test_bound(dict.fromkeys(self._models, 0))

    def _require_mergeable(self, other: Any) -> None:
        self._require_changeable()
        self._require_same_kind(other)
        if self._origins & other._origins:
            raise ValueError("other shares rows with this policy, which would count them twice")

    def _add_rows_of(self, other: Any) -> None:
        for key, model in other._models.items():
            self._models[key].merge(model)

    # Tuning

    def _set_prior(self, prior: Prior) -> None:
        """Give every model this prior."""
        self._prior, self._rows_since_fit = prior, 0
        for model in self._models.values():
            model.prior = prior
        self._show_tuned_settings(prior)

    @property
    def _kind(self) -> Kind:
        shared_dim = getattr(self, "shared_dim", 0)
        return Kind(self._is_named, shared_dim, self._samples, self.discount < 1)

    def _refit(self) -> None:
        self._set_prior(fitted(list(self._models.values()), self.dim, self._kind).prior())

    def _is_stale_after(self, row: Floats, reward: float) -> bool:
        """Return whether the row that was just learned brings a refit."""
        fit = self._prior.fit
        least, most = fit.reward_limits
        is_due = self._rows_since_fit >= fit.rows_until_refit
        return bool(is_due or not least <= reward <= most or fit.is_refuted_by(row))

    def _test_bound(self, rows_before: dict[Any, int]) -> None:
        """Raise the bound if one of these models refutes it. Each had that many rows before."""
        noise, delta = getattr(self, "noise", 0), getattr(self, "delta", 0.01)
        for key, model in self._models.items():
            if key in rows_before and is_test_due(rows_before[key], model.rounds):
                self._raise_bound(doublings_for(model, noise, delta, rows_before[key]))

    def _raise_bound(self, doublings: int) -> None:
        if doublings > self._prior.doublings:
            precision = self._first_prior.precision / 4.0 ** (doublings * self._ridge_follows)
            self._set_prior(replace(self._first_prior, precision=precision, doublings=doublings))
