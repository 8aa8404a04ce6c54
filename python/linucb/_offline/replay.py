"""What a policy would earn while it learns, from another policy's log."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from .. import _core, _input
from .._policies.arms import ids_in
from .._policies.linear import LinearPolicy
from .._policies.per_arm import PerArmPolicy
from .._types import Arms, Ints, Label, Offset
from .evidence import PROOF, ROUNDING, falls_short
from .leakage import require_new_rows
from .log import Place
from .log_warnings import warn_if_vague
from .outcomes import is_of_slates
from .propensities import FALSE_PROPENSITIES, HOW_TO_LOG, rarest_chance, require_true_propensities
from .reading import read_log
from .segments import Segments


@dataclass(frozen=True, eq=False)
class ReplayResult:
    """What `replay` found.

    Attributes:
        value: The mean reward of the rows that were kept.
        interval: A 95% interval, `(low, high)`, for the mean reward of the choices that were made,
            early exploration included. It covers neither the final policy, nor the learner on
            another log.
        rows: The positions of the rows that were kept, `(m,)`.
        policy: The copy of the policy that has learned those rows. It has a random stream of its
            own, so that it cannot repeat the logger's draws.
    """

    value: float
    interval: tuple[float, float]
    rows: Ints
    policy: Any


def replay(
    policy: LinearPolicy | PerArmPolicy,
    contexts: ArrayLike,
    actions: ArrayLike,
    rewards: ArrayLike,
    propensities: ArrayLike,
    *,
    min_propensity: float | None = None,
    seed: int = 0,
    available: ArrayLike | None = None,
    among: Arms | None = None,
    exclude: Arms | None = None,
    offset: Offset | None = None,
    fill: Label | None = None,
    shared: ArrayLike | None = None,
    arms: ArrayLike | None = None,
) -> ReplayResult:
    """Estimate what a policy would earn while it learns, from another policy's log.

    A copy of the policy goes through the rows in order, and keeps and learns one only if it picks
    the logged arm. So never sort the rows by action or reward. The run is only as long as the rows
    that are kept, about `n * min_propensity`, so it favours too little exploration. An answer that
    is right but says little comes with a `LogWarning`.

    Args:
        policy: Any of linucb's but a `VectorLinUCB`. It is left untouched.
        contexts: `(n, d)` for named arms. For feature vectors, each row's arms, `(n, K, d)`; or
            users, `(n, p)`, together with `arms`.
        actions: `(n,)`: labels, IDs, or else numbers from 0. Slates are not taken.
        rewards: `(n,)`.
        propensities: The chance that the logger had of each action, `(n,)`, or one number for a
            uniform log. A matching row is kept with the chance `min_propensity / propensity`.
        min_propensity: At most the logger's chance of every arm on offer. By default it is the most
            that the propensities allow, which is exact for a uniform or an ε-greedy logger.
        seed: Fixes which of the matching rows are kept.
        available: As in `evaluate`.
        among: As in `evaluate`.
        exclude: As in `evaluate`.
        offset: As in `evaluate`.
        fill: As in `evaluate`.
        shared: As in `evaluate`.
        arms: As in `evaluate`.

    Raises:
        LogError: The log is shown not to support the answer, as in `evaluate`; or the logger could
            not take some arm on offer, `min_propensity` is too high, or no row was kept.
        TypeError: The policy overrides `select` or `update`.
    """
    given = dict(locals())
    if not isinstance(policy, LinearPolicy | PerArmPolicy):
        kinds = "a LinUCB, LinTS, DisjointLinUCB, DisjointLinTS or HybridLinUCB"
        raise TypeError(f"policy must be {kinds}, got {type(policy).__name__}")
    if is_of_slates(actions):
        raise ValueError("actions must have shape (n,): replay takes no slates, but evaluate does")
    if contexts is None:
        raise TypeError("replay needs contexts; for items without users, pass a column of ones")
    if not policy._runs_in_core():
        raise TypeError(
            "policy overrides select or update, which replay's compiled loop cannot call"
        )
    if propensities is None:
        raise ValueError("replay needs the propensities, which are 1 / K for a uniform log")
    log = read_log(policy, given)
    place = Place(log, 0)
    least = None if min_propensity is None else _input.number(min_propensity, "min_propensity")
    require_new_rows(policy, log)
    require_true_propensities(place, Segments(place))
    _require_every_arm(policy, place, least)

    trained = policy.copy()
    features = log.contexts.whole(), None if log.shared is None else log.shared.whole(), log.items
    outcomes = place.actions, place.rewards, place.propensities
    value, low, high, rows = _core.replay(
        trained._compiled,
        *features,
        *outcomes,
        least,
        _input.seed(seed),
        **log.offers.keywords(slice(None)),
    )
    trained._remember_columns(log.columns)
    warn_if_vague(len(rows), value, (low, high), place.rewards)
    return ReplayResult(value, (low, high), rows, trained)


def _require_every_arm(policy: Any, place: Place, given: float | None) -> None:
    """Raise a LogError if the log refutes that every arm on offer has a chance in its row."""
    log, p = place.log, place.propensities
    offered, rows_of_arm = log.offers.counts
    least = rarest_chance(p, int(offered.max()))
    if given is not None and 0 < given < least:
        least = given
    unlogged = place.unlogged_arms
    overdue = unlogged[rows_of_arm[unlogged] * least > PROOF + math.log(log.shape[1])]
    if len(overdue):
        labels = policy.arms if isinstance(policy, PerArmPolicy) else ids_in(log.items)
        arm = int(overdue[0]) if labels is None else _input.to_list(labels)[overdue[0]]
        raise _core.LogError(
            f"the logger could not take the arm {arm!r}: the log never shows it, although "
            "min_propensity gives every arm a chance; remove that arm, or log with an epsilon, or "
            "pass the arms on offer as among"
        )
    # The policy that spreads evenly over the arms on offer has the weights inverse/offered.
    inverse = log.offers.allow(slice(None), place.actions[:, None])[:, 0] / p
    largest = 1 / (offered.min() * least)
    if falls_short(inverse / offered, of=1 - ROUNDING, largest=largest, threshold=PROOF):
        raise _core.LogError(
            f"1/propensity averages {inverse.mean():.4g}, although there are {offered.mean():.4g} "
            "arms: either the logger could not take some of them, so log with an epsilon and pass "
            f"the arms that were on offer as available or among; or {FALSE_PROPENSITIES}, so "
            f"{HOW_TO_LOG}"
        )
