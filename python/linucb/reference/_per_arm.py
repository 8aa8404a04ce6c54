"""A model for each labelled arm."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import InitVar, dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._types import Arms, Floats, Ints, Label, Offset
from ._arguments import finite, listed, read_observations, read_offer
from ._learner import Learner
from ._model import Model
from ._policy import DRAWS, Policy, Request
from ._settings import ThompsonSettings, UCBSettings
from ._stream import Stream


@dataclass(eq=False, repr=False)
class GivenArms(Learner):
    """The constructor's `arms`, a count or labels. In `PerArm` that name is a property."""

    arms: InitVar[Any]

    def __post_init__(self, arms: Any = ()) -> None:  # noqa: RUF033, as the bases take none
        is_count = not isinstance(arms, Iterable)
        self._first_arms = list(range(arms)) if is_count else listed("arms", arms)
        super().__post_init__()


class PerArm(GivenArms):
    """A policy that decides on a context, and whose arms have labels."""

    _is_named = True

    def _start(self) -> None:
        super()._start()
        for label in self._first_arms:
            self.add_arm(label)

    @property
    def arms(self) -> list[Label]:
        """The labels, in order of insertion."""
        return list(self._models)

    @property
    def theta(self) -> Floats:
        """Each arm's θ̂, (K, d)."""
        return np.reshape([model.theta for model in self._models.values()], (-1, self.dim))

    @property
    def rounds(self) -> Ints:
        """The rows that each arm has learned, (K,)."""
        return np.array([model.rounds for model in self._models.values()], np.int64)

    def add_arm(self, label: Label) -> None:
        """Add an untrained arm."""
        if label in self._models:
            raise ValueError(f"{label!r} is an arm already")
        self._models[label] = Model(self._prior)

    def remove_arm(self, label: Label) -> None:
        """Remove an arm and its model."""
        del self._models[label]

    def merge(self, other: Any, add_arms: bool = True) -> None:
        """Add another policy's rows. Arms that this one lacks are added, or else skipped."""
        self._require_mergeable(other)
        other = other.copy()
        for label in [label for label in other.arms if label not in self._models]:
            if add_arms:
                self.add_arm(label)
            else:
                other.remove_arm(label)
        super().merge(other)

    def _contexts(self, context: ArrayLike, per_arm: bool) -> list[Floats]:
        """Return each arm's features: (d,), or (n, d) in a batch."""
        x = finite("context", context, self.dim)
        return list(np.moveaxis(x, -2, 0)) if per_arm else [x] * len(self._models)

    def _played(self, arm: Any, context: ArrayLike) -> Floats:
        """Return the contexts of the rows to learn, (n, d). One may serve a whole slate."""
        x = finite("context", context, self.dim)
        return np.tile(x, (np.size(arm), 1)) if x.ndim == 1 else x

    def _request_of(
        self, scores: Floats, options: dict[str, Any], deviations: Floats | None = None
    ) -> Request:
        """Return the request for (K,) or (n, K) scores, or for normal draws around them."""
        rows = np.atleast_2d(scores)
        offer = read_offer(len(rows), self.arms, False, **options)

        def score(i: int, stream: Stream) -> Floats:
            own, arms = np.array(rows[i]), np.flatnonzero(offer.allowed[i])
            if deviations is not None:
                own[arms] += np.atleast_2d(deviations)[i, arms] * stream.normals(len(arms))
            return own

        each, is_batch = [partial(score, i) for i in range(len(rows))], scores.ndim == 2
        return Request(each, [self._own_stream()] * len(rows), offer, is_batch, needs_k=is_batch)


@dataclass(eq=False, repr=False)
class PerArmUCB(PerArm, UCBSettings):
    """What DisjointLinUCB and HybridLinUCB share."""

    @property
    def radius(self) -> Floats:
        """Each arm's √β, (K,)."""
        return np.array([self._radius(model) for model in self._models.values()])


class Disjoint(PerArm):
    """What DisjointLinUCB and DisjointLinTS share. With n contexts, results gain a first axis."""

    def mean(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's ⟨x, θ̂ₐ⟩."""
        pairs = zip(self._models.values(), self._contexts(context, per_arm), strict=True)
        return np.array([model.mean(x) for model, x in pairs]).T

    def width(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's √(xᵀVₐ⁻¹x)."""
        pairs = zip(self._models.values(), self._contexts(context, per_arm), strict=True)
        return np.array([model.width(x) for model, x in pairs]).T

    def update(
        self, arm: Any, context: ArrayLike, reward: ArrayLike, *, weight: ArrayLike | None = None
    ) -> None:
        """Learn one row or a batch."""
        self._learn(read_observations(arm, self._played(arm, context), reward, weight))

    def top_k(
        self,
        context: ArrayLike,
        k: int,
        *,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        per_arm: bool = False,
    ) -> Any:
        """Return the labels of the k best arms."""
        return Policy._top_k(**locals())


class DisjointLinUCB(Disjoint, PerArmUCB):
    """The reference for `linucb.DisjointLinUCB`: a ridge regression for each named arm."""

    def ucb(self, context: ArrayLike, *, per_arm: bool = False) -> Floats:
        """Return each arm's mean + radius·width."""
        bonus = self.radius * self.width(context, per_arm=per_arm)
        return self.mean(context, per_arm=per_arm) + bonus

    def probabilities(
        self,
        context: ArrayLike,
        *,
        k: int | None = None,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        per_arm: bool = False,
    ) -> Any:
        """Return the chance that `select` picks each arm; with `k`, that of each place."""
        return Policy._probabilities(**locals())

    def _request(self, context: ArrayLike, *, per_arm: bool = False, **options: Any) -> Request:
        return self._request_of(self.ucb(context, per_arm=per_arm), options)


@dataclass(eq=False, repr=False)
class DisjointLinTS(Disjoint, ThompsonSettings):
    """The reference for `linucb.DisjointLinTS`.

    A decision scores each allowed arm as mean + noise·width·ξ, with a new standard normal ξ.
    """

    def probabilities(
        self,
        context: ArrayLike,
        *,
        k: int | None = None,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        per_arm: bool = False,
        draws: int = DRAWS,
    ) -> Any:
        """Return each arm's share of the draws, mixed with ε; with `k`, for each place."""
        return Policy._probabilities(**locals())

    def _request(self, context: ArrayLike, *, per_arm: bool = False, **options: Any) -> Request:
        noises = [self._radius(model) for model in self._models.values()]
        deviations = noises * self.width(context, per_arm=per_arm)
        return self._request_of(self.mean(context, per_arm=per_arm), options, deviations)
