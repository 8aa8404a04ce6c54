"""The settings. Each field is a keyword of the constructors, and an attribute of the policies."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._types import Floats, Rule, Ties
from ._arguments import finite
from ._model import Model, Prior
from ._rising_bound import surcharge_for


@dataclass(eq=False, repr=False)
class Settings:
    """The settings of every policy. Those that it tunes read as their present values."""

    dim: int
    _: KW_ONLY
    ridge: float | None = None
    prior_mean: ArrayLike | None = None
    prior_precision: ArrayLike | None = None
    discount: float = 1.0
    epsilon: float | None = None
    seed: int | None = None

    ties = "first"  # a keyword of the UCB policies alone
    _samples = False  # whether the policy is Thompson sampling
    _is_self_tuned = False  # whether it fits its prior and its radius
    _bound_rises = False  # whether theta_bound rises when the data refute it
    _ridge_follows = False  # whether the ridge is dim·noise²/theta_bound²

    def __post_init__(self) -> None:
        self.epsilon = self.epsilon or 0.0
        self.discount = 1.0 if self.discount is None else self.discount
        if not 0 <= self.epsilon <= 1:
            raise ValueError(f"epsilon must be between 0 and 1, got {self.epsilon}")
        if not 0 < self.discount <= 1:
            raise ValueError(f"discount must be above 0 and at most 1, got {self.discount}")

        mean = np.zeros(self.dim)
        if self.prior_mean is not None:
            mean = finite("prior_mean", self.prior_mean, self.dim).reshape(self.dim).copy()
            self.prior_mean = mean.copy()
        if self.prior_precision is None:
            self.ridge = 1.0 if self.ridge is None else float(self.ridge)
            precision = _precision_matrix(np.full(self.dim, self.ridge), "ridge")
        elif self.ridge is None:
            self.prior_precision = finite("prior_precision", self.prior_precision, self.dim).copy()
            precision = _precision_matrix(self.prior_precision, "prior_precision")
        else:
            raise ValueError("give ridge or prior_precision, not both")
        self._first_prior = Prior(mean, precision)
        self.ridge = self.ridge or float(self._first_prior.spectrum[0])

    def _note_what_is_left_out(self, alpha: Any, noise: Any, theta_bound: Any) -> None:
        """Decide what the policy tunes, and give a ridge that is left out its first value."""
        lacks_ridge = self.ridge is None and self.prior_precision is None
        lacks_prior = lacks_ridge and self.prior_mean is None
        self._is_self_tuned = lacks_prior and alpha is None and noise is None
        self._ridge_follows = lacks_ridge and noise is not None
        self._bound_rises = noise is not None and theta_bound is None
        if self._ridge_follows:
            self.ridge = self.dim * noise**2 / (theta_bound or 1) ** 2

    def _show_tuned_settings(self, prior: Prior) -> None:
        """Give the settings that the policy tunes the values that they have under this prior."""
        if self._is_self_tuned or self._bound_rises:
            self.ridge = float(prior.spectrum[0])
        if self._is_self_tuned:
            self.prior_mean, self.prior_precision = prior.mean.copy(), prior.precision.copy()


@dataclass(eq=False, repr=False, kw_only=True)
class ThompsonSettings(Settings):
    """The settings of a policy that plays the best arm for a draw from the posterior."""

    noise: Any = None
    _samples = True

    def __post_init__(self) -> None:
        self._note_what_is_left_out(None, self.noise, None)
        self._bound_rises = self._ridge_follows  # only the ridge depends on the bound
        self.noise = 1.0 if self.noise is None else self.noise
        super().__post_init__()

    def _show_tuned_settings(self, prior: Prior) -> None:
        super()._show_tuned_settings(prior)
        if self._is_self_tuned:
            self.noise = prior.fit.radius

    def _radius(self, model: Model) -> float:
        """Return the noise that scales this model's draws."""
        if self._is_self_tuned:
            return float(model.prior.fit.radius_for(model.summary))
        return float(self.noise)


@dataclass(eq=False, repr=False, kw_only=True)
class UCBSettings(Settings):
    """The settings of a policy that plays the highest upper confidence bound."""

    alpha: float | None = None
    noise: float | None = None
    rule: Rule | None = None
    theta_bound: Any = None
    arm_bound: Any = None
    delta: Any = None
    ties: Ties | None = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        self._note_what_is_left_out(self.alpha, self.noise, self.theta_bound)
        if self.ties is None:
            self.ties = "random" if self._is_self_tuned else "first"
        if self.noise is None:
            if (self.rule, self.theta_bound, self.arm_bound, self.delta) != (None,) * 4:
                raise ValueError("rule, theta_bound, arm_bound and delta apply only with noise")
            if self.alpha is None and not self._is_self_tuned:
                self.alpha = 1.0
        elif self.alpha is None:
            self.rule = self.rule or "mixture"
        else:
            raise ValueError("give alpha or noise, not both")
        if self.rule not in (None, "mixture", "log_det", "worst_case"):
            raise ValueError(f"there is no rule {self.rule!r}")
        if self.ties not in ("first", "random"):
            raise ValueError(f"ties must be 'first' or 'random', got {self.ties!r}")
        self.theta_bound = 1.0 if self.theta_bound is None else self.theta_bound
        self.arm_bound = 1.0 if self.arm_bound is None else self.arm_bound
        self.delta = 0.01 if self.delta is None else self.delta
        super().__post_init__()

    @property
    def beta(self) -> Any:
        """β, the square of `radius`."""
        return self.radius**2  # type: ignore[attr-defined]

    def _show_tuned_settings(self, prior: Prior) -> None:
        super()._show_tuned_settings(prior)
        if self._bound_rises:
            self.theta_bound = 2.0**prior.doublings

    def _radius(self, model: Model) -> float:
        """Return √β: `alpha`, what was fitted, or what the rule gives for this model."""
        if self.noise is None:
            if self.alpha is None:
                return float(model.prior.fit.radius_for(model.summary))
            return float(self.alpha)
        prior, growth = model.prior, model.log_det_ratio
        if self.rule == "worst_case":
            mass = model.summary.weight * self.arm_bound**2
            growth = self.dim * np.log1p(mass / (self.dim * prior.spectrum[0]))
        bias = np.sqrt(prior.spectrum[-1]) * self.theta_bound
        confidence = 2 * np.log(1 / self.delta) + surcharge_for(prior.doublings)
        spread = self.noise * np.sqrt(growth + confidence)
        return float(np.hypot(bias, spread) if self.rule == "mixture" else bias + spread)


def _precision_matrix(given: Floats, name: str) -> Floats:
    """Return P, (d, d), from itself or its diagonal."""
    p = np.diag(given) if given.ndim == 1 else given
    if p.shape != p.shape[-1:] * 2 or not np.linalg.eigvalsh(p)[0] > 0:
        raise ValueError(f"{name} must give a positive definite (d, d) precision")
    if (abs(p - p.T) > 1e-4 * np.sqrt(np.outer(p.diagonal(), p.diagonal()))).any():
        raise ValueError(f"{name} must be symmetric")
    return (p + p.T) / 2
