"""Arms that are feature vectors, and one model for them all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._types import Arms, Floats, Label, Offset
from ._arguments import finite, read_observations, read_offer
from ._crossed import ids_of, retired_rows
from ._learner import Learner
from ._model import Model
from ._policy import DRAWS, Policy, Request
from ._settings import ThompsonSettings, UCBSettings
from ._stream import Stream


def request_among_rows(
    policies: Sequence[Linear], arms: Any, dim: int, is_batch: bool, options: dict[str, Any]
) -> Request:
    """Return the request in which each of these policies makes one decision.

    `arms` is (K, d) for all the decisions, or (m, K, d).
    """
    rows, ids = finite("arms", arms, dim), ids_of(arms)
    if rows.ndim not in (2, 2 + is_batch):
        raise ValueError(f"arms must be (K, d), or (m, K, d) in a batch, got {rows.shape}")
    names = range(rows.shape[-2]) if ids is None else ids
    offer = read_offer(len(policies), names, ids is not None, **options)
    offer.allowed[:, retired_rows(arms)] = False
    stack = np.broadcast_to(rows, (len(policies), *rows.shape[-2:]))
    scores = [partial(policy._score, x) for policy, x in zip(policies, stack, strict=True)]
    streams = [policy._own_stream() for policy in policies]
    return Request(scores, streams, offer, is_batch, needs_k=is_batch and offer.has_own_filters)


class Linear(Learner):
    """What LinUCB and LinTS share. With (m, K, d) arms, results gain a first axis."""

    _score: Callable[[Floats, Stream], Floats]  # by which a decision ranks (K, d) rows

    def _start(self) -> None:
        super()._start()
        self._models[0] = Model(self._prior)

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
        self._learn(read_observations(0, finite("x", x, self.dim), reward, weight))

    def top_k(
        self,
        arms: ArrayLike,
        k: int,
        *,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
    ) -> Any:
        """Return the k best rows, or all that are left."""
        return Policy._top_k(**locals())

    def _request(self, arms: ArrayLike, **options: Any) -> Request:
        shape = np.shape(arms)
        is_batch = len(shape) == 3
        policies = [self] * (shape[0] if is_batch else 1)
        return request_among_rows(policies, arms, self.dim, is_batch, options)


class LinTS(Linear, ThompsonSettings):
    """The reference for `linucb.LinTS`. A decision plays the best arm for one `sample` of θ."""

    def sample(self) -> Floats:
        """Return θ̂ + R·L⁻ᵀξ with ξ ~ N(0, I), where R is `noise`."""
        return self._sample(Stream(self._own_stream().word()))

    def probabilities(
        self,
        arms: ArrayLike,
        *,
        k: int | None = None,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        draws: int = DRAWS,
    ) -> Any:
        """Return each arm's share of the draws, mixed with ε; with `k`, for each place."""
        return Policy._probabilities(**locals())

    def _sample(self, stream: Stream) -> Floats:
        offset = np.linalg.solve(self.cholesky.T, stream.normals(self.dim))
        return np.asarray(self.theta + self._radius(self._model) * offset)

    def _score(self, rows: Floats, stream: Stream) -> Any:
        return (rows * self._sample(stream)).sum(axis=-1)


class LinUCB(Linear, UCBSettings):
    """The reference for `linucb.LinUCB`. A decision plays the arm with the largest `ucb`."""

    @property
    def radius(self) -> float:
        """√β."""
        return self._radius(self._model)

    def ucb(self, arms: ArrayLike) -> Any:
        """Return mean + radius·width for each row."""
        return self._ucb(finite("arms", arms, self.dim))

    def _ucb(self, rows: Floats) -> Any:
        return self._model.mean(rows) + self.radius * self._model.width(rows)

    def probabilities(
        self,
        arms: ArrayLike,
        *,
        k: int | None = None,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
    ) -> Any:
        """Return the chance that `select` picks each arm; with `k`, that of each place."""
        return Policy._probabilities(**locals())

    def _score(self, rows: Floats, stream: Stream) -> Any:
        return self._ucb(rows)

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
