"""What every policy does alike: `_decide` makes every choice, and `_learn` sees every reward."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .._types import Floats, Ints
from ._choice import Decision
from ._model import finite
from ._offer import Offer
from ._settings import ThompsonSettings
from ._stream import Stream, key_for
from ._tuning import Tuned
from ._upgrade import upgraded

P = TypeVar("P", bound="Policy")
Mask = ArrayLike | None  # K booleans, or K for each decision
Given = Mapping[str, Any]  # the arguments of a deciding call, by name

DRAWS = 1000  # from which Thompson sampling's chances are estimated, by default
_ASSIGNABLE = ("alpha", "epsilon")


class Request(NamedTuple):
    """m decisions among K arms each. A single decision is a request with m = 1."""

    scores: Sequence[Callable[[Stream], Floats]]  # for each decision, what scores its arms
    members: Sequence[Any]  # for each decision, whose random stream it draws from
    offer: Offer
    names: Sequence[Any]  # of the arms: a range of row numbers, or a list of labels or IDs
    is_batch: bool  # whether results keep their first axis
    needs_k: bool  # whether a slate of fewer than k arms is an error


class Policy(Tuned):
    """Models by member number or label, and a random stream for each member."""

    _request: Callable[[Given], Request]
    _is_member = False  # whether it is the copy of a vector's member

    def __post_init__(self) -> None:
        super().__post_init__()
        self._initial = {name: getattr(self, name) for name in _ASSIGNABLE if hasattr(self, name)}
        self.reset()

    # State

    def reset(self) -> None:
        """Return to the state at construction."""
        self._require_changeable()
        vars(self).update(self._initial)
        self._start_tuning()
        self._models = {}
        self._add_first_models()
        self._show_priors()
        self._origins: frozenset[int] = frozenset()  # random numbers that stand for its rows
        self._start_streams()

    def _add_first_models(self) -> None:
        self._models[0] = self._blank_model()

    def _new_streams(self) -> Any:
        return [Stream(self._key)]

    def _start_streams(self) -> None:
        self._key = key_for(self.seed)
        self._process: int | None = os.getpid()  # in which the streams were started
        self._streams = self._new_streams()

    def _start_own_streams(self) -> None:
        """Without a seed, a copy or a forked child starts its own streams."""
        if self.seed is None and self._process != os.getpid():
            self._start_streams()

    def _stream(self, member: Any) -> Stream:
        self._start_own_streams()
        stream: Stream = self._streams[member]
        return stream

    def copy(self: P, *, seed: int | None = None) -> P:
        """Return an independent copy; with `seed`, on that seed's random stream."""
        twin = copy.deepcopy(self)
        if seed is not None:
            twin._reseed(seed)
        return twin

    def _reseed(self, seed: int | None) -> None:
        self.seed = seed
        self._start_streams()

    def __setstate__(self, state: Any) -> None:
        """Restore a copy, or a pickle of any release. A subclass with slots gives a pair."""
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        is_current = "_streams" in attributes
        vars(self).update(attributes if is_current else upgraded(attributes, type(self)))
        for name, value in slots.items():
            setattr(self, name, value)
        self._is_member = False
        self._process = None

    def _require_changeable(self) -> None:
        if self._is_member:
            raise ValueError("vector[i] is a read-only copy; change the vector, or copy() it")

    # Deciding

    def _decide(self, given: Given, draws: int | None = None) -> tuple[Any, Any, Floats]:
        """Make a call's decisions in order, and return their arms, as the caller knows them.

        With `draws`, also return the chances that these had, and those of all the arms.
        """
        request = self._request(given)
        k, fill, epsilon = given.get("k"), given.get("fill"), given.get("epsilon")
        epsilon = self.epsilon or 0.0 if epsilon is None else epsilon
        if not 0 <= epsilon <= 1 or (draws is not None and draws < 1):
            raise ValueError("epsilon must be between 0 and 1, and draws at least 1")
        places = _places(request, k, is_padded=fill is not None)
        m, n_arms = request.offer.allowed.shape
        slates, table = np.full((m, places), -1, np.int64), np.zeros((m, places, n_arms + 1))
        for i in range(m if places else 0):
            allowed, offsets = np.flatnonzero(request.offer.allowed[i]), request.offer.offsets[i]
            decision = Decision(request.scores[i], allowed, offsets, self.ties == "random", epsilon)
            stream = self._next_stream(request.members[i])
            if draws is not None:
                table[i, :, :-1] = decision.chances(stream, places, draws)
            slate = decision.slate(stream, places)
            slates[i, : len(slate)] = slate

        # Position -1 is a padded place, and the table's last column has its chance of 0.
        are_numbers = isinstance(request.names, range)
        padding = 0 if are_numbers and fill is None else fill
        arms = np.array([*request.names, padding], np.int64 if are_numbers else object)[slates]
        own = np.take_along_axis(table, slates[..., None], axis=2)[..., 0]
        asked = slice(None) if request.is_batch else 0, 0 if k is None else slice(None)
        return _plain(arms[asked]), _plain(own[asked]), table[asked][..., :-1]

    def _next_stream(self, member: Any) -> Stream:
        """Return the stream that this member's next decision draws from.

        Thompson sampling takes one draw, however many it needs, as the key of a stream of its own.
        """
        stream = self._stream(member)
        return Stream(stream.word()) if isinstance(self, ThompsonSettings) else stream

    def _draws(self, given: Given) -> int:
        return int(given.get("draws", DRAWS)) if isinstance(self, ThompsonSettings) else 1

    def _choose(self, given: Given) -> Any:
        return self._decide(given, self._draws(given))[:2]

    def _probabilities(self, given: Given) -> Floats:
        self._start_own_streams()
        before = copy.deepcopy(self._streams)
        padded = {} if given["k"] is None or given["fill"] is not None else {"fill": -1}
        table = self._decide({**given, **padded}, self._draws(given))[2]
        self._streams = before
        return table

    # Learning

    def _learn(
        self, models: Any, rows: Floats, reward: ArrayLike, weight: ArrayLike | None
    ) -> None:
        """Learn the rows in order. `models` is a member or a label: one for all, or for each."""
        self._require_changeable()
        rows = np.atleast_2d(rows)
        keys = [np.asarray(models).item()] * len(rows) if np.ndim(models) == 0 else list(models)
        rewards = finite("reward", reward).reshape(len(rows))
        weights = np.broadcast_to(finite("weight", 1 if weight is None else weight), len(rows))
        if len(keys) != len(rows) or rows.ndim != 2:
            raise ValueError(f"there must be {len(keys)} rows, got the shape {rows.shape}")
        if (weights < 0).any():
            raise ValueError("weight must be at least 0")
        self._require_models(keys)
        rows_before = {key: self._models[key].rounds for key in keys}
        stale = set()
        for key, row, y, c in zip(keys, rows, rewards, weights, strict=True):
            self._origins = self._origins or frozenset([key_for(None)])
            self._learn_row(key, row, y, c)
            if self._is_self_tuned and c > 0 and self._is_stale_after(key, row, y):
                stale.add(key)
            self._apply_discount(key)

        # A batch is tuned once, at its end.
        if stale:
            self._refit(stale)
        for key in sorted(rows_before, key=list(self._models).index) if self._bound_rises else ():
            self._test_bound(key, rows_before[key])
        self._show_priors()

    def _require_models(self, keys: list[Any]) -> None:
        if unknown := set(keys) - self._models.keys():
            raise KeyError(unknown.pop())

    def _learn_row(self, key: Any, row: Floats, reward: float, weight: float) -> None:
        self._models[key].learn(row, reward, weight)

    def _apply_discount(self, key: Any) -> None:
        """Forget if that is due, after this model has learned a row. It counts its own rows."""
        model = self._models[key]
        if (keep := self._share_kept(model.rounds - 1, 1)) < 1:
            model.forget(keep)

    def forget(self, keep: float) -> None:
        """Scale the observations of every model."""
        self._require_changeable()
        if not 0 <= keep <= 1:
            raise ValueError(f"keep must be between 0 and 1, got {keep}")
        self._forget(keep)
        if keep < 1:
            self._tune_all()

    def _forget(self, keep: float) -> None:
        for model in self._models.values():
            model.forget(keep)

    def merge(self, other: Any) -> None:
        """Add the observations of another policy of the same class, size and prior."""
        self._require_mergeable(other)
        self._match_models(other)
        for key in other._models:
            model, theirs = self._models[key], copy.copy(other._models[key])
            model.forget(self._share_kept(model.rounds, theirs.rounds))
            theirs.forget(self._share_merged(other, theirs.rounds))
            model.merge(theirs)
        self._origins |= other._origins
        self._tune_all(other)

    def _match_models(self, other: Any) -> None:
        if other._models.keys() != self._models.keys():
            raise ValueError("other must have as many members")

    def _require_mergeable(self, other: Policy) -> None:
        if isinstance(other, ThompsonSettings) != isinstance(self, ThompsonSettings):
            raise TypeError("other must be of the same class")
        self._require_changeable()
        if self._origins & other._origins:
            raise ValueError("other shares rows with this policy, which would count them twice")
        own, theirs = self._first_prior, other._first_prior
        is_same = np.array_equal(own.mean, theirs.mean) and np.array_equal(
            own.precision, theirs.precision
        )
        if not is_same or other._is_self_tuned != self._is_self_tuned:
            raise ValueError("other must have the same dim and prior")


class ManyModels(Policy):
    """A policy whose readings have an entry for each member or arm."""

    @property
    def theta(self) -> Floats:
        """Each model's θ̂, as a row."""
        return np.reshape([model.theta for model in self._models.values()], (-1, self.dim))

    @property
    def rounds(self) -> Ints:
        """The rows that each model has learned."""
        return np.array([model.rounds for model in self._models.values()], np.int64)


def _places(request: Request, k: int | None, is_padded: bool) -> int:
    """Return how many arms each decision gives."""
    if k is not None and k < 1:
        raise ValueError(f"k must be at least 1, got {k}")
    if is_padded:
        return k or 1
    left = request.offer.allowed.sum(axis=1)
    if (k is None or request.needs_k) and (left < (k or 1)).any():
        raise ValueError("no arm is left to choose" if k is None else "too few arms are left")
    return 1 if k is None else min(k, int(left.min(initial=len(request.names))))


def _plain(value: Any) -> Any:
    """Return one NumPy number as Python's own, and anything else as it is."""
    return value.item() if isinstance(value, np.generic) else value
