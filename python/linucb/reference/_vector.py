"""Many independent policies."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._types import Arms, Floats, Ints, Label, Offset
from ._arguments import Observation, finite, listed, read_observations
from ._linear import LinUCB, request_among_rows
from ._policy import Policy, Request
from ._settings import UCBSettings
from ._stream import FAR, Stream, draw


@dataclass(eq=False, repr=False)
class VectorLinUCB(Policy, UCBSettings):
    """The reference for `linucb.VectorLinUCB`: a `LinUCB` for each member.

    A call has a row for each of `members`, by default all. If `members` is just one, the call has
    `LinUCB`'s own arguments and result. Without `n`, members are IDs, which join as they learn.
    """

    n: Any = None  # the number of members
    _members_copied = 0  # by `vector[i]`, which gives each copy a stream of its own

    def __post_init__(self) -> None:
        given = {setting.name: getattr(self, setting.name) for setting in fields(LinUCB)}
        self._blank = LinUCB(**given)  # never learns, and answers for unknown IDs
        self._first_n = self.n
        super().__post_init__()

    # Members

    @property
    def _has_ids(self) -> bool:
        return self._first_n is None

    def _start(self) -> None:
        self._members_copied = 0
        self._members: dict[Any, LinUCB] = {
            i: self._new_member() for i in range(self._first_n or 0)
        }
        self._show_members()

    def _reseed(self, seed: int | None) -> None:
        """Key each member's stream by a draw of the vector's. With IDs, the blank's comes first."""
        super()._reseed(seed)
        self._blank.seed = seed
        for member in [self._blank] * self._has_ids + list(self._members.values()):
            member.seed, member._stream = seed, Stream(self._stream.word())

    def _new_member(self) -> LinUCB:
        """Return a copy of the blank member that shares its prior. It still needs a stream."""
        shared = self._blank._prior, self._blank._first_prior, self._blank.prior_precision
        return copy.deepcopy(self._blank, {id(part): part for part in shared})

    def _add_member(self, name: Any) -> None:
        """Add a blank member, with a stream of its own.

        A new ID's key comes from the blank member's stream, and moves that on by one position.
        """
        member = self._members[name] = self._new_member()
        if self._has_ids:
            blank = self._blank._stream
            member._stream = Stream(draw(blank.key, FAR + blank.position))
            blank.position += 1
        else:
            member._stream = Stream(self._stream.word())

    def _member(self, name: Any) -> LinUCB:
        """Return a member, or the blank one, after passing on the settings that can be assigned."""
        member = self._members.get(name, self._blank)
        member.alpha, member.epsilon = self.alpha, self.epsilon
        return member

    def _show_members(self) -> None:
        """Give `n`, and the settings that each member tunes, their present values."""
        members = self._members.values()
        self.n = len(members)
        self.ridge = min(member.ridge or 0 for member in members or [self._blank])
        self.theta_bound = max(member.theta_bound for member in members or [self._blank])
        if self._is_self_tuned:
            self.prior_mean = np.array([member.prior_mean for member in members])
            self.prior_precision = np.array([member.prior_precision for member in members])

    def _names(self, members: Any) -> list[Any]:
        """Return the `members` of a call as a list."""
        given = self.members if members is None else np.array(members, object).ravel()
        names = [name.item() if isinstance(name, np.generic) else name for name in given]
        are_known = all(type(i) is int and 0 <= i < self.n for i in names)
        if np.ndim(members) > 1 or not (are_known or self._has_ids):
            raise ValueError(f"members must hold numbers from 0 to {self.n - 1}")
        return names

    @property
    def members(self) -> list[Any]:
        """The members' IDs or numbers, in the order of `theta`."""
        return list(self._members)

    def remove(self, ids: Iterable[Label]) -> None:
        """Drop the members of these IDs."""
        gone = listed("ids", ids)
        if not self._has_ids or len(set(gone)) < len(gone):
            raise ValueError("ids must be distinct, and the members must be IDs")
        if unknown := set(gone) - self._members.keys():
            raise KeyError(unknown.pop())
        for name in gone:
            del self._members[name]
        self._show_members()

    def grow(self, count: int) -> None:
        """Add blank members."""
        if self._has_ids:
            raise ValueError("this vector's members are IDs, which join it as they learn")
        if count < 0:
            raise ValueError(f"count must be at least 0, got {count}")
        for number in range(self.n, self.n + count):
            self._add_member(number)
        self._show_members()

    def __len__(self) -> int:
        return len(self._members)

    def __contains__(self, member: Label) -> bool:
        return member in self._members

    def __iter__(self) -> Iterator[LinUCB]:
        return map(self.__getitem__, self.members)

    def __getitem__(self, i: Any) -> LinUCB:
        """Return a read-only copy of one member."""
        name = i if self._has_ids else range(self.n)[i]
        member = self._member(name).copy()
        position = self.members.index(name) if name in self else -1
        key = draw(draw(self._stream.key, position), FAR + member.rounds)
        member._reseed(None if self.seed is None else draw(key, self._members_copied))
        self._members_copied += 1
        member._is_read_only = True
        return member

    # Readings and scores

    @property
    def theta(self) -> Floats:
        """Each member's θ̂, (n, d)."""
        return np.reshape([member.theta for member in self._members.values()], (-1, self.dim))

    @property
    def rounds(self) -> Ints:
        """The rows that each member has learned, (n,)."""
        return np.array([member.rounds for member in self._members.values()], np.int64)

    @property
    def radius(self) -> Floats:
        """Each member's √β, (n,)."""
        return np.array([self._member(name).radius for name in self._members])

    def mean(self, arms: ArrayLike, *, members: Any = None) -> Any:
        """Return each row's estimated rewards, (m, K)."""
        return self._of_each(LinUCB.mean, arms, members)

    def width(self, arms: ArrayLike, *, members: Any = None) -> Any:
        """Return each row's widths, (m, K)."""
        return self._of_each(LinUCB.width, arms, members)

    def ucb(self, arms: ArrayLike, *, members: Any = None) -> Any:
        """Return each row's upper bounds, (m, K)."""
        return self._of_each(LinUCB.ucb, arms, members)

    def _of_each(self, score: Callable[[LinUCB, Floats], Any], arms: Any, members: Any) -> Any:
        """Return score(member, its arms) for each of the members."""
        rows = finite("arms", arms, self.dim)
        policies = [self._member(name) for name in self._names(members)]
        if _is_one(members):
            return score(policies[0], rows)
        stack = np.broadcast_to(rows, (len(policies), *rows.shape[-2:]))
        return np.reshape(list(map(score, policies, stack)), stack.shape[:-1])

    # Deciding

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
        members: Any = None,
    ) -> Any:
        """Return each row's k best arms, (m, k)."""
        return Policy._top_k(**locals())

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
        members: Any = None,
    ) -> Any:
        """Return the chance that `select` picks each arm; with `k`, that of each place."""
        return Policy._probabilities(**locals())

    def _request(self, arms: ArrayLike, *, members: Any = None, **options: Any) -> Request:
        policies, shape = [self._member(name) for name in self._names(members)], np.shape(arms)
        is_batch = not _is_one(members) or len(shape) == 3
        if is_batch and _is_one(members):
            policies *= shape[0]
        return request_among_rows(policies, arms, self.dim, is_batch, options)

    # Learning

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
        keys = names[0] if _is_one(members) else names
        batches: dict[Any, list[Observation]] = {}
        for seen in read_observations(keys, finite("x", x, self.dim), reward, weight):
            batches.setdefault(seen.key, []).append(seen._replace(key=0))
        for name, batch in batches.items():
            if name not in self._members:
                self._add_member(name)
            self._members[name]._learn(batch)
        self._show_members()

    def forget(self, keep: float) -> None:
        """Scale the weight of every member's rows by `keep`."""
        for member in [self._blank, *self._members.values()]:  # the blank checks `keep` if n is 0
            member.forget(keep)
        self._show_members()

    def merge(self, other: Any) -> None:
        """Add the rows of another vector, member by member."""
        self._require_same_kind(other)
        if self._has_ids != other._has_ids:
            raise ValueError("the members of both vectors must be IDs, or of neither")
        if not self._has_ids and self.n != other.n:
            raise ValueError("other must have as many members")
        for name, theirs in other._members.items():
            self._member(name)._require_mergeable(theirs)
        for name, theirs in other._members.items():
            if name not in self._members:
                self._add_member(name)
            self._members[name].merge(theirs)
        self._show_members()


def _is_one(members: Any) -> bool:
    return members is not None and np.ndim(members) == 0
