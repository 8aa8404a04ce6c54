"""When a policy tunes itself, and which of its models then change."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from .._types import Floats
from ._model import Model, Prior
from ._rising_bound import doublings_for, tests_between
from ._self_tuning import Kind, fitted
from ._settings import Settings, ThompsonSettings


class Tuned(Settings):
    """Named arms have one prior. Any other model has its own."""

    _models: dict[Any, Model]
    _is_named = False

    @property
    def _kind(self) -> Kind:
        samples = isinstance(self, ThompsonSettings)
        return Kind(self._is_named, getattr(self, "shared_dim", 0), samples, self.discount < 1)

    def _start_tuning(self) -> None:
        """Give new models the prior that they have before any data."""
        cold = fitted([], self.dim, self._kind).prior() if self._is_self_tuned else None
        self._prior, self._pooled_rows = cold or self._first_prior, 0

    def _blank_model(self) -> Model:
        return Model(self._prior)

    def _is_stale_after(self, key: Any, row: Floats, reward: float) -> bool:
        """Count a row that this model has just learned, and return whether it brings a refit."""
        model = self._models[key]
        self._pooled_rows += 1
        rows, fit = self._pooled_rows if self._is_named else model.summary.rows, model.prior.fit
        least, most = fit.reward_limits
        return bool(rows >= fit.due or not least <= reward <= most or fit.is_refuted_by(row))

    def _refit(self, keys: Iterable[Any]) -> None:
        """Fit the priors of these members; or for named arms, that of all."""
        if not self._is_named:
            for key in keys:
                self._set_prior(key, fitted([self._models[key]], self.dim, self._kind).prior())
            return
        self._set_prior(None, fitted([*self._models.values()], self.dim, self._kind).prior())

    def _test_bound(self, key: Any, rows_before: int) -> None:
        model, noise = self._models[key], getattr(self, "noise", 0)
        if tests_between(rows_before, model.rounds):
            self._raise_bound(
                key, doublings_for(model, noise, getattr(self, "delta", 0.01), rows_before)
            )

    def _raise_bound(self, key: Any, doublings: int) -> None:
        if doublings > (self._prior if self._is_named else self._models[key].prior).doublings:
            precision = self._first_prior.precision / 4.0 ** (doublings * self._ridge_follows)
            self._set_prior(
                key, replace(self._first_prior, precision=precision, doublings=doublings)
            )

    def _set_prior(self, key: Any, prior: Prior) -> None:
        if not self._is_named:
            self._models[key].prior = prior
            return
        self._prior = prior
        self._pooled_rows = sum(model.summary.rows for model in self._models.values())
        for model in self._models.values():
            model.prior = prior

    def _tune_all(self, other: Tuned | None = None) -> None:
        """Tune every model, after forgetting, or after merging the other policy."""
        changed = self._models if other is None or self._is_named else other._models
        trained = [key for key in changed if self._models[key].rounds]
        if self._is_self_tuned:
            self._refit(trained)
        elif self._bound_rises and other is not None:
            for key in [None] if self._is_named else changed:
                self._raise_bound(
                    key, (other._prior if key is None else other._models[key].prior).doublings
                )
            for key in trained:
                self._test_bound(key, 0)
        self._show_priors()

    def _show_priors(self) -> None:
        """Give the settings that are tuned their present values."""
        if not (self._is_self_tuned or self._bound_rises):
            return
        priors = [self._prior] if self._is_named else [m.prior for m in self._models.values()]
        shown: dict[str, Any] = {
            "ridge": float(min(each.spectrum[0] for each in priors or [self._prior]))
        }
        if self._is_self_tuned:
            each = slice(None) if hasattr(self, "n") else 0
            shown["prior_mean"] = np.array([prior.mean for prior in priors])[each]
            shown["prior_precision"] = np.array([prior.precision for prior in priors])[each]
            if isinstance(self, ThompsonSettings):
                shown["noise"] = priors[0].fit.radius
        elif hasattr(self, "theta_bound"):
            shown["theta_bound"] = 2.0 ** max((prior.doublings for prior in priors), default=0)
        vars(self).update(shown)
