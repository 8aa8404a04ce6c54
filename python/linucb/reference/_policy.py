"""What every policy does alike: deciding, copying, and keeping a random stream."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._types import Floats
from ._arguments import Offer
from ._choice import Decision
from ._settings import Settings
from ._stream import Stream, key_for
from ._upgrade import upgraded

P = TypeVar("P", bound="Policy")

DRAWS = 1000  # from which Thompson sampling's chances are estimated, by default
_ASSIGNABLE = ("alpha", "epsilon")


class Request(NamedTuple):
    """m decisions among K arms each. A single decision is a request with m = 1."""

    scores: Sequence[Callable[[Stream], Floats]]  # for each decision, what scores its arms
    streams: Sequence[Stream]  # for each decision, the stream that it draws from
    offer: Offer
    is_batch: bool  # whether results keep their first axis
    needs_k: bool  # whether a slate of fewer than k arms is an error


class Policy(Settings):
    """A subclass makes its models in `_start`, and reads a deciding call in `_request`."""

    _start: Callable[[], None]
    _request: Callable[..., Request]
    _is_read_only = False  # true of `vector[i]`, but not of its copies

    def __post_init__(self) -> None:
        super().__post_init__()
        self._initial = {name: getattr(self, name) for name in _ASSIGNABLE if hasattr(self, name)}
        Policy.reset(self)  # a subclass's own may need what its constructor has yet to set

    # State

    def reset(self) -> None:
        """Return to the state at construction."""
        self._require_changeable()
        self._start()
        vars(self).update(self._initial)
        self._reseed(self.seed)

    def copy(self: P, *, seed: int | None = None) -> P:
        """Return an independent copy; with `seed`, on that seed's random stream."""
        twin = copy.deepcopy(self)
        if seed is not None:
            twin._reseed(seed)
        return twin

    def __copy__(self: P) -> P:
        """Return an independent copy, since a shallow one would share the models."""
        return self.copy()

    def __setstate__(self, state: Any) -> None:
        """Restore a copy, or a pickle of any release. A subclass with slots gives a pair."""
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        is_current = "_first_prior" in attributes
        vars(self).update(attributes if is_current else upgraded(attributes, type(self)))
        for name, value in slots.items():
            setattr(self, name, value)
        self._is_read_only = False
        self._process: int | None = None

    def _reseed(self, seed: int | None) -> None:
        self.seed, self._stream = seed, Stream(key_for(seed))
        self._process = os.getpid()

    def _own_stream(self) -> Stream:
        """Return the stream. Without a seed, a copy or a forked child first starts a new one."""
        if self.seed is None and self._process != os.getpid():
            self._reseed(None)
        return self._stream

    def _require_changeable(self) -> None:
        if self._is_read_only:
            raise ValueError("vector[i] is a read-only copy; change the vector, or copy() it")

    def _require_same_kind(self, other: Any) -> None:
        """Raise unless another policy has this one's public class, sizes and prior."""
        public = next(cls for cls in type(self).__mro__ if cls.__module__ == __package__)
        if public not in type(other).__mro__:
            raise TypeError("other must be of the same class")
        own, theirs = self._first_prior, other._first_prior
        if not (
            np.array_equal(own.mean, theirs.mean)
            and np.array_equal(own.precision, theirs.precision)
            and self._is_self_tuned == other._is_self_tuned
            and getattr(self, "shared_dim", 0) == getattr(other, "shared_dim", 0)
        ):
            raise ValueError("other must have the same sizes and prior")

    # Deciding. A subclass spells out the arguments of `top_k` and `probabilities`, and passes its
    # `locals()`, `self` among them, to `_top_k` and `_probabilities`.

    def select(self, *offer: Any, **options: Any) -> Any:
        """Return each decision's best arm. The arguments are those of `top_k`, without `k`."""
        return self._decide(self._request(*offer, **options), None)[0]

    def choose(self, *offer: Any, k: int | None = None, draws: int = DRAWS, **options: Any) -> Any:
        """Return a choice and its chance. The arguments are those of `probabilities`."""
        return self._decide(self._request(*offer, **options), k, draws if self._samples else 1)[:2]

    def _top_k(self, k: int, **arguments: Any) -> Any:
        return self._decide(self._request(**arguments), k)[0]

    def _probabilities(self, k: int | None, fill: Any, draws: int = 1, **arguments: Any) -> Floats:
        if k is not None and fill is None:
            fill = -1  # so that the table has k rows, however few arms are left
        request = self._request(fill=fill, **arguments)
        return self._decide(request._replace(streams=copy.deepcopy(request.streams)), k, draws)[2]

    def _decide(
        self, request: Request, k: int | None, draws: int | None = None
    ) -> tuple[Any, Any, Floats]:
        """Make the decisions in order. Return the arms, their chances, and those of all the arms.

        The chances are worked out only if `draws` is given. Without `k`, the results have no axis
        for the places of a slate.
        """
        offer = request.offer
        epsilon = self.epsilon or 0.0 if offer.epsilon is None else offer.epsilon
        if not 0 <= epsilon <= 1 or (draws is not None and draws < 1):
            raise ValueError("epsilon must be between 0 and 1, and draws at least 1")
        places = _places(request, k)
        m, n_arms = offer.allowed.shape

        # Position -1 is a padded place, and the table's last column has its chance of 0.
        slates, table = np.full((m, places), -1, np.int64), np.zeros((m, places, n_arms + 1))
        for i in range(m if places else 0):
            allowed, offsets = np.flatnonzero(offer.allowed[i]), offer.offsets[i]
            decision = Decision(request.scores[i], allowed, offsets, self.ties == "random", epsilon)
            # Thompson sampling takes one draw, as the key of a stream for all that it needs.
            stream = Stream(request.streams[i].word()) if self._samples else request.streams[i]
            if draws is not None:
                table[i, :, :-1] = decision.chances(stream, places, draws)
            slate = decision.slate(stream, places)
            slates[i, : len(slate)] = slate

        are_numbers = isinstance(offer.names, range)
        padding = 0 if are_numbers and offer.fill is None else offer.fill
        arms = np.array([*offer.names, padding], np.int64 if are_numbers else object)[slates]
        chances = np.take_along_axis(table, slates[..., None], axis=2)[..., 0]
        asked = slice(None) if request.is_batch else 0, 0 if k is None else slice(None)
        return _plain(arms[asked]), _plain(chances[asked]), table[asked][..., :-1]


def _places(request: Request, k: int | None) -> int:
    """Return how many arms each decision gives."""
    if k is not None and k < 1:
        raise ValueError(f"k must be at least 1, got {k}")
    if request.offer.fill is not None:
        return k or 1
    left = request.offer.allowed.sum(axis=1)
    if (k is None or request.needs_k) and (left < (k or 1)).any():
        raise ValueError("no arm is left to choose" if k is None else "too few arms are left")
    return 1 if k is None else min(k, int(left.min(initial=len(request.offer.names))))


def _plain(value: Any) -> Any:
    """Return one NumPy number as Python's own, and anything else as it is."""
    return value.item() if isinstance(value, np.generic) else value
