"""Random streams, and the ranking of scored arms."""

import copy
import math
import os
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linucb._types import Floats, Ints

C = TypeVar("C", bound="Chooser")

_WORD = 2**64


def _mix(z: int) -> int:
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % _WORD
    z = (z ^ z >> 27) * 0x94D049BB133111EB % _WORD
    return z ^ z >> 31


def _draw(key: int, n: int) -> int:
    """Return draw number n of a SplitMix64 stream."""
    return _mix((key + (n + 1) * 0x9E3779B97F4A7C15) % _WORD)


class Chooser:
    """A policy's random stream and its way with ties."""

    def __init__(self, ties: str, seed: int | None) -> None:
        if ties not in ("first", "random"):
            raise ValueError(f"ties must be 'first' or 'random', got {ties!r}")
        self.ties = ties
        self._reseed(seed)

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

    def _rank(self, scores: Floats, k: int, allowed: Ints) -> Ints:
        """Return the best k of the allowed arms."""
        if k < 1:
            raise ValueError(f"k must be at least 1, got {k}")
        order: NDArray[Any] = allowed
        if self.ties == "random" and len(allowed):
            key = self._next()
            order = np.array([_draw(key, int(arm)) for arm in allowed], np.uint64)
        return allowed[np.lexsort((order, -scores[allowed]))[:k]]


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
