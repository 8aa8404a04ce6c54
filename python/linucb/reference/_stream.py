"""Random streams: SplitMix64, whose draw number n is a function of a key and n."""

from __future__ import annotations

import math
import secrets
from dataclasses import dataclass

import numpy as np

from .._types import Floats

FAR = 2**62  # no stream reaches this position, so the draws from here on can serve another use
_WORD = 2**64
# Marsaglia and Tsang's ziggurat covers the bell curve with layers of one area. The lowest layer
# also stands for the tail beyond `_TAIL`.
_LAYERS, _TAIL, _AREA = 256, 3.6541528853610088, 4.928673233974658e-3


def _bell(x: float) -> float:
    return math.exp(-x * x / 2)


def _edges() -> list[float]:
    """Return how far each layer reaches out, from the lowest up, and then 0."""
    edges = [_AREA / _bell(_TAIL), _TAIL]
    while len(edges) < _LAYERS:
        edges.append(math.sqrt(-2 * math.log(_bell(edges[-1]) + _AREA / edges[-1])))
    return [*edges, 0.0]


_EDGES = _edges()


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

    def normal(self) -> float:
        """Take a standard normal: a point of the ziggurat that is under the bell curve."""
        while True:
            signed = (self.word() + 2**63) % _WORD - 2**63
            layer = signed % _LAYERS
            x = (signed - layer) / 2**63 * _EDGES[layer]
            if abs(x) < _EDGES[layer + 1]:
                return x
            if layer == 0:
                return math.copysign(self._tail(), x)
            low, high = _bell(_EDGES[layer]), _bell(_EDGES[layer + 1])
            if low + self.uniform() * (high - low) < _bell(x):
                return x

    def _tail(self) -> float:
        """Take the size of a normal, given that it is above `_TAIL`."""
        while True:
            excess = -math.log1p(-self.uniform()) / _TAIL
            if -2 * math.log1p(-self.uniform()) > excess**2:
                return _TAIL + excess

    def normals(self, n: int) -> Floats:
        """Take n standard normals."""
        return np.array([self.normal() for _ in range(n)])

    def branch(self, position: int = 0) -> Stream:
        """Return the stream whose key is this stream's next draw, which is not taken."""
        return Stream(draw(self.key, self.position), position)
