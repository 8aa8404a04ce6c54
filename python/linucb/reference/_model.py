"""One ridge regression."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._types import Floats


def finite(name: str, values: ArrayLike, dim: int | None = None) -> Floats:
    """Return the values as dense float64, if they are finite and have `dim` columns."""
    array = np.asarray(values.toarray() if hasattr(values, "toarray") else values, float)
    if dim and array.shape == (0,):  # a batch of no rows
        array = array.reshape(0, dim)
    if not np.isfinite(array).all() or (dim is not None and array.shape[-1:] != (dim,)):
        raise ValueError(f"{name} must be finite" + (f", with {dim} features" if dim else ""))
    return array


class Model:
    """V = P + Σcxxᵀ and b = Σcxy, over rows x with rewards y and weights c.

    The prior has the mean μ and the precision P.
    """

    def __init__(self, prior_mean: Floats, prior_precision: Floats) -> None:
        self.prior_mean, self.prior_precision = prior_mean, prior_precision
        self.gram = prior_precision
        self.b: Floats = np.zeros(len(prior_mean))
        self.rounds = 0
        self.total_weight = 0.0

    @property
    def theta(self) -> Any:
        """θ̂ = V⁻¹(Pμ + b)."""
        return np.linalg.solve(self.gram, self.prior_precision @ self.prior_mean + self.b)

    @property
    def cholesky(self) -> Any:
        """L, with V = LLᵀ."""
        return np.linalg.cholesky(self.gram)

    @property
    def log_det_ratio(self) -> float:
        """log det V − log det P."""
        ratio = np.linalg.solve(self.prior_precision, self.gram)
        return max(0.0, float(np.linalg.slogdet(ratio)[1]))

    def mean(self, x: Floats) -> Any:
        """Return ⟨x, θ̂⟩ along the last axis. Unlike BLAS, `sum` rounds equal rows alike."""
        return (x * self.theta).sum(axis=-1)

    def width(self, x: Floats) -> Any:
        """Return ‖L⁻¹x‖ along the last axis. Unlike BLAS, `einsum` rounds equal rows alike."""
        return np.linalg.norm(np.einsum("ij,...j->...i", np.linalg.inv(self.cholesky), x), axis=-1)

    def learn(self, x: Floats, reward: float, weight: float) -> None:
        """Add one row."""
        self.gram = self.gram + weight * np.outer(x, x)
        self.b = self.b + weight * reward * x
        self.rounds += 1
        self.total_weight += weight

    def merge(self, other: Model) -> None:
        """Add the rows of a model with the same prior: V ← V + V′ − P and b ← b + b′."""
        self.gram = self.gram + other.gram - self.prior_precision
        self.b = self.b + other.b
        self.rounds += other.rounds
        self.total_weight += other.total_weight

    def forget(self, keep: float) -> None:
        """Scale the rows by k: V ← kV + (1 − k)P and b ← kb."""
        self.gram = keep * self.gram + (1 - keep) * self.prior_precision
        self.b = keep * self.b
        self.total_weight *= keep
