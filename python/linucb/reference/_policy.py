"""What every policy does alike: `_decide` makes every choice, and `_learn` sees every reward."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .._types import Bools, Floats, Ints
from ._choice import Decision
from ._model import finite
from ._settings import ThompsonSettings
from ._stream import Stream, key_for
from ._tuning import Tuned
from ._upgrade import upgraded

P = TypeVar("P", bound="Policy")
Mask = ArrayLike | None  # K booleans, or K for each decision
Arms = Iterable[Any] | None  # row numbers or labels

DRAWS = 1000  # from which Thompson sampling's chances are estimated, by default
_ASSIGNABLE = ("alpha", "epsilon")


class Request(NamedTuple):
    """m decisions among K arms each. A single decision is a request with m = 1."""

    scores: Sequence[Callable[[Stream], Floats]]  # for each decision, what scores its arms
    members: Sequence[int]  # for each decision, whose random stream it draws from
    allowed: Bools  # (m, K)
    is_batch: bool  # whether results keep their first axis
    needs_k: bool  # whether a slate of fewer than k arms is an error


def allowed_arms(m: int, n_arms: int, available: Mask, exclude: Iterable[int]) -> Bools:
    """Return which arms each of m decisions may choose, (m, K)."""
    flags = np.ones(n_arms, bool) if available is None else np.asarray(available)
    if flags.dtype != bool or flags.shape not in [(n_arms,), (m, n_arms)]:
        raise ValueError(f"available must be {n_arms} booleans, or that many for each decision")
    allowed = np.broadcast_to(flags, (m, n_arms)).copy()
    for position in exclude:
        if not 0 <= position < n_arms:
            raise ValueError(f"exclude must hold rows from 0 to {n_arms - 1}, got {position}")
        allowed[:, position] = False
    return allowed


class Policy(Tuned):
    """Models by member number or label, and a random stream for each member."""

    _request: Callable[..., Request]  # a subclass makes it from the arguments of its `select`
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

    def _new_streams(self) -> list[Stream]:
        return [Stream(self._key)]

    def _start_streams(self) -> None:
        self._key = key_for(self.seed)
        self._process: int | None = os.getpid()  # in which the streams were started
        self._streams = self._new_streams()

    def _stream(self, member: int) -> Stream:
        """Return a member's stream. Without a seed, a copy or a forked child starts its own."""
        if self.seed is None and self._process != os.getpid():
            self._start_streams()
        return self._streams[member]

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

    def _decide(self, request: Request, k: int, draws: int | None = None) -> tuple[Ints, Floats]:
        """Make the decisions in order. Return their slates, (m, k), which -1 pads.

        With `draws`, also return each arm's chance of the first place, (m, K).
        """
        slates = np.full((len(request.allowed), k), -1, np.int64)
        chances = np.zeros(request.allowed.shape)
        for i, (score, member) in enumerate(zip(request.scores, request.members, strict=True)):
            allowed = np.flatnonzero(request.allowed[i])
            decision = Decision(score, allowed, self.ties == "random", self.epsilon or 0.0)
            stream = self._next_stream(member)
            if draws is not None:
                chances[i] = decision.chances(stream, draws)
            slate = decision.slate(stream, k)
            slates[i, : len(slate)] = slate
        return slates, chances

    def _next_stream(self, member: int) -> Stream:
        """Return the stream that this member's next decision draws from.

        Thompson sampling takes one draw, however many it needs, as the key of a stream of its own.
        """
        stream = self._stream(member)
        return Stream(stream.word()) if isinstance(self, ThompsonSettings) else stream

    def _labels(self, positions: Ints, fill: Any = None) -> Any:
        """Return what the caller knows the arms at these positions by."""
        return positions

    def _top_k(self, request: Request, k: int, fill: Any = None) -> Any:
        if k < 1:
            raise ValueError(f"k must be at least 1, got {k}")
        m, n_arms = request.allowed.shape
        if fill is None:
            left = request.allowed.sum(axis=1)
            if request.needs_k and (left < k).any():
                raise ValueError(f"a row of the batch has fewer than {k} arms left")
            k = min(k, int(left.min(initial=n_arms)))
        slates = self._decide(request, k)[0] if k else np.empty((m, 0), np.int64)
        return self._labels(slates if request.is_batch else slates[0], fill)

    def _choose(self, request: Request, draws: int | None) -> tuple[Ints, Floats]:
        """Return the position of one arm for each decision, (m,), and the chances of `_decide`."""
        if not request.allowed.any(axis=1).all():
            raise ValueError("no arm is left to choose")
        if draws is not None and draws < 1:
            raise ValueError(f"draws must be at least 1, got {draws}")
        slates, chances = self._decide(request, 1, draws)
        return slates[:, 0], chances

    def _select(self, request: Request) -> Any:
        positions, _ = self._choose(request, draws=None)
        return _as_asked(request, self._labels(positions))

    def _probabilities(self, request: Request, draws: int = 1) -> Any:
        self._stream(0)  # which starts the streams, if they are to be this object's own
        before = copy.deepcopy(self._streams)
        _, chances = self._choose(request, draws)
        self._streams = before
        return chances if request.is_batch else chances[0]

    def choose(self, *offer: Any, **options: Any) -> Any:
        """Return what `select` gives, with its chance. The arguments are `probabilities`'s."""
        draws = options.pop("draws", DRAWS) if isinstance(self, ThompsonSettings) else 1
        request = self._request(*offer, **options)
        positions, chances = self._choose(request, draws)
        own = chances[np.arange(len(positions)), positions]
        return _as_asked(request, self._labels(positions)), _as_asked(request, own)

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
        if unknown := set(keys) - self._models.keys():
            raise KeyError(unknown.pop())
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
        if other._models.keys() != self._models.keys():
            raise ValueError("other must have as many members")
        for key, model in self._models.items():
            theirs = copy.copy(other._models[key])
            model.forget(self._share_kept(model.rounds, theirs.rounds))
            theirs.forget(self._share_merged(other, theirs.rounds))
            model.merge(theirs)
        self._origins |= other._origins
        self._tune_all(other)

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


def _as_asked(request: Request, values: Any) -> Any:
    """Return (m,) values as they are for a batch, and else the one value, as a Python object."""
    return values if request.is_batch else values.item()
