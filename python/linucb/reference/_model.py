"""One ridge regression."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._types import Floats
from ._summary import Summary


def finite(name: str, values: ArrayLike, dim: int | None = None) -> Floats:
    """Return the values as dense float64, if they are finite and have `dim` columns."""
    array = np.asarray(values.toarray() if hasattr(values, "toarray") else values, float)
    if dim and array.shape == (0,):  # a batch of no rows
        array = array.reshape(0, dim)
    if not np.isfinite(array).all() or (dim is not None and array.shape[-1:] != (dim,)):
        raise ValueError(f"{name} must be finite" + (f", with {dim} features" if dim else ""))
    return array


@dataclass(frozen=True, eq=False)
class Prior:
    """What a model believes before any data: the mean μ and the precision P."""

    mean: Floats
    precision: Floats
    doublings: int = 0  # of a theta_bound that rises
    fit: Any = None  # the Fit that a self-tuned policy made it from

    @cached_property
    def spectrum(self) -> Any:
        """The eigenvalues of P, in ascending order."""
        return np.linalg.eigvalsh(self.precision)


class Model:
    """G = Σcxxᵀ and b = Σcxy, over rows x with rewards y and weights c, and a prior."""

    def __init__(self, prior: Prior) -> None:
        dim = len(prior.mean)
        self.prior = prior
        self.moments: Floats = np.zeros((dim, dim))
        self.b: Floats = np.zeros(dim)
        self.squares = 0.0  # Σcy²
        self.rounds = 0
        self.total_weight = 0.0
        self.summary = Summary.of_none(dim)

    @property
    def gram(self) -> Floats:
        """V = P + G."""
        return self.prior.precision + self.moments

    @property
    def pull(self) -> Floats:
        """Σcx(y − ⟨x, μ⟩)."""
        return self.b - self.moments @ self.prior.mean

    @property
    def theta(self) -> Any:
        """θ̂ = V⁻¹(Pμ + b)."""
        return self.prior.mean + np.linalg.solve(self.gram, self.pull)

    @property
    def cholesky(self) -> Any:
        """L, with V = LLᵀ."""
        return np.linalg.cholesky(self.gram)

    @property
    def log_det_ratio(self) -> float:
        """log det V − log det P."""
        ratio = np.linalg.solve(self.prior.precision, self.gram)
        return max(0.0, float(np.linalg.slogdet(ratio)[1]))

    def mean(self, x: Floats) -> Any:
        """Return ⟨x, θ̂⟩ along the last axis. Unlike BLAS, `sum` rounds equal rows alike."""
        return (x * self.theta).sum(axis=-1)

    def width(self, x: Floats) -> Any:
        """Return ‖L⁻¹x‖ along the last axis. Unlike BLAS, `einsum` rounds equal rows alike."""
        return np.linalg.norm(np.einsum("ij,...j->...i", np.linalg.inv(self.cholesky), x), axis=-1)

    def under(self, prior: Prior) -> Model:
        """Return the model of the same rows with another prior."""
        model = copy.copy(self)
        model.prior = prior
        return model

    def learn(self, x: Floats, reward: float, weight: float) -> None:
        """Add one row."""
        self.moments = self.moments + weight * np.outer(x, x)
        self.b = self.b + weight * reward * x
        self.squares += weight * reward**2
        self.rounds += 1
        self.total_weight += weight
        self.summary += Summary.of_row(x, reward, weight)

    def merge(self, other: Model) -> None:
        """Add the rows of another model."""
        self.moments = self.moments + other.moments
        self.b = self.b + other.b
        self.squares += other.squares
        self.rounds += other.rounds
        self.total_weight += other.total_weight
        self.summary += other.summary

    def forget(self, keep: float) -> None:
        """Scale the rows' weights."""
        self.moments = keep * self.moments
        self.b = keep * self.b
        self.squares *= keep
        self.total_weight *= keep
        self.summary = self.summary.scaled(keep)
