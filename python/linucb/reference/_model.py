"""One ridge regression."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._types import Floats
from ._summary import Summary


@dataclass(frozen=True, eq=False)
class Prior:
    """What a model believes before any data: the mean μ and the precision P."""

    mean: Floats
    precision: Floats
    doublings: int = 0  # how often a rising theta_bound has doubled, from 1
    fit: Any = None  # the Fit from which a self-tuned policy made this prior

    @cached_property
    def spectrum(self) -> Any:
        """The eigenvalues of P, in ascending order."""
        return np.linalg.eigvalsh(self.precision)


class Model:
    """A prior, and sums over the rows x that were learned, with rewards y and weights c."""

    def __init__(self, prior: Prior) -> None:
        dim = len(prior.mean)
        self.prior = prior
        self.moments: Floats = np.zeros((dim, dim))  # G = Σcxxᵀ
        self.b: Floats = np.zeros(dim)  # Σcxy
        self.squares = 0.0  # Σcy²
        self.rounds = 0
        self.summary = Summary.of_none(dim)

    @property
    def gram(self) -> Floats:
        """V = P + G."""
        return self.prior.precision + self.moments

    @property
    def centred_b(self) -> Floats:
        """Σcx(y − ⟨x, μ⟩)."""
        return self.b - self.moments @ self.prior.mean

    @property
    def theta(self) -> Any:
        """θ̂ = V⁻¹(Pμ + b)."""
        return self.prior.mean + np.linalg.solve(self.gram, self.centred_b)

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

    def learn(self, x: Floats, reward: float, weight: float) -> None:
        """Add one row."""
        self.moments = self.moments + weight * np.outer(x, x)
        self.b = self.b + weight * reward * x
        self.squares += weight * reward**2
        self.rounds += 1
        self.summary += Summary.of_row(x, reward, weight)

    def merge(self, other: Model) -> None:
        """Add the rows of another model."""
        self.moments = self.moments + other.moments
        self.b = self.b + other.b
        self.squares += other.squares
        self.rounds += other.rounds
        self.summary += other.summary

    def forget(self, keep: float) -> None:
        """Scale the rows' weights."""
        self.moments = keep * self.moments
        self.b = keep * self.b
        self.squares *= keep
        self.summary = self.summary.scaled(keep)
