"""One decision: the choice among scored arms, with ties and ε, and the chances of that choice."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._types import Floats, Ints
from ._stream import Stream, draw

_FIRST_COIN = 2**62  # a branch's earlier draws order the ties: draw i is for the arm at position i
_TRIES = 32  # draws among all the arms, before a uniform choice turns to the allowed ones


class Decision(NamedTuple):
    """Arms are known here by their positions."""

    score: Callable[[Stream], Floats]  # of every arm; Thompson sampling draws from the stream
    allowed: Ints
    random_ties: bool
    epsilon: float

    def slate(self, stream: Stream, k: int) -> list[int]:
        """Return up to k allowed arms. Each is the best one left, or with chance ε a uniform one.

        Random ties and ε take one draw of the stream between them, as the key of a branch.
        """
        scores = self.score(stream)
        coins = stream.branch(_FIRST_COIN)
        if self.random_ties or self.epsilon > 0:
            stream.position += 1

        def rank(arm: int) -> tuple[float, int]:
            return -scores[arm], draw(coins.key, arm) if self.random_ties else arm

        left, slate = sorted(self.allowed.tolist(), key=rank), list[int]()
        while left and len(slate) < k:
            explores = coins.uniform() < self.epsilon
            slate.append(self._uniform_arm(coins, len(scores), left) if explores else left[0])
            left.remove(slate[-1])
        return slate

    def chances(self, stream: Stream, draws: int) -> Floats:
        """Return (1 − ε)·(each arm's share of the ties, or of the draws) + ε/m, for m allowed arms.

        The stream does not move. The first draw is the one that `slate` makes from it.
        """
        scores, allowed = self.score(copy.copy(stream)), self.allowed
        best = allowed[scores[allowed] == scores[allowed].max()]
        votes = [*best] if self.random_ties else [best[0]]
        later = stream.branch()
        votes += [allowed[self.score(later)[allowed].argmax()] for _ in range(draws - 1)]
        chances = (1 - self.epsilon) * (np.bincount(votes, minlength=len(scores)) / len(votes))
        chances[allowed] += self.epsilon / len(allowed)
        return chances

    def _uniform_arm(self, coins: Stream, n_arms: int, left: list[int]) -> int:
        """Return one of the arms left, by drawing until one of them comes up."""
        pools = itertools.chain([range(n_arms)] * _TRIES, itertools.repeat(self.allowed.tolist()))
        arms = (pool[coins.word() % len(pool)] for pool in pools)
        return next(arm for arm in arms if arm in left)
