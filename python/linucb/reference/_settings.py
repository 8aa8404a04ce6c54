"""The settings. Each field is a keyword of the constructors, and an attribute of the policies."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._types import Floats, Rule, Ties
from ._model import Model, Prior, finite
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
    _is_self_tuned = _bound_rises = _ridge_follows = False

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
        self._is_self_tuned = lacks_ridge and all(
            v is None for v in (alpha, noise, self.prior_mean)
        )
        self._ridge_follows = lacks_ridge and noise is not None
        self._bound_rises = noise is not None and theta_bound is None
        if self._ridge_follows:
            self.ridge = self.dim * noise**2 / (theta_bound or 1) ** 2

    def _share_kept(self, rows: Any, more: Any) -> Any:
        """Return the share of its first `rows` observations that a policy keeps after `more`.

        A discount γ takes effect once in m rows, as γᵐ, for the largest m with γᵐ ≥ 0.95, or 1.
        """
        m = 1 if self.discount == 1 else max(1, int(math.log(0.95) / math.log(self.discount)))
        return self.discount ** (m * ((rows + more) // m - rows // m))

    def _share_merged(self, other: Settings, rows: int) -> float:
        """Return the scale that leaves another's rows no more weight than this discount would."""
        earlier = np.arange(rows)
        own, theirs = (np.sum(p._share_kept(earlier, rows - earlier)) for p in (self, other))
        return min(1.0, own / theirs) if rows else 1.0


@dataclass(eq=False, repr=False, kw_only=True)
class ThompsonSettings(Settings):
    """The settings of a policy that plays the best arm for a draw from the posterior."""

    noise: Any = None

    def __post_init__(self) -> None:
        self._note_what_is_left_out(None, self.noise, None)
        self._bound_rises = self._ridge_follows  # since nothing else depends on the bound
        self.noise = 1.0 if self.noise is None else self.noise
        super().__post_init__()

    def _radius(self, model: Model) -> float:
        """Return the noise that scales this model's draws."""
        return (
            float(model.prior.fit.radius_for(model.summary))
            if self._is_self_tuned
            else float(self.noise)
        )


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

    def _radius(self, model: Model) -> float:
        """Return √β: `alpha`, what was fitted, or what the rule gives for this model."""
        if self.noise is None:
            return (
                float(model.prior.fit.radius_for(model.summary))
                if self.alpha is None
                else float(self.alpha)
            )
        prior, growth = model.prior, model.log_det_ratio
        if self.rule == "worst_case":
            mass = model.total_weight * self.arm_bound**2
            growth = self.dim * np.log1p(mass / (self.dim * prior.spectrum[0]))
        bound = 2.0**prior.doublings if self._bound_rises else self.theta_bound
        bias = np.sqrt(prior.spectrum[-1]) * bound
        confidence = 2 * np.log(1 / self.delta) + surcharge_for(prior.doublings)
        spread = self.noise * np.sqrt(growth + confidence)
        return float(np.hypot(bias, spread) if self.rule == "mixture" else bias + spread)

    def _ucb(self, model: Model, x: Floats) -> Any:
        """Return mean + radius·width along the last axis."""
        return model.mean(x) + self._radius(model) * model.width(x)


def _precision_matrix(given: Floats, name: str) -> Floats:
    """Return P, (d, d), from itself or its diagonal."""
    p = np.diag(given) if given.ndim == 1 else given
    if p.shape != p.shape[-1:] * 2 or not np.linalg.eigvalsh(p)[0] > 0:
        raise ValueError(f"{name} must give a positive definite (d, d) precision")
    if (abs(p - p.T) > 1e-4 * np.sqrt(np.outer(p.diagonal(), p.diagonal()))).any():
        raise ValueError(f"{name} must be symmetric")
    return (p + p.T) / 2
