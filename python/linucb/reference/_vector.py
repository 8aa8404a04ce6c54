"""Many independent policies."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._types import Arms, Floats, Label, Offset
from ._linear import FeaturePolicy, LinUCB
from ._model import Model, finite
from ._policy import Given, ManyModels, Mask, Request
from ._settings import UCBSettings
from ._stream import Stream, draw


@dataclass(eq=False, repr=False)
class VectorLinUCB(FeaturePolicy, ManyModels, UCBSettings):
    """The reference for `linucb.VectorLinUCB`.

    A call has a row for each of `members`, by default all. If `members` is just one, the call has
    LinUCB's own arguments and result. Without `n`, members are IDs, which join as they learn.
    """

    n: Any = None  # the number of members
    _members_copied = 0
    _first_n = None  # of a vector whose members are numbered

    def __post_init__(self) -> None:
        given = {setting.name: getattr(self, setting.name) for setting in fields(LinUCB)}
        self._first_n, self._blank_member = self.n, LinUCB(**given)
        super().__post_init__()

    def _add_first_models(self) -> None:
        self.n = self._first_n or 0
        self._models = {i: self._blank_model() for i in range(self.n)}

    def _new_streams(self) -> Any:
        """The key of stream i is draw number i of the vector's. None stands for any unknown ID."""
        if self._first_n is None:
            return {key: Stream(draw(self._key, i)) for i, key in enumerate([None, *self._models])}
        return [Stream(draw(self._key, i)) for i in self._models]

    def _stream(self, member: Any) -> Stream:
        return super()._stream(member if member in self._models else None)

    def _model_of(self, member: Any) -> Model:
        return self._models.get(member) or self._blank_model()

    def _require_models(self, keys: list[Any]) -> None:
        """Add the members of unknown IDs. Their streams branch from the blank member's."""
        for key in keys:
            if key not in self._models:
                blank = self._stream(None)
                self._streams[key] = Stream(draw(blank.key, 2**62 + blank.position))
                blank.position += 1
                self._models[key] = self._blank_model()
        self.n = len(self._models)

    def _match_models(self, other: Any) -> None:
        if (self._first_n is None) != (other._first_n is None):
            raise ValueError("the members of both vectors must be IDs, or of neither")
        if self._first_n is None:
            self._require_models(other.members)
        else:
            super()._match_models(other)

    @property
    def members(self) -> list[Any]:
        """The members' IDs or numbers, in the order of `theta`."""
        return list(self._models)

    def remove(self, ids: Iterable[Label]) -> None:
        """Drop the members of these IDs."""
        gone = list(ids)
        if self._first_n is not None or len(set(gone)) < len(gone):
            raise ValueError("ids must be distinct, and the members must be IDs")
        super()._require_models(gone)
        for key in gone:
            del self._models[key], self._streams[key]
        self.n = len(self._models)
        self._show_priors()

    def grow(self, count: int) -> None:
        """Add blank members."""
        if self._first_n is None:
            raise ValueError("this vector's members are IDs, which join it as they learn")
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
        return len(self._models)

    def __contains__(self, member: Label) -> bool:
        return member in self._models

    def __iter__(self) -> Iterator[LinUCB]:
        return map(self.__getitem__, self.members)

    def __getitem__(self, i: Any) -> LinUCB:
        name, member = i if self._first_n is None else range(self.n)[i], self._blank_member.copy()
        number = self.members.index(name) if name in self else -1
        member.alpha, member.epsilon = self.alpha, self.epsilon
        member._models = {0: copy.deepcopy(self._model_of(name))}
        member._show_priors()
        member._origins = frozenset(
            hash((origin, name)) for origin in self._origins if name in self
        )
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
        names = self._names(members)
        models = names[0] if _is_one(members) else names
        self._learn(models, finite("x", x, self.dim), reward, weight)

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
        members: Any = None,
    ) -> Any:
        """Return each row's k best arms, (m, k)."""
        return self._decide(locals())[0]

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
        members: Any = None,
    ) -> Any:
        """Return the chance that `select` picks each arm; with `k`, that of each place."""
        return self._probabilities(locals())

    def _request(self, given: Given) -> Request:
        members, shape = given.get("members"), np.shape(given["arms"])
        names, is_batch = self._names(members), not _is_one(members) or len(shape) == 3
        if is_batch and _is_one(members):
            names *= shape[0]
        return self._request_of(names, given, is_batch)

    def _score(self, model: Model, rows: Floats, stream: Stream) -> Any:
        return self._ucb(model, rows)

    def _of_each(self, read: Callable[[Model, Floats], Any], arms: Any, members: Any) -> Any:
        """Return read(model, its arms) for each of the members."""
        rows, models = finite("arms", arms, self.dim), [*map(self._model_of, self._names(members))]
        if _is_one(members):
            return read(models[0], rows)
        stack = np.broadcast_to(rows, (len(models), *rows.shape[-2:]))
        values = [read(*pair) for pair in zip(models, stack, strict=True)]
        return np.reshape(values, stack.shape[:-1])

    def _names(self, members: Any) -> list[Any]:
        given = self.members if members is None else np.array(members, object).ravel()
        names = [name.item() if isinstance(name, np.generic) else name for name in given]
        are_known = all(type(i) is int and 0 <= i < self.n for i in names)
        if np.ndim(members) > 1 or not (are_known or self._first_n is None):
            raise ValueError(f"members must hold numbers from 0 to {self.n - 1}")
        return names


def _is_one(members: Any) -> bool:
    return members is not None and np.ndim(members) == 0
