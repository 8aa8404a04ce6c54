"""Many independent policies."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linucb.reference._choice import Chooser
from linucb.reference._linear import LinUCB, finite, outcomes

_SETTINGS = (
    *("ridge", "prior_mean", "prior_precision", "discount"),
    *("noise", "rule", "theta_bound", "arm_bound", "delta"),
)


def _stacked(name: str, doc: str) -> Any:
    return property(lambda self: np.array([getattr(m, name) for m in self._members]), doc=doc)


class VectorLinUCB(Chooser):
    """The reference for `linucb.VectorLinUCB`. `settings` are LinUCB's keywords."""

    theta = _stacked("theta", "Each member's θ̂, (n, d).")
    radius = _stacked("radius", "Each member's √β, (n,).")
    beta = _stacked("beta", "Each member's β, (n,).")
    rounds = _stacked("rounds", "The rows that each member has learned, (n,).")

    def __init__(self, dim: int, n: int, *, seed: int | None = None, **settings: Any) -> None:
        self._blank = LinUCB(dim, **settings)
        self._members: list[LinUCB] = []
        super().__init__(self._blank.ties, seed, settings.get("epsilon"))
        self.dim, self._first_n = dim, n
        for name in _SETTINGS:
            setattr(self, name, getattr(self._blank, name))
        self.reset()

    def _reseed(self, seed: int | None) -> None:
        super()._reseed(seed)
        for member in self._members:
            member._key, member._position = self._next(), 0

    def reset(self) -> None:
        """Return to the state at construction."""
        self._members, self._position = [], 0
        self._blank.reset()
        self._set_epsilon(self._first_epsilon)
        self.grow(self._first_n)

    def grow(self, count: int) -> None:
        """Add blank members. The key of member i's stream is draw number i of the vector's."""
        if count < 0:
            raise ValueError(f"count must be at least 0, got {count}")
        for _ in range(count):
            self._members.append(self._blank.copy())
            self._members[-1]._key = self._next()

    @property
    def n(self) -> int:
        """The number of members."""
        return len(self._members)

    @property
    def alpha(self) -> float | None:
        """The fixed radius."""
        return self._blank.alpha

    @alpha.setter
    def alpha(self, alpha: float) -> None:
        for policy in (self._blank, *self._members):
            policy.alpha = alpha

    def _set_epsilon(self, epsilon: float) -> None:
        super()._set_epsilon(epsilon)
        for policy in (self._blank, *self._members):
            policy.epsilon = epsilon

    def __len__(self) -> int:
        return self.n

    def __getitem__(self, i: int) -> LinUCB:
        return self._members[i].copy()

    def _named(self, members: Any) -> list[LinUCB]:
        numbers = range(self.n) if members is None else np.ravel(members).tolist()
        if np.ndim(members) > 1 or not all(type(i) is int and 0 <= i < self.n for i in numbers):
            raise ValueError(f"members must hold numbers from 0 to {self.n - 1}")
        return [self._members[i] for i in numbers]

    def _each(self, call: Any, arms: Any, members: Any, available: Any, empty: Any) -> Any:
        """Return call(member, its arms, its mask) for the one member or each row; else `empty`."""
        policies = self._named(members)
        if members is not None and np.ndim(members) == 0:
            return call(policies[0], arms, available)
        if not policies:
            return empty
        stack = arms if np.ndim(arms) == 3 else [arms] * len(policies)
        masks = available if np.ndim(available) == 2 else [available] * len(policies)
        return np.array([call(*row) for row in zip(policies, stack, masks, strict=True)])

    def select(
        self,
        arms: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
        members: Any = None,
    ) -> Any:
        """Return each row's best arm, (m,)."""
        choose = partial(LinUCB.select, exclude=None if exclude is None else list(exclude))
        return self._each(
            lambda p, x, mask: choose(p, x, available=mask),
            arms,
            members,
            available,
            np.empty(0, int),
        )

    def probabilities(
        self,
        arms: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
        members: Any = None,
    ) -> Any:
        """Return the chance that `select` picks each arm, (m, K)."""
        chances = partial(LinUCB.probabilities, exclude=None if exclude is None else list(exclude))
        empty = np.empty((0, np.shape(arms)[-2]))
        return self._each(
            lambda p, x, mask: chances(p, x, available=mask), arms, members, available, empty
        )

    def top_k(
        self,
        arms: ArrayLike,
        k: int,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
        members: Any = None,
    ) -> Any:
        """Return each row's k best arms, (m, k)."""
        excluded = None if exclude is None else list(exclude)

        def rank(policy: LinUCB, x: ArrayLike, mask: ArrayLike | None) -> Any:
            best = policy.top_k(x, k, available=mask, exclude=excluded)
            if len(best) < k and np.shape(available)[1:]:  # type: ignore[arg-type]
                raise ValueError(f"a row of the batch has fewer than {k} arms left")
            return best

        empty = np.empty((0, min(k, np.shape(arms)[-2])), int)
        return self._each(rank, arms, members, available, empty)

    def _scores(self, score: Any, arms: ArrayLike, members: Any) -> Any:
        empty = np.empty((0, *np.shape(arms)[-2:-1]))
        return self._each(lambda policy, x, _: score(policy, x), arms, members, None, empty)

    def ucb(self, arms: ArrayLike, *, members: Any = None) -> Any:
        """Return each row's upper bounds, (m, K)."""
        return self._scores(LinUCB.ucb, arms, members)

    def mean(self, arms: ArrayLike, *, members: Any = None) -> Any:
        """Return each row's estimated rewards, (m, K)."""
        return self._scores(LinUCB.mean, arms, members)

    def width(self, arms: ArrayLike, *, members: Any = None) -> Any:
        """Return each row's widths, (m, K)."""
        return self._scores(LinUCB.width, arms, members)

    def update(
        self,
        x: ArrayLike,
        reward: ArrayLike,
        *,
        weight: ArrayLike | None = None,
        members: Any = None,
    ) -> None:
        """Teach each member its row, or one member all the rows."""
        policies, rows = self._named(members), np.atleast_2d(finite("x", x, self.dim))
        if members is not None and np.ndim(members) == 0:
            policies *= len(rows)
        each = list(zip(policies, rows, *outcomes(len(rows), reward, weight), strict=True))
        for policy, row, y, c in each:
            policy.update(row, y, weight=c)

    def forget(self, keep: float) -> None:
        """Scale every member's observations."""
        for member in self._members:
            member.forget(keep)

    def merge(self, other: "VectorLinUCB") -> None:
        """Add the observations of another vector of the same size, member by member."""
        for member, theirs in list(zip(self._members, other._members, strict=True)):
            member.merge(theirs)
