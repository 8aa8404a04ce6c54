"""Arms that are feature vectors, and one model for them all."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._types import Arms, Floats, Label, Offset
from ._crossed import ids_of, retired_rows
from ._model import Model, finite
from ._offer import read_offer
from ._policy import DRAWS, Given, Mask, Policy, Request
from ._settings import ThompsonSettings, UCBSettings
from ._stream import Stream


class FeaturePolicy(Policy):
    """A policy whose arms are rows of features: (K, d) for all decisions, or (m, K, d)."""

    def _score(self, model: Model, rows: Floats, stream: Stream) -> Floats:
        """Return the scores by which a decision ranks (K, d) rows."""
        raise NotImplementedError

    def select(self, arms: ArrayLike, **options: Any) -> Any:
        """Return each decision's best row. The options are those of `top_k`."""
        return self._decide({"arms": arms, **options})[0]

    def choose(self, arms: ArrayLike, **options: Any) -> Any:
        """Return a choice and its chance. The options are those of `probabilities`."""
        return self._choose({"arms": arms, **options})

    def _model_of(self, member: Any) -> Model:
        return self._models[member]

    def _request_of(self, members: Sequence[Any], given: Given, is_batch: bool) -> Request:
        """Return the request in which each of these members makes one decision."""
        rows, ids = finite("arms", given["arms"], self.dim), ids_of(given["arms"])
        if rows.ndim not in (2, 2 + is_batch):
            raise ValueError(f"arms must be (K, d), or (m, K, d) in a batch, got {rows.shape}")
        stack = np.broadcast_to(rows, (len(members), *rows.shape[-2:]))
        names = range(rows.shape[-2]) if ids is None else ids
        offer = read_offer(given, len(members), names, skips_unknown=ids is not None)
        offer.allowed[:, retired_rows(given["arms"])] = False
        models = map(self._model_of, members)
        scores = [partial(self._score, *pair) for pair in zip(models, stack, strict=True)]
        return Request(scores, members, offer, names, is_batch, needs_k=is_batch and offer.differs)


class Linear(FeaturePolicy):
    """What LinUCB and LinTS share. With (m, K, d) arms, results gain a first axis."""

    @property
    def _model(self) -> Model:
        return self._models[0]

    @property
    def theta(self) -> Floats:
        """θ̂, (d,)."""
        return np.array(self._model.theta)

    @property
    def gram(self) -> Floats:
        """V, (d, d)."""
        return self._model.gram.copy()

    @property
    def cholesky(self) -> Floats:
        """L, with V = LLᵀ."""
        return np.array(self._model.cholesky)

    @property
    def log_det_ratio(self) -> float:
        """log det V − log det P."""
        return self._model.log_det_ratio

    @property
    def rounds(self) -> int:
        """The rows learned."""
        return self._model.rounds

    def mean(self, arms: ArrayLike) -> Any:
        """Return ⟨x, θ̂⟩ for each row x."""
        return self._model.mean(finite("arms", arms, self.dim))

    def width(self, arms: ArrayLike) -> Any:
        """Return √(xᵀV⁻¹x) for each row x."""
        return self._model.width(finite("arms", arms, self.dim))

    def update(self, x: ArrayLike, reward: ArrayLike, *, weight: ArrayLike | None = None) -> None:
        """Learn one row or a batch."""
        self._learn(0, finite("x", x, self.dim), reward, weight)

    def top_k(
        self,
        arms: ArrayLike,
        k: int,
        *,
        available: Mask = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
    ) -> Any:
        """Return the k best rows, or all that are left."""
        return self._decide(locals())[0]

    def _request(self, given: Given) -> Request:
        shape = np.shape(given["arms"])
        return self._request_of([0] * (shape[0] if len(shape) == 3 else 1), given, len(shape) == 3)


class LinTS(Linear, ThompsonSettings):
    """The reference for `linucb.LinTS`."""

    def sample(self) -> Floats:
        """Return θ̂ + R·L⁻ᵀξ with ξ ~ N(0, I), where R is `noise`."""
        return self._sample(self._model, self._next_stream(0))

    def probabilities(
        self,
        arms: ArrayLike,
        *,
        k: int | None = None,
        available: Mask = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        draws: int = DRAWS,
    ) -> Any:
        """Return each arm's share of the draws, mixed with ε; with `k`, for each place."""
        return self._probabilities(locals())

    def _sample(self, model: Model, stream: Stream) -> Floats:
        offset = np.linalg.solve(model.cholesky.T, stream.normals(self.dim))
        return np.asarray(model.theta + self._radius(model) * offset)

    def _score(self, model: Model, rows: Floats, stream: Stream) -> Any:
        return (rows * self._sample(model, stream)).sum(axis=-1)


class LinUCB(Linear, UCBSettings):
    """The reference for `linucb.LinUCB`."""

    @property
    def radius(self) -> float:
        """√β."""
        return self._radius(self._model)

    @property
    def beta(self) -> float:
        """β."""
        return self.radius**2

    def ucb(self, arms: ArrayLike) -> Any:
        """Return mean + radius·width for each row."""
        return self._ucb(self._model, finite("arms", arms, self.dim))

    def probabilities(
        self,
        arms: ArrayLike,
        *,
        k: int | None = None,
        available: Mask = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
    ) -> Any:
        """Return the chance that `select` picks each arm; with `k`, that of each place."""
        return self._probabilities(locals())

    def _score(self, model: Model, rows: Floats, stream: Stream) -> Any:
        return self._ucb(model, rows)

    def contains(self, theta: ArrayLike) -> bool:
        """Return whether ‖θ − θ̂‖ ≤ radius in the norm of V, to a relative 1e-9."""
        offset = finite("theta", theta, self.dim) - self.theta
        return bool(np.sqrt(offset @ self.gram @ offset) <= self.radius * (1 + 1e-9))

    def optimistic_theta(self, x: ArrayLike) -> Floats:
        """Return θ̂ + radius·V⁻¹x / width(x)."""
        toward = np.linalg.solve(self.gram, finite("x", x, self.dim))
        return np.asarray(self.theta + self.radius * toward / (self.width(x) or 1))

    def best_direction(self, norm: float = 1.0) -> Floats:
        """Return the best vector of length `norm`: it points at the ellipsoid's longest θ.

        In the eigenbasis of V, with eigenvalues v, θ̂ is c and that θ is c + e. For some s ≥ 0,
        e = c / (v/v₀ − 1 + s·v), and Σve² = β.
        """
        v, q = np.linalg.eigh(self.gram)
        c, gaps = q.T @ self.theta, v / v[0] - 1
        e = np.zeros(self.dim)
        if self.beta > 0:
            low, high = 0.0, np.sqrt((c * c / v).sum() / self.beta) + 1
            for _ in range(200):  # bisection on s
                s = (low + high) / 2
                low, high = (s, high) if v @ (c / (gaps + s * v)) ** 2 > self.beta else (low, s)
            e = c / (gaps + high * v)
            # The widest axis gets the rest of β. The formula would give it none where c₀ = 0.
            e[0] = np.copysign(np.sqrt(max(0, self.beta - v[1:] @ e[1:] ** 2) / v[0]), c[0])
        theta = q @ (c + e) if (c + e).any() else q[:, 0]
        return np.asarray(norm * theta / np.linalg.norm(theta))
