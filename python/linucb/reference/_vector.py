"""Many independent policies."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._types import Floats
from ._linear import FeaturePolicy, LinUCB
from ._model import Model, finite
from ._policy import Arms, ManyModels, Mask, Request
from ._settings import UCBSettings
from ._stream import Stream, draw


@dataclass(eq=False, repr=False)
class VectorLinUCB(FeaturePolicy, ManyModels, UCBSettings):
    """The reference for `linucb.VectorLinUCB`.

    A call has a row for each of `members`, by default all. If `members` is one number, the call has
    LinUCB's own arguments and result.
    """

    n: int  # the number of members
    _members_copied = 0

    def __post_init__(self) -> None:
        given = {setting.name: getattr(self, setting.name) for setting in fields(LinUCB)}
        self._first_n, self._blank_member = self.n, LinUCB(**given)
        super().__post_init__()

    def _add_first_models(self) -> None:
        self.n = self._first_n
        self._models = {i: self._blank_model() for i in range(self.n)}

    def _new_streams(self) -> list[Stream]:
        """The key of member i's stream is draw number i of the vector's."""
        return [Stream(draw(self._key, i)) for i in self._models]

    def grow(self, count: int) -> None:
        """Add blank members."""
        if count < 0:
            raise ValueError(f"count must be at least 0, got {count}")
        self._models |= {self.n + i: self._blank_model() for i in range(count)}
        self._streams += self._new_streams()[self.n :]
        self.n += count
        self._show_priors()

    @property
    def radius(self) -> Floats:
        """Each member's √β, (n,)."""
        return np.array([self._radius(model) for model in self._models.values()])

    @property
    def beta(self) -> Floats:
        """Each member's β, (n,)."""
        return self.radius**2

    def __len__(self) -> int:
        return self.n

    def __getitem__(self, i: int) -> LinUCB:
        number, member = range(self.n)[i], self._blank_member.copy()
        member.alpha, member.epsilon = self.alpha, self.epsilon
        member._models = {0: copy.deepcopy(self._models[number])}
        member._show_priors()
        member._origins = frozenset(draw(origin, number) for origin in self._origins)
        key = draw(draw(self._key, number), 2**62 + member.rounds)
        member._reseed(None if self.seed is None else draw(key, self._members_copied))
        self._members_copied += 1
        member._is_member = True
        return member

    def mean(self, arms: ArrayLike, *, members: Any = None) -> Any:
        """Return each row's estimated rewards, (m, K)."""
        return self._of_each(Model.mean, arms, members)

    def width(self, arms: ArrayLike, *, members: Any = None) -> Any:
        """Return each row's widths, (m, K)."""
        return self._of_each(Model.width, arms, members)

    def ucb(self, arms: ArrayLike, *, members: Any = None) -> Any:
        """Return each row's upper bounds, (m, K)."""
        return self._of_each(self._ucb, arms, members)

    def update(
        self,
        x: ArrayLike,
        reward: ArrayLike,
        *,
        weight: ArrayLike | None = None,
        members: Any = None,
    ) -> None:
        """Give each member its row to learn, or one member all the rows."""
        numbers = self._numbers(members)
        models = numbers[0] if _is_one(members) else numbers
        self._learn(models, finite("x", x, self.dim), reward, weight)

    def select(
        self, arms: ArrayLike, *, available: Mask = None, exclude: Arms = None, members: Any = None
    ) -> Any:
        """Return each row's best arm, (m,)."""
        return self._select(self._request(arms, available, exclude, members))

    def top_k(
        self,
        arms: ArrayLike,
        k: int,
        *,
        available: Mask = None,
        exclude: Arms = None,
        members: Any = None,
    ) -> Any:
        """Return each row's k best arms, (m, k)."""
        return self._top_k(self._request(arms, available, exclude, members), k)

    def probabilities(
        self, arms: ArrayLike, *, available: Mask = None, exclude: Arms = None, members: Any = None
    ) -> Any:
        """Return the chance that `select` picks each arm, (m, K)."""
        return self._probabilities(self._request(arms, available, exclude, members))

    def _request(
        self, arms: Any, available: Mask = None, exclude: Arms = None, members: Any = None
    ) -> Request:
        is_batch = not _is_one(members) or np.ndim(arms) == 3
        numbers = self._numbers(members)
        if is_batch and _is_one(members):
            numbers *= np.shape(arms)[0]
        return self._request_of(numbers, arms, available, exclude, is_batch)

    def _score(self, model: Model, rows: Floats, stream: Stream) -> Any:
        return self._ucb(model, rows)

    def _of_each(self, read: Callable[[Model, Floats], Any], arms: Any, members: Any) -> Any:
        """Return read(model, its arms) for each of the members."""
        rows, numbers = finite("arms", arms, self.dim), self._numbers(members)
        if _is_one(members):
            return read(self._models[numbers[0]], rows)
        stack = np.broadcast_to(rows, (len(numbers), *rows.shape[-2:]))
        values = [read(self._models[i], own) for i, own in zip(numbers, stack, strict=True)]
        return np.reshape(values, stack.shape[:-1])

    def _numbers(self, members: Any) -> list[int]:
        numbers = list(self._models) if members is None else np.ravel(members).tolist()
        if np.ndim(members) > 1 or not all(type(i) is int and 0 <= i < self.n for i in numbers):
            raise ValueError(f"members must hold numbers from 0 to {self.n - 1}")
        return numbers


def _is_one(members: Any) -> bool:
    return members is not None and np.ndim(members) == 0
