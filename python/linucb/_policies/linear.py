"""The policies whose arms are feature vectors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _input
from .._core import Quantity, Wanted
from .._types import Arms, Floats, Label, Offset, Rule, Ties
from .arms import ArmSet, require_plain_rows
from .base import Policy, public
from .crossed import Crossed, Pairs
from .rows import NamedRows
from .settings import UpperBound

_OWN_ARMS = (ArmSet, Crossed)


class FeaturePolicy(Policy):
    """Deciding, scoring and learning, for LinUCB, LinTS and VectorLinUCB."""

    __slots__ = ()

    def clear_cache(self) -> None:
        """Free the state that the policy keeps for searching an `ArmSet`. No answer changes."""
        self._compiled.clear_cache()

    def _read_members(self, members: Any) -> tuple[Any, bool]:
        """Return `members` as `align` takes it, and whether the call has a row for each member."""
        return None, False

    def _read_arms(self, arms: Any, shapes: str) -> Any:
        """Return `arms` as `align` takes them, once their column names are checked."""
        if not isinstance(arms, _OWN_ARMS):
            return self._read_checked(arms, "arms", shapes)
        self._check_columns(arms._columns, "arms")
        if arms._row_index is None or len(arms.shape) == 2:
            return arms._unnamed()
        offer = _input.Input(None, "the users", shapes, arms._unnamed())
        offer.row_labels = arms._row_index
        return offer

    def _read_and_decide(self, wanted: Wanted, given: Mapping[str, Any]) -> Any:
        """Make a deciding call, given its `locals()`."""
        arms = given["arms"]
        members, has_many = self._read_members(given.get("members"))
        offer = self._read_arms(arms, "(K, d) or (m, K, d)")
        is_own = isinstance(arms, _OWN_ARMS)
        if not is_own:
            require_plain_rows(arms, "arms")
        shape, index = (arms if is_own else offer.values).shape, _input.arm_index_of(arms)
        items = arms._items if isinstance(arms, Crossed) else arms
        has_ids = isinstance(items, ArmSet) and items._has_ids
        naming = _input.Naming(shape[-2], items.__contains__ if has_ids else None, index)
        decisions = shape[0] if len(shape) == 3 else None
        if has_many:
            decisions = self._compiled.size() if members is None else len(members.values)
        filters = _input.read_filters(given, naming, decisions)
        # A labelled mask or offset is put into the order of the IDs, or of the table's index.
        order = items._id_list if has_ids else None
        if index is not None and filters.keys() & {"available", "offset"}:
            order = index.copy
        inputs = {"features": offer, "members": members, **filters}
        return self._align_and_decide(wanted, given, inputs, order, "arms")

    def _read_and_score(self, quantity: Quantity, arms: Any, out: Any, members: Any = None) -> Any:
        members, has_many = self._read_members(members)
        shapes = "(K, d) or (m, K, d)" if has_many else "(d,), (K, d) or (m, K, d)"
        rows, members = _input.align(self._read_arms(arms, shapes), members)
        if out is None:
            return self._compiled.score(quantity, rows, members=members)
        if has_many:
            raise ValueError("out applies only if members is one number")
        if len(rows.shape) != 2:
            raise ValueError("out applies only to arms of shape (K, d)")
        checked_out = _input.output(out, rows._items if isinstance(rows, Crossed) else rows)
        self._compiled.score(quantity, rows, members=members, out=checked_out)
        return out

    def _read_and_learn(self, x: Any, reward: Any, weight: Any, members: Any = None) -> None:
        if type(x) is NamedRows and x._columns == self._known_columns.get("features"):
            # The names are the known ones, so the fast method can learn the plain array.
            update = self._public.original_methods["update"]
            others = {} if members is None else {"members": members}
            update(self, np.asarray(x), reward, weight=weight, **others)
            return
        members, has_many = self._read_members(members)
        shapes = "(m, d)" if has_many else "(d,) or (n, d)"
        if isinstance(x, Pairs):
            rows = _input.Input(x, "x", shapes, x._rows)
        else:
            rows = _input.read_features(x, "x", shapes, self.dim)
        self._align_and_learn(rows, reward, weight, members)


class LinearPolicy(FeaturePolicy):
    """The calls that LinUCB and LinTS share."""

    __slots__ = ()

    @property
    def rounds(self) -> int:  # type: ignore[override]
        """The number of rows learned, forgotten ones included."""
        return self._compiled.rounds().item()

    @property
    def theta(self) -> Floats:
        """The estimate θ̂, (d,)."""
        return self._compiled.theta()

    @property
    def gram(self) -> Floats:
        """V = P + Σxxᵀ, (d, d), for the prior precision P. It takes O(d³) to form."""
        return self._compiled.gram()

    @property
    def cholesky(self) -> Floats:
        """The lower factor L of V = LLᵀ, (d, d). It takes O(d³) to form."""
        return self._compiled.cholesky()

    @property
    def log_det_ratio(self) -> float:
        """log det V − log det P, for the prior precision P."""
        return self._compiled.log_det_ratio()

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
    ) -> int | Any:
        """Return the best arm: its row number, or in a set with IDs its ID.

        An arm must pass each filter that is given. The keywords name arms as the result does.

        Args:
            arms: A (K, d) array, an `ArmSet` or a `Crossed`. An (m, K, d) array, or a `Crossed` of
                m users, is a batch of m decisions, and each result then gains a first axis.
            available: Whether each arm may be chosen: (K,) booleans, or in a batch also (m, K).
            among: The arms on offer, each once. The cost follows their number, and not K.
            exclude: Arms that may not be chosen. For a set with IDs it may hold unknown ones. In a
                batch, it and `among` may have a list for each decision: lists of any lengths, a 2-D
                array, or a SciPy sparse (m, K) matrix whose nonzero entries mark the arms.
            offset: Known numbers that are added to the scores, such as minus a price: (K,) or
                (m, K). With IDs also a dict or a Series, in which an arm that is left out has 0.
            epsilon: Takes the place of the policy's own, for this call.
            fill: Is returned where no arm is left, with the chance 0. Unless it is an arm, `among`
                and `exclude` may be padded with it too.

        Raises:
            ValueError: No arm is left, and there is no `fill`.
        """
        return self._read_and_decide(Wanted.arm, locals())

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
    ) -> NDArray[Any]:
        """Return the `k` best arms, best first: (k,), or (m, k) for a batch.

        The other arguments are those of `select`. `epsilon` applies to each place in turn, over the
        arms that are left. If fewer than `k` are left, the result is padded with `fill`, or without
        it is shorter.

        Raises:
            ValueError: In a batch with a mask or a list for each decision, one has fewer than `k`
                arms left, and there is no `fill`.
        """
        return self._read_and_decide(Wanted.arm, locals())

    def update(self, x: ArrayLike, reward: ArrayLike, *, weight: ArrayLike | None = None) -> None:
        """Learn one row or a batch. Any rows may be learned, at any time.

        Args:
            x: The features: (d,), or for a batch (n, d) or `Crossed.pairs`.
            reward: A number, or for a batch (n,).
            weight: A precision of at least 0, as a number or (n,). It is 1 by default, and a row of
                weight 2 counts as the mean of two.

        Raises:
            ValueError: A value is not finite, or the rows are too large to be learned accurately.
                No row is then learned.
        """
        self._read_and_learn(x, reward, weight)

    def mean(self, arms: ArrayLike, *, out: Floats | None = None) -> Floats | Any:
        """Return the estimated reward ⟨x, θ̂⟩ of each arm: (K,), or (m, K) for a batch.

        Args:
            arms: As in `select`. Or one (d,) row, for which the result is a float.
            out: For (K, d) arms, a contiguous (K,) float64 array to fill and return.
        """
        return self._read_and_score(Quantity.mean, arms, out)

    def width(self, arms: ArrayLike, *, out: Floats | None = None) -> Floats | Any:
        """Return each arm's √(xᵀV⁻¹x), without the radius. The arguments are those of `mean`."""
        return self._read_and_score(Quantity.width, arms, out)


@public
class LinUCB(LinearPolicy, UpperBound):
    """One linear model, which plays the arm x with the largest ⟨x, θ̂⟩ + radius·√(xᵀV⁻¹x).

    θ̂ is the ridge estimate, and V = P + Σxxᵀ for the prior precision P. With none of `alpha`,
    `noise`, `ridge` and a prior, the policy tunes itself: it fits its prior and its radius to what
    it has learned, in any units. Give `alpha` for the textbook policy, or `noise` for a radius with
    a guarantee.

    Args:
        dim: The number of features, d, at most 8,192. For an intercept, add a column of ones.
        noise: R, the sub-Gaussian scale of the noise. `noise=0` needs a `ridge`.
        alpha: The fixed radius, at least 0. It is 1 if only a ridge or a prior is given.
        ridge: λ, for P = λI. By default 1, or with `noise` `dim * noise**2 / theta_bound**2`.
        seed: Fixes the random stream, which copies and saved files then continue. Without it, each
            copy, loaded policy and forked child draws its own random numbers, as a service needs.
        discount: γ in (0, 1]. The policy forgets by itself, and remembers about 1/(1 − γ) rows.
        epsilon: The chance that a choice is uniform over the arms on offer, 0 by default.
        prior_mean: μ, (d,): the estimate before any data, 0 by default.
        prior_precision: P, in place of `ridge`: a symmetric positive definite (d, d) matrix, or its
            diagonal, (d,).
        ties: Which arm wins an exact tie: the `"first"`, or a `"random"` one. The default is
            `"random"` if the policy tunes itself, and else `"first"`.
        rule: How the radius follows from `noise`: `"mixture"` by default, `"log_det"` or
            `"worst_case"`.
        theta_bound: With `noise`, a bound on `‖θ* − μ‖`. If left out it starts at 1, and rises when
            the data refute it.
        arm_bound: With `"worst_case"`, a bound on ‖x‖, 1 by default. A longer row is not learned,
            and is a `ValueError`.
        delta: With `noise`, the chance that the guarantee fails, 0.01 by default.

    Raises:
        ValueError: A setting is out of range, or would have no effect beside the others.
    """

    __slots__ = ()

    def __init__(
        self,
        dim: int,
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
    def radius(self) -> float:  # type: ignore[override]
        """√β, which multiplies the width."""
        return self._compiled.radii().item()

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
    ) -> tuple[Any, Any]:
        """Return the arm that `select` would, and the chance that it had: the pair to log.

        With `k`, return the slate that `top_k` would, and for each place the chance that this arm
        stands in that place. The chances allow for `epsilon` and random ties. The other arguments
        are those of `select`.

        A subclass that overrides `select` must override this and `probabilities` too, or they raise
        a `TypeError`.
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
    ) -> Floats:
        """Return the chance that `select` picks each arm: (K,), or (m, K) for a batch.

        With `k`, return each arm's chance of each place in `top_k`'s slate: (k, K) or (m, k, K).
        The other arguments are those of `select`. The random stream does not move.
        """
        return self._read_and_decide(Wanted.chances, locals())

    def ucb(self, arms: ArrayLike, *, out: Floats | None = None) -> Floats | Any:
        """Return each arm's upper bound, mean + radius·width. The arguments are those of `mean`."""
        return self._read_and_score(Quantity.ucb, arms, out)

    def best_direction(self, norm: float = 1.0) -> Floats:
        """Return the (d,) vector with the largest UCB among all of length `norm` or less. O(d³)."""
        return self._compiled.best_direction(_input.number(norm, "norm"))

    def contains(self, theta: ArrayLike) -> bool:
        """Return whether `theta`, (d,), lies in the confidence ellipsoid, to a relative 1e-9."""
        return self._compiled.contains(self._read_checked(theta, "theta", "(d,)").values)

    def optimistic_theta(self, x: ArrayLike) -> Floats:
        """Return the (d,) point of the confidence ellipsoid at which `x`, (d,), reaches its UCB."""
        return self._compiled.optimistic_theta(self._read_checked(x, "x", "(d,)").values)


@public
class LinTS(LinearPolicy):
    """Linear Thompson sampling, which plays the best arm for one draw θ ~ N(θ̂, noise²·V⁻¹).

    θ̂ and V are as in `LinUCB`. With none of `noise`, `ridge` and a prior, the policy tunes itself:
    it fits its prior and its noise to what it has learned, in any units.

    Args:
        dim: The number of features, d, at most 8,192. For an intercept, add a column of ones.
        noise: The standard deviation of the noise, which scales the draws. It is 1 if only a ridge
            or a prior is given.
        ridge: λ, for the prior precision λI. By default 1. With `noise` it starts at
            `dim * noise**2`, and falls if the data show that `‖θ* − μ‖` is above 1.
        seed: Fixes the draws, as in `LinUCB`.
        discount: γ in (0, 1]. The policy forgets by itself, and remembers about 1/(1 − γ) rows.
        epsilon: The chance that a choice is uniform over the arms on offer, 0 by default.
        prior_mean: μ, (d,): the estimate before any data, 0 by default.
        prior_precision: A (d, d) matrix or its diagonal, (d,), in place of `ridge`.
    """

    __slots__ = ()

    def __init__(
        self,
        dim: int,
        *,
        noise: float | None = None,
        ridge: float | None = None,
        seed: int | None = None,
        discount: float = 1.0,
        epsilon: float | None = None,
        prior_mean: ArrayLike | None = None,
        prior_precision: ArrayLike | None = None,
    ) -> None:
        self._construct(locals())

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
        draws: int = 1000,
    ) -> tuple[Any, Any]:
        """Return an arm, and the chance that it had: the pair to log.

        With `k`, return a slate, and for each place the chance that this arm stands in that place.
        The choice is a sample from `probabilities`, whose arguments and cost it has, so its chance
        is exact for this decision.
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
        draws: int = 1000,
    ) -> Floats:
        """Return each arm's share of `draws` draws, mixed with `epsilon`: (K,) or (m, K).

        With `k`, return each arm's chance of each place in `top_k`'s slate: (k, K) or (m, k, K).
        The other arguments are those of `select`. The random stream does not move.
        """
        return self._read_and_decide(Wanted.chances, locals())

    def sample(self) -> Floats:
        """Return one draw of θ ~ N(θ̂, noise²·V⁻¹), (d,)."""
        return self._compiled.sample()
