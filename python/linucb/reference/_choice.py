"""Random streams, and the choice among scored arms."""

import copy
import itertools
import math
import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linucb._types import Floats, Ints

C = TypeVar("C", bound="Chooser")

_WORD = 2**64
Score = Callable[[Any], Floats]  # every arm's score, with any draws from this chooser's stream


def _mix(z: int) -> int:
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % _WORD
    z = (z ^ z >> 27) * 0x94D049BB133111EB % _WORD
    return z ^ z >> 31


def _draw(key: int, n: int) -> int:
    """Return draw number n of a SplitMix64 stream."""
    return _mix((key + (n + 1) * 0x9E3779B97F4A7C15) % _WORD)


class Chooser:
    """A policy's random stream, its way with ties, and ε."""

    _epsilon = _first_epsilon = 0.0
    _was_given_epsilon = False

    def __init__(self, ties: str, seed: int | None, epsilon: float | None) -> None:
        if ties not in ("first", "random"):
            raise ValueError(f"ties must be 'first' or 'random', got {ties!r}")
        self.ties = ties
        self._reseed(seed)
        self._first_epsilon, self._was_given_epsilon = epsilon or 0.0, epsilon is not None
        self._set_epsilon(self._first_epsilon)

    @property
    def epsilon(self) -> Any:
        """ε. In a subclass that was constructed without one, it is a plain attribute."""
        return (
            self._epsilon if self._was_given_epsilon else vars(self).get("epsilon", self._epsilon)
        )

    @epsilon.setter
    def epsilon(self, epsilon: Any) -> None:
        if self._was_given_epsilon or type(self).__module__ == __package__:
            self._set_epsilon(epsilon)
        else:
            vars(self)["epsilon"] = epsilon

    def _set_epsilon(self, epsilon: float) -> None:
        if not 0 <= epsilon <= 1:
            raise ValueError(f"epsilon must be between 0 and 1, got {epsilon}")
        self._epsilon = epsilon

    def _reseed(self, seed: int | None) -> None:
        self.seed, self._position = seed, 0
        self._key = _mix(int.from_bytes(os.urandom(8), "big") if seed is None else int(seed))

    def copy(self: C, *, seed: int | None = None) -> C:
        """Return an independent copy; with `seed`, on a new random stream."""
        twin = copy.deepcopy(self)
        if seed is not None:
            twin._reseed(seed)
        return twin

    def _next(self) -> int:
        self._position += 1
        return _draw(self._key, self._position - 1)

    def _normals(self, n: int) -> Floats:
        """Return n standard normals, by the polar method."""
        normals: list[float] = []
        while len(normals) < n:
            u, v = (((self._next() + 2**63) % _WORD - 2**63) / 2**63 for _ in range(2))
            if 0 < (s := u * u + v * v) < 1:
                normals += [w * math.sqrt(-2 * math.log(s) / s) for w in (u, v)]
        return np.array(normals[:n])

    def _branch(self: C, position: int = 0) -> C:
        """Return a view of the policy, on the stream whose key is this stream's next draw."""
        view = copy.copy(self)
        view._key, view._position = _draw(self._key, self._position), position
        return view

    def _takes_a_draw(self) -> bool:
        return self.ties == "random" or self._epsilon > 0

    def _rank(self, score: Score, k: int, allowed: Ints) -> Ints:
        """Return k of the allowed arms. One draw gives the order of ties, and the coins for ε."""
        if k < 1:
            raise ValueError(f"k must be at least 1, got {k}")
        if not len(allowed):
            return allowed
        scores = score(self)
        coins = self._branch(2**62)
        self._position += self._takes_a_draw()
        order: NDArray[Any] = allowed
        if self.ties == "random":
            order = np.array([_draw(coins._key, int(arm)) for arm in allowed], np.uint64)
        left = allowed[np.lexsort((order, -scores[allowed]))].tolist()
        slate: list[int] = []
        while left and len(slate) < k:
            explores = (coins._next() >> 11) / 2**53 < self._epsilon
            slate.append(coins._uniform_arm(len(scores), allowed, left) if explores else left[0])
            left.remove(slate[-1])
        return np.array(slate, np.int64)

    def _uniform_arm(self, n: int, allowed: Ints, left: list[int]) -> int:
        """Return one of those left, by rejection: from all n arms, and later from the allowed."""
        among = itertools.chain([range(n)] * 32, itertools.repeat(allowed.tolist()))
        return next(arm for arms in among if (arm := arms[self._next() % len(arms)]) in left)

    def _chances(self, score: Score, allowed: Ints, draws: int) -> Floats:
        """Return (1 − ε)·(each arm's share of the ties, or of the draws) + ε/m, for m arms."""
        if draws < 1:
            raise ValueError(f"draws must be at least 1, got {draws}")
        only(allowed)
        scores, more = score(copy.copy(self)), self._branch()
        best = allowed[scores[allowed] == scores[allowed].max()]
        votes = [*best] if self.ties == "random" else [best[0]]
        votes += [allowed[score(more)[allowed].argmax()] for _ in range(draws - 1)]
        chances = (1 - self._epsilon) * (np.bincount(votes, minlength=len(scores)) / len(votes))
        chances[allowed] += self._epsilon / len(allowed)
        return chances

    def choose(self: Any, *offer: Any, **options: Any) -> Any:
        """Return what `select` gives, with its chance. The arguments are `probabilities`'s."""
        if options.get("exclude") is not None:
            options["exclude"] = list(options["exclude"])
        chances = self.probabilities(*offer, **options)
        options.pop("draws", None)
        chosen = self.select(*offer, **options)
        if chances.ndim == 1:
            return chosen, float(chances[self._position_of(chosen)])
        return chosen, chances[np.arange(len(chosen)), list(map(self._position_of, chosen))]

    def _position_of(self, arm: Any) -> int:
        return int(arm)


def allowed_arms(n: int, available: ArrayLike | None, exclude: Iterable[int] | None) -> Ints:
    """Return the positions that may be chosen."""
    mask = np.ones(n, bool) if available is None else np.array(available)
    if mask.dtype != bool or mask.shape != (n,):
        raise ValueError(f"available must be {n} booleans")
    for i in () if exclude is None else exclude:
        if not 0 <= i < n:
            raise ValueError(f"exclude must hold row numbers from 0 to {n - 1}, got {i}")
        mask[i] = False
    return np.flatnonzero(mask)


def only(best: Ints) -> int:
    """Return the first of a ranking, which must have one."""
    if len(best) == 0:
        raise ValueError("no arm is left to choose")
    return int(best[0])
