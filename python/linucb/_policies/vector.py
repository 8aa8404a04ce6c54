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
    """Many independent `LinUCB` policies, its members, such as one for each user.

    A call makes m decisions or learns m rows: one for each entry of its `members`, which may
    repeat, or by default one for each member. Its cost follows m. If `members` is a single number
    or ID, the call has `LinUCB`'s own arguments and result.

    Each member has `LinUCB`'s settings: `noise`, `alpha`, `ridge`, `seed`, `discount`, `epsilon`,
    `prior_mean`, `prior_precision`, `ties`, `rule`, `theta_bound`, `arm_bound` and `delta`. Where
    `LinUCB` would tune itself, each member does so to its own rows.

    From 32 features on, a young member holds its first rows in place of a model, which saves
    memory. A saved file or a pickle then holds those rows and rewards as they were given.

    Args:
        dim: The number of features, d.
        n: The number of members, which are numbered from 0. Without it, members are IDs: strings or
            integers. An unknown ID is a blank member, and takes no memory until it learns.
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
        """The number of members, as `len` gives it. Of IDs, only those that have learned count."""
        return self._compiled.size()

    @property
    def members(self) -> list[Label]:
        """The members in the order of `theta`: the IDs that have learned, or 0 to n − 1."""
        return self._compiled.arms() if self._compiled.is_open else list(range(self.n))

    def _of_priors(self, each: Floats) -> Floats:
        """Return the whole array, since each member fits a prior of its own."""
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
        """Return the best arm for each of `members`, (m,).

        `arms` is the same for all, as (K, d), an `ArmSet` or a `Crossed` of one user. Or each has
        its own, as (m, K, d) or a `Crossed` of m users. The other keywords are those of
        `LinUCB.select` for a batch.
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
        """Return the arms that `select` would, and the chance that each had: two (m,) arrays.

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
        """Return the `k` best arms for each of `members`, best first, (m, k).

        The other arguments are those of `select`. If too few arms are left, it does as
        `LinUCB.top_k` does for a batch.
        """
        return self._read_and_decide(Wanted.arm, locals())

    def ucb(
        self, arms: ArrayLike, *, members: Members = None, out: Floats | None = None
    ) -> Floats | Any:
        """Return each arm's upper bound for each of `members`, (m, K).

        `arms` is as in `select`. `out` is as in `LinUCB.mean`, and needs a single member.
        """
        return self._read_and_score(Quantity.ucb, arms, out, members)

    def mean(
        self, arms: ArrayLike, *, members: Members = None, out: Floats | None = None
    ) -> Floats | Any:
        """Return the estimated rewards, (m, K). The arguments are those of `ucb`."""
        return self._read_and_score(Quantity.mean, arms, out, members)

    def width(
        self, arms: ArrayLike, *, members: Members = None, out: Floats | None = None
    ) -> Floats | Any:
        """Return the widths, without the radius, (m, K). The arguments are those of `ucb`."""
        return self._read_and_score(Quantity.width, arms, out, members)

    def update(
        self,
        x: ArrayLike,
        reward: ArrayLike,
        *,
        weight: ArrayLike | None = None,
        members: Members = None,
    ) -> None:
        """Let each of `members` learn one row.

        The other arguments are those of `LinUCB.update` for a batch of m rows. A row of weight 0
        teaches nothing, but counts in `rounds`.
        """
        self._read_and_learn(x, reward, weight, members)

    def grow(self, count: int) -> None:
        """Add `count` blank members, numbered from `n`. `reset` removes them.

        Raises:
            ValueError: The members are IDs, which join as they learn.
        """
        self._compiled.grow(_input.integer(count, "count"))

    def remove(self, ids: Iterable[Label]) -> None:
        """Drop the members of these IDs, with all that they have learned. They are then blank.

        Raises:
            KeyError: An ID is not among `members`.
            ValueError: The members are numbered.
        """
        self._compiled.remove_members(_input.labels(ids, "ids"))

    def __len__(self) -> int:
        return self.n

    def __contains__(self, member: Label) -> bool:
        """Return whether this is one of `members`."""
        name = _input.label(member, "the member")
        return self._compiled.has_label(name) if self._compiled.is_open else name in range(self.n)

    def __iter__(self) -> Iterator[LinUCB]:
        return map(self.__getitem__, self.members)

    def __getitem__(self, i: Label) -> LinUCB:
        """Return a read-only copy of the member of this number or ID, with its own random stream.

        The `copy()` of that can learn. Iterating over the vector gives each member in this form.
        """
        if self._compiled.is_open:
            return self._wrap(self._compiled.member(_input.label(i, "the ID")), LinUCB)
        index, n = _input.integer(i, "the index"), self.n
        if not -n <= index < n:
            raise IndexError(f"there is no policy {index}")
        return self._wrap(self._compiled.member(index % n), LinUCB)
