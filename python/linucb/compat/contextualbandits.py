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
    """contextualbandits 0.3.30's `LinUCB`: a ridge regression for each arm.

    It runs in the functions of `contextualbandits.evaluation`. Until it is fitted it plays at
    random. It refuses `beta_prior`, `smoothing` and `assume_unique_reward`. No answer depends on
    `use_float`, `method`, `noise_to_smooth` or `njobs`.

    The answers differ from the original's in these ways:

    - The scores are those of `method="sm"` and `use_float=False`.
    - The intercept is always penalised. The original leaves it free in most fits.
    - A second `fit` starts afresh, where the original's adds to the first. So the evaluations that
      refit count each row once, and give other values.
    - Ties between untrained arms are broken by another random stream.
    - An action that is no arm is a `ValueError`. The original skips it.
    - Names of mixed types come back as they were given.

    Args:
        nchoices: The number of arms, or their names.
        alpha: The radius, at least 0.
        lambda_: The ridge λ, above 0.
        fit_intercept: Whether a column of ones follows the features.
        ucb_from_empty: Whether an untrained arm scores α‖x‖/√λ, or else 0.
        random_state: A seed, a NumPy generator or `None`.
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
    """contextualbandits 0.3.30's `LinTS`: Thompson sampling, with a ridge regression for each arm.

    An arm scores mean + s·width·ξ for a standard normal ξ, and an untrained arm scores 0. It
    supports and refuses what `LinUCB` does, and differs from its original as that does. Further:

    - With `sample_from="coef"` the covariance is `v_sq`·V⁻¹, the posterior's. The original's is
      `v_sq`·V, which grows with the data.
    - Each row has its own draws, whatever `sample_unique` and `n_presampled` are. They come from
      another random stream.

    Args:
        nchoices: The number of arms, or their names.
        lambda_: The ridge λ, above 0.
        fit_intercept: Whether a column of ones follows the features.
        v_sq: The factor on the covariance, at least 0.
        sample_from: `"coef"` for s = √`v_sq`, or `"ci"` for s = `v_sq`.
        random_state: A seed, a NumPy generator or `None`.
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
