"""Many independent LinUCB policies behind one object."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from numpy.typing import ArrayLike, NDArray

from .. import _input
from .._core import Quantity, Wanted
from .._types import Arms, Floats, Ints, Label, Offset, Rule, Ties
from .base import public
from .linear import FeaturePolicy, LinUCB
from .settings import UpperBound

Members = Label | Iterable[Label] | None


@public
class VectorLinUCB(FeaturePolicy, UpperBound):
    """Many independent LinUCB policies, its members, such as one for each user.

    A call has m rows: one for each of `members`, which may repeat, or by default for each member.
    If `members` is just one, the call has LinUCB's own arguments and result. From 32 features on, a
    member with a short history holds its rows in place of a model. With no settings, each member
    tunes itself to its own rows.

    Args:
        dim: The number of features, d.
        n: The number of members, which are numbered from 0. Without it, members are IDs: strings or
            integers. An unknown ID is a blank member, and takes no memory until it learns.
        noise, alpha, rule, theta_bound, arm_bound, delta: Each member's radius, as in LinUCB.
        ridge, prior_mean, prior_precision: Each member's prior, as in LinUCB.
        discount, epsilon, ties, seed: Forgetting and randomness, as in LinUCB.
    """

    __slots__ = ()

    def __init__(
        self,
        dim: int,
        n: int | None = None,
        *,
        noise: float | None = None,
        alpha: float | None = None,
        ridge: float | None = None,
        seed: int | None = None,
        discount: float = 1.0,
        epsilon: float | None = None,
        prior_mean: ArrayLike | None = None,
        prior_precision: ArrayLike | None = None,
        ties: Ties | None = None,
        rule: Rule | None = None,
        theta_bound: float | None = None,
        arm_bound: float | None = None,
        delta: float | None = None,
    ) -> None:
        self._construct(locals())

    @property
    def n(self) -> int:
        """The number of members."""
        return self._compiled.size()

    @property
    def members(self) -> list[Label]:
        """The IDs that have learned, in the order of `theta`. With `n`, the numbers below it."""
        return self._compiled.arms() if self._compiled.is_open else list(range(self.n))

    def _of_priors(self, each: Floats) -> Floats:
        return each

    def _read_members(self, members: Any) -> tuple[Any, bool]:
        if members is None:
            return None, True
        has_ids = self._compiled.is_open
        if _input.is_scalar(members):
            return (_input.label if has_ids else _input.integer)(members, "members"), False
        return (_input.read_labels if has_ids else _input.read_integers)(members, "members"), True

    def select(
        self,
        arms: ArrayLike,
        *,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        members: Members = None,
    ) -> Ints | Any:
        """Return each row's best arm, (m,). `arms` is (K, d), an ArmSet, a Crossed or (m, K, d).

        A Crossed has one user, or m. The other keywords are LinUCB's.
        """
        return self._read_and_decide(Wanted.arm, locals())

    def choose(
        self,
        arms: ArrayLike,
        *,
        k: int | None = None,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        members: Members = None,
    ) -> tuple[Ints, Floats] | Any:
        """Return the arms that `select` would, and the chance of each: two (m,) arrays.

        With `k`, return the slates that `top_k` would, and the chance of each place: both (m, k).
        """
        return self._read_and_decide(Wanted.arm_and_chance, locals())

    def probabilities(
        self,
        arms: ArrayLike,
        *,
        k: int | None = None,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        members: Members = None,
    ) -> Floats:
        """Return the chance that `select` picks each arm, (m, K). No random stream moves.

        With `k`, return each arm's chance of each place, (m, k, K).
        """
        return self._read_and_decide(Wanted.chances, locals())

    def top_k(
        self,
        arms: ArrayLike,
        k: int,
        *,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        members: Members = None,
    ) -> NDArray[Any]:
        """Return each row's `k` best arms, best first: (m, k). The rest is as in `select`.

        If fewer are left, `fill` pads them. Without it there are fewer columns, but if each row has
        its own mask or list, that is a ValueError.
        """
        return self._read_and_decide(Wanted.arm, locals())

    def ucb(
        self, arms: ArrayLike, *, members: Members = None, out: Floats | None = None
    ) -> Floats | Any:
        """Return each row's UCB for each arm, (m, K). `arms` is as in `select`."""
        return self._read_and_score(Quantity.ucb, arms, out, members)

    def mean(
        self, arms: ArrayLike, *, members: Members = None, out: Floats | None = None
    ) -> Floats | Any:
        """Return the estimated rewards, shaped as `ucb` is."""
        return self._read_and_score(Quantity.mean, arms, out, members)

    def width(
        self, arms: ArrayLike, *, members: Members = None, out: Floats | None = None
    ) -> Floats | Any:
        """Return the widths, without the radius, shaped as `ucb` is."""
        return self._read_and_score(Quantity.width, arms, out, members)

    def update(
        self,
        x: ArrayLike,
        reward: ArrayLike,
        *,
        weight: ArrayLike | None = None,
        members: Members = None,
    ) -> None:
        """Let each member learn its row of `x`, (m, d) or `Crossed.pairs`, and `reward`, (m,).

        A row with a weight of 0 teaches nothing, but counts in `rounds`.
        """
        self._read_and_learn(x, reward, weight, members)

    def grow(self, count: int) -> None:
        """Add `count` blank members, numbered from `n`. `reset` removes them."""
        self._compiled.grow(_input.integer(count, "count"))

    def remove(self, ids: Iterable[Label]) -> None:
        """Drop the members of these IDs, with all that they have learned. They are then blank."""
        self._compiled.remove_members(_input.labels(ids, "ids"))

    def clear_cache(self) -> None:
        """Free the search state. No answer changes."""
        self._compiled.clear_cache()

    def __len__(self) -> int:
        return self.n

    def __contains__(self, member: Label) -> bool:
        """Return whether this is one of `members`."""
        name = _input.label(member, "the member")
        return self._compiled.has_label(name) if self._compiled.is_open else name in range(self.n)

    def __iter__(self) -> Iterator[LinUCB]:
        return map(self.__getitem__, self.members)

    def __getitem__(self, i: Label) -> LinUCB:
        """Return a read-only copy of one member, with its own draws. Its `copy()` can learn."""
        if self._compiled.is_open:
            return self._wrap(self._compiled.member(_input.label(i, "the ID")), LinUCB)
        index, n = _input.integer(i, "the index"), self.n
        if not -n <= index < n:
            raise IndexError(f"there is no policy {index}")
        return self._wrap(self._compiled.member(index % n), LinUCB)
