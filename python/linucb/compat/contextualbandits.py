"""The `LinUCB` and `LinTS` of `contextualbandits.online`."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core import Quantity
from .._policies.disjoint import DisjointLinUCB
from .._types import Floats
from . import _arms, _checks
from ._online import OnlinePolicy

__all__ = ["LinTS", "LinUCB"]

_JITTER = 1e-12  # added to the bounds of untrained arms, to break their ties at random


class LinUCB(OnlinePolicy):
    """One LinUCB model for each arm, with a penalised intercept. Until fitted it plays at random.

    `nchoices` is a count or the arms' names. No answer depends on `use_float`, `method`,
    `noise_to_smooth` or `njobs`: the arithmetic is float64, on `linucb.get_num_threads()` threads.
    """

    def __init__(
        self,
        nchoices: Any,
        alpha: float = 1.0,
        lambda_: float = 1.0,
        fit_intercept: bool = True,
        use_float: bool = True,
        method: str = "sm",
        ucb_from_empty: bool = True,
        beta_prior: None = None,
        smoothing: None = None,
        noise_to_smooth: bool = True,
        assume_unique_reward: bool = False,
        random_state: Any = None,
        njobs: int = 1,
    ) -> None:
        self._alpha = _checks.setting(alpha, "alpha", zero=True)
        self._optimistic = bool(ucb_from_empty)
        refused = beta_prior, smoothing, assume_unique_reward
        super().__init__(nchoices, lambda_, fit_intercept, method, *refused, random_state)

    @property
    def alpha(self) -> float:
        """The radius. `reset_alpha` changes it."""
        return self._alpha

    def reset_alpha(self, alpha: float = 1.0) -> LinUCB:
        """Change the radius."""
        radius = _checks.setting(alpha, "alpha", zero=True)
        if self._model is not None:
            self._model.alpha = radius
        self._alpha = radius
        return self

    def _scores(self, model: DisjointLinUCB, x: Floats) -> Floats:
        bounds, rounds = model.ucb(x), model.rounds
        if np.count_nonzero(rounds) < len(rounds):
            cold = rounds == 0
            if self._optimistic:  # the prior's bound, without the intercept's share
                length = np.linalg.norm(x[:, : x.shape[1] - self._intercept], axis=1, keepdims=True)
                jitter = self._generator.uniform(0, _JITTER, (len(x), np.count_nonzero(cold)))
                bounds[:, cold] = self._alpha / self._ridge**0.5 * length + jitter
            else:
                bounds[:, cold] = 0
        return bounds


class LinTS(OnlinePolicy):
    """Thompson sampling: an arm scores mean + s·width·ξ, with a new normal ξ for each row.

    s is √`v_sq`, or `v_sq` itself with `sample_from="ci"`. An untrained arm scores 0. No answer
    depends on `n_presampled` or `sample_unique`, with which the original shares draws among rows
    to save time. The rest is as in LinUCB.
    """

    def __init__(
        self,
        nchoices: Any,
        lambda_: float = 1.0,
        fit_intercept: bool = True,
        v_sq: float = 1.0,
        sample_from: str = "coef",
        n_presampled: int | None = None,
        sample_unique: bool = True,
        use_float: bool = False,
        method: str = "chol",
        beta_prior: None = None,
        smoothing: None = None,
        noise_to_smooth: bool = True,
        assume_unique_reward: bool = False,
        random_state: Any = None,
        njobs: int = 1,
    ) -> None:
        if sample_from not in ("coef", "ci"):
            raise ValueError(f"sample_from must be 'coef' or 'ci', got {sample_from!r}")
        self._v_sq, self._sample_from = _checks.setting(v_sq, "v_sq", zero=True), sample_from
        refused = beta_prior, smoothing, assume_unique_reward
        super().__init__(nchoices, lambda_, fit_intercept, method, *refused, random_state)

    @property
    def v_sq(self) -> float:
        """The factor on the covariance. `reset_v_sq` changes it."""
        return self._v_sq

    def reset_v_sq(self, v_sq: float = 1.0) -> LinTS:
        """Change the factor on the covariance."""
        self._v_sq = _checks.setting(v_sq, "v_sq", zero=True)
        return self

    def _scores(self, model: DisjointLinUCB, x: Floats) -> Floats:
        deviation = self._v_sq if self._sample_from == "ci" else self._v_sq**0.5
        means = _arms.score(model, Quantity.mean, x)
        widths = _arms.score(model, Quantity.width, x) * (model.rounds > 0)
        scores: Floats = means + widths * self._generator.normal(0, deviation, means.shape)
        return scores
