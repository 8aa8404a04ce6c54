"""One decision: the choice among scored arms, with ties and ε, and the chances of that choice."""

from __future__ import annotations

import copy
import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._types import Floats, Ints
from ._stream import FAR, Stream, draw

_TRIES = 32  # draws among all the arms, before a uniform choice draws among the allowed ones


class Decision(NamedTuple):
    """One decision among K arms, which it knows by their positions."""

    score: Callable[[Stream], Floats]  # of every arm; Thompson sampling draws from the stream
    allowed: Ints
    offsets: Floats
    random_ties: bool
    epsilon: float

    def slate(self, stream: Stream, k: int) -> list[int]:
        """Return up to k allowed arms. Each is the best one left, or with chance ε a uniform one.

        Random ties and ε take one draw of the stream between them, as the key of a branch. Draw i
        of the branch ranks arm i among its ties, and the draws from `FAR` on are ε's coins.
        """
        scores = (self.score(stream) + self.offsets).tolist()
        coins = stream.branch(FAR)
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

    def chances(self, stream: Stream, k: int, draws: int) -> Floats:
        """Return each arm's chance of each place, (k, K): the mean over ties and over the draws.

        The stream does not move. The first draw is the one that `slate` makes from it.
        """
        chances, later = np.zeros((k, len(self.offsets))), stream.branch()
        table = _chances_by_rank(k, len(self.allowed), self.epsilon)
        for source in [copy.copy(stream), *[later] * (draws - 1)]:
            scores = (self.score(source) + self.offsets)[self.allowed]
            order = np.argsort(-scores, kind="stable")
            by_rank = table
            if self.random_ties and len(order):
                _, starts, counts = np.unique(-scores[order], return_index=True, return_counts=True)
                means = np.add.reduceat(table, starts, axis=1) / counts
                by_rank = np.repeat(means, counts, axis=1)
            chances[:, self.allowed[order]] += by_rank
        return chances / draws

    def _uniform_arm(self, coins: Stream, n_arms: int, left: list[int]) -> int:
        """Return one of the arms left, by drawing until one of them comes up."""
        pools = itertools.chain([range(n_arms)] * _TRIES, itertools.repeat(self.allowed.tolist()))
        arms = (pool[coins.word() % len(pool)] for pool in pools)
        return next(arm for arm in arms if arm in left)


@functools.lru_cache(16)
def _chances_by_rank(k: int, arms: int, epsilon: float) -> Floats:
    """Return the chance that the arm of each rank stands in each place, (k, arms).

    For the arm of one rank, `unplaced[u]` is the chance that the places so far went to u better
    arms, and that none went to this arm.
    """
    table = np.zeros((k, arms))
    for rank in range(min(arms, k + 1)):
        better_left = rank - np.arange(rank + 1)
        unplaced = 1.0 * (better_left == rank)
        for place in range(min(k, arms)):
            uniform = epsilon / (arms - place)
            takes_it = uniform + (1 - epsilon) * (better_left == 0)
            takes_better = uniform * better_left + (1 - epsilon) * (better_left > 0)
            takes_worse = uniform * (arms - place - 1 - better_left)
            table[place, rank:] = unplaced @ takes_it  # all ranks from k on have one chance
            unplaced = unplaced * takes_worse + np.roll(unplaced * takes_better, 1)
    return table
