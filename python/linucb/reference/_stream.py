"""Random streams: SplitMix64, whose draw number n is a function of a key and n."""

from __future__ import annotations

import math
import secrets
from dataclasses import dataclass

import numpy as np

from .._types import Floats

_WORD = 2**64


def mix(z: int) -> int:
    """Return SplitMix64's hash of a 64-bit word."""
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % _WORD
    z = (z ^ z >> 27) * 0x94D049BB133111EB % _WORD
    return z ^ z >> 31


def draw(key: int, n: int) -> int:
    """Return draw number n of the stream with this key."""
    return mix((key + (n + 1) * 0x9E3779B97F4A7C15) % _WORD)


def key_for(seed: int | None) -> int:
    """Return the key of a seed's stream. Without a seed, the system gives one."""
    return mix(secrets.randbits(64) if seed is None else int(seed))


@dataclass
class Stream:
    """A key, and the number of the next draw."""

    key: int
    position: int = 0

    def word(self) -> int:
        """Take the next draw, a 64-bit word."""
        self.position += 1
        return draw(self.key, self.position - 1)

    def uniform(self) -> float:
        """Take a number in [0, 1)."""
        return (self.word() >> 11) / 2**53

    def normals(self, n: int) -> Floats:
        """Take n standard normals, by the polar method on words that are read as signed."""
        normals: list[float] = []
        while len(normals) < n:
            u, v = (((self.word() + 2**63) % _WORD - 2**63) / 2**63 for _ in range(2))
            if 0 < (s := u * u + v * v) < 1:
                normals += [w * math.sqrt(-2 * math.log(s) / s) for w in (u, v)]
        return np.array(normals[:n])

    def branch(self, position: int = 0) -> Stream:
        """Return the stream whose key is this stream's next draw, which is not taken."""
        return Stream(draw(self.key, self.position), position)
