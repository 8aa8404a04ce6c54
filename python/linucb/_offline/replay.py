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
from .actions import is_of_slates
from .evidence import PROOF, ROUNDING, falls_short
from .leakage import require_new_rows
from .log_warnings import warn_if_vague
from .logs import Place, read_log
from .propensities import FALSE_PROPENSITIES, HOW_TO_LOG, rarest_chance, require_true_propensities
from .segments import Segments


@dataclass(frozen=True, eq=False)
class ReplayResult:
    """What `replay` found.

    Attributes:
        value: The mean reward of the rows that were kept.
        interval: A 95% interval, (low, high), for the mean reward of the choices that were made.
            It does not cover the learner's value on other logs.
        rows: The positions of the rows that were kept, (m,).
        policy: The copy of the policy, as trained on them. It has a random stream of its own.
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
    """Play a copy of `policy` through a log, keeping the rows where it picks the logged arm.

    The run is only as long as the rows that are kept, so it favours too little exploration. A log
    that is shown not to support the answer is a LogError. An answer that is right but says little
    comes with a LogWarning.

    Args:
        policy: Any policy but a vector. It is left untouched.
        contexts: (n, d) for named arms. For one parameter vector, each row's arms, (n, K, d); or
            users, (n, p), together with `arms`.
        actions: (n,): labels, IDs, or else numbers from 0.
        rewards: (n,).
        propensities: The chance that the logger had of each action, (n,), or one number for a
            uniform log. A matching row is kept with probability min_propensity/propensity.
        min_propensity: At most the propensity of every arm on offer. By default the most that the
            log's propensities allow.
        seed: Fixes which of the matching rows are kept.
        available, among, exclude, offset: The arms that the policy may choose, and their offsets,
            as for a batch of n decisions.
        fill: What `among` and `exclude` are padded with, if they are.
        shared: The hybrid model's shared features, (n, K, shared_dim).
        arms: The items that are crossed with each user, (K, q) or an ArmSet.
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
    trained = policy.copy()
    log = read_log(trained, given)
    place = Place(log, 0)
    least = None if min_propensity is None else _input.number(min_propensity, "min_propensity")
    require_new_rows(policy, log)
    require_true_propensities(place, Segments(place))
    _require_every_arm(policy, place, least)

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
    # The weights of the policy that spreads evenly over the arms on offer.
    inverse = log.offers.allow(slice(None), place.actions[:, None])[:, 0] / p
    largest = 1 / (offered.min() * least)
    if falls_short(inverse / offered, of=1 - ROUNDING, largest=largest, threshold=PROOF):
        raise _core.LogError(
            f"1/propensity averages {inverse.mean():.4g}, although there are {offered.mean():.4g} "
            "arms: either the logger could not take some of them, so log with an epsilon and pass "
            f"the arms that were on offer as available or among; or {FALSE_PROPENSITIES}, so "
            f"{HOW_TO_LOG}"
        )
