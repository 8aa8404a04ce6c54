"""Many independent LinUCB policies behind one object."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from linucb._input import convert as _inputs
from linucb._input import indexes as _indexes
from linucb._policies import base as _policies
from linucb._policies import linear as _linear
from linucb._policies import settings as _settings
from linucb._policies.base import ManyRadii, compiled, public, reading
from linucb._policies.columns import read_features, remember
from linucb._policies.facade import with_fast_calls
from linucb._policies.linear import LinUCB
from linucb._types import Floats, Ints

Members = int | Iterable[int] | None


def _members(members: Any) -> Any:
    """Return None, one number, or a collection of them."""
    if members is None:
        return None
    if _inputs.is_label(members):
        return _inputs.integer(members, "members")
    return _inputs.ordered_integers(members, "members")


def _offer(
    policy: "VectorLinUCB", arms: Any, available: Any, exclude: Any, members: Any
) -> tuple[bool, tuple[Any, ...]]:
    """Return whether a choice has a row for each member, and its arguments for the core."""
    numbers = _members(members)
    batch = not isinstance(numbers, int)
    rows, mask, excluded = _linear.read_offer(policy, arms, available, exclude, batch=batch)
    if mask is not None and mask.ndim == 2:
        _indexes.check_rows(members=members, available=available)
    return batch, (rows, mask, excluded, numbers)


def _evaluate(policy: "VectorLinUCB", quantity: str, arms: Any, members: Any, out: Any) -> Any:
    numbers = _members(members)
    if isinstance(numbers, int):
        score = getattr(compiled(policy), f"{quantity}_rows")
        return _linear.evaluate(policy, score, arms, out, numbers)
    if out is not None:
        raise ValueError("out applies only if members is one number")
    score = getattr(compiled(policy), f"{quantity}_each")
    return score(_linear.read_arms(policy, arms, [2, 3], "(K, d) or (m, K, d)"), numbers)


@public
@with_fast_calls(select="select_each", choose="choose_each", top_k="top_each", update="learn_each")
class VectorLinUCB(ManyRadii, _settings.RadiusRule):
    """`n` independent LinUCB policies, such as one for each user. The keywords are LinUCB's.

    A call has m rows: one for each number in `members`, which may repeat, or by default for each
    policy. If `members` is one number, the call has LinUCB's own arguments and result.
    """

    __slots__ = ()
    n: int = reading(lambda core: core.members(), "The number of policies.")

    def __init__(self, dim: int, n: int, **settings: Any) -> None:
        _policies.construct(self, settings, dim=dim, n=n)

    def select(
        self,
        arms: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
        members: Members = None,
    ) -> Ints | Any:
        """Return each row's best arm, (m,). `arms` is (K, d), an ArmSet, a Crossed or (m, K, d).

        `available` holds booleans, (K,) or (m, K), and `exclude` row numbers of `arms`.
        """
        batch, offer = _offer(self, arms, available, exclude, members)
        return (compiled(self).select_each if batch else compiled(self).select_row)(*offer)

    def choose(
        self,
        arms: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
        members: Members = None,
    ) -> tuple[Ints, Floats] | Any:
        """Return the arms that `select` would, and the chance of each: two (m,) arrays."""
        batch, offer = _offer(self, arms, available, exclude, members)
        core = compiled(self)
        return core.choose_each(*offer) if batch else core.choose_row(*offer, None)

    def probabilities(
        self,
        arms: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
        members: Members = None,
    ) -> Floats:
        """Return the chance that `select` picks each arm, (m, K). No random stream moves."""
        batch, offer = _offer(self, arms, available, exclude, members)
        find = compiled(self).chances_of_each if batch else compiled(self).chances_of_rows
        chances: Floats = find(*offer, None)
        return chances

    def top_k(
        self,
        arms: ArrayLike,
        k: int,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
        members: Members = None,
    ) -> Ints:
        """Return each row's `k` best arms, best first: (m, k). The rest is as in `select`.

        If fewer are left there are fewer columns, but with an (m, K) mask that is a ValueError.
        """
        batch, offer = _offer(self, arms, available, exclude, members)
        rank = compiled(self).top_each if batch else compiled(self).top_rows
        best: Ints = rank(*offer, _inputs.integer(k, "k"))
        return best

    def ucb(
        self, arms: ArrayLike, *, members: Members = None, out: Floats | None = None
    ) -> Floats | Any:
        """Return each row's UCB for each arm, (m, K). `arms` is as in `select`."""
        return _evaluate(self, "ucb", arms, members, out)

    def mean(
        self, arms: ArrayLike, *, members: Members = None, out: Floats | None = None
    ) -> Floats | Any:
        """Return the estimated rewards, shaped as `ucb` is."""
        return _evaluate(self, "mean", arms, members, out)

    def width(
        self, arms: ArrayLike, *, members: Members = None, out: Floats | None = None
    ) -> Floats | Any:
        """Return the widths, without the radius, shaped as `ucb` is."""
        return _evaluate(self, "width", arms, members, out)

    def update(
        self,
        x: ArrayLike,
        reward: ArrayLike,
        *,
        weight: ArrayLike | None = None,
        members: Members = None,
    ) -> None:
        """Teach each member its row of `x`, (m, d), and `reward`, (m,).

        A row with a weight of 0 teaches nothing, but counts in `rounds`.
        """
        numbers = _members(members)
        if isinstance(numbers, int):
            return _linear.learn(self, x, reward, weight, numbers)
        rows, columns = read_features(self, x, "x", [2], "(m, d)", self.dim)
        outcomes = _inputs.outcomes(rows, reward, weight)
        _indexes.check_rows(x=x, reward=reward, weight=weight, members=members)
        compiled(self).learn_each(rows, *outcomes, numbers)
        return remember(self, columns)

    def grow(self, count: int) -> None:
        """Add `count` blank members, numbered from `n`. `reset` removes them."""
        compiled(self).grow(_inputs.integer(count, "count"))

    def clear_cache(self) -> None:
        """Free the search state. No answer changes."""
        compiled(self).clear_cache()

    def __len__(self) -> int:
        return self.n

    def __getitem__(self, i: int) -> LinUCB:
        """Return a copy of one policy."""
        index, n = _inputs.integer(i, "the index"), self.n
        if not -n <= index < n:
            raise IndexError(f"there is no policy {index}")
        return _policies.facade_for(LinUCB, compiled(self).member(index % n), self)
