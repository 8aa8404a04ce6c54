"""A policy must not be judged on the rows that it learned from, since it has fitted their noise."""

from collections import Counter
from typing import Any

import numpy as np

from .. import _input
from .._core import LogError
from .._policies.crossed import Crossed
from .._policies.per_arm import PerArmPolicy
from .._types import Floats, Ints
from .blocks import LogArray, blocks
from .logs import Log, OurPolicy

_MIN_DISTINCT = 20  # values in the features and in θ̂. With fewer, two logs may teach the same θ̂.
_MEMBERS = 20  # of a vector, that are compared. One alone may have met the same few rows twice.


def require_new_rows(policy: OurPolicy, log: Log) -> None:
    """Raise a LogError if the policy is what a blank one becomes by learning this very log."""
    actions, rewards, propensities, is_shown = log.outcomes
    is_named = isinstance(policy, PerArmPolicy)
    rounds = policy._compiled.rounds()
    counts = np.bincount(actions[is_shown], minlength=log.shape[1]) if is_named else is_shown.sum()
    if not np.array_equal(rounds if is_named else rounds.sum(), counts):
        return
    if len(np.union1d(log.contexts[:100], policy.theta)) < _MIN_DISTINCT:
        return
    plain = np.ones(rewards.shape)
    for weights in [plain] if propensities is None else [plain, 1 / propensities]:
        if _has_same_models(_fitted_twin(policy, log, weights), policy, log):
            raise LogError(
                "the policy has learned from these very rows, so it would look better than it is; "
                "fit it on the earlier rows of the log, and judge it on the later ones"
            )


def _fitted_twin(policy: Any, log: Log, weights: Floats) -> Any:
    """Return a policy with the same settings that has learned the log and nothing else."""
    twin = policy._wrap(policy._compiled.copy(), policy._public.cls)
    twin.reset()
    if isinstance(policy, PerArmPolicy):
        for arm in set(policy.arms).difference(twin.arms):  # added since it was built
            twin.add_arm(arm)
    elif log.members is not None and not policy._compiled.is_open:
        twin.grow(len(policy) - len(twin))
    actions, rewards, _, is_shown = log.outcomes
    rows, places = np.nonzero(is_shown)
    items = None if log.items is None else LogArray(log.items, "arms", "(K, q)")
    for block in blocks(len(rows), log.width):
        at = rows[block], places[block]
        members = {} if log.members is None else {"members": log.members[rows[block]]}
        played = _played(policy, log, items, rows[block], actions[at])
        twin.update(*played, rewards[at], weight=weights[at], **members)
    return twin


def _has_same_models(twin: Any, policy: Any, log: Log) -> bool:
    """Compare the models whose rewards are the largest, and so are not all 0."""
    actions, sizes = log.outcomes.actions, abs(log.outcomes.rewards)
    if isinstance(policy, PerArmPolicy):
        busiest = np.bincount(actions.ravel(), sizes.ravel(), log.shape[1]).argmax()
        return _has_same_sums(twin, policy, policy.arms[busiest])
    if log.members is None:
        return _has_same_sums(twin, policy, None)
    rewarded = Counter(_input.to_list(log.members[sizes.any(axis=1)])).most_common(_MEMBERS)
    return bool(rewarded) and all(_has_same_sums(twin[i], policy[i], None) for i, _ in rewarded)


def _has_same_sums(twin: Any, policy: OurPolicy, arm: Any) -> bool:
    """Compare the sums of one model. A self-tuned twin has them too, though not the same prior."""
    pairs = zip(_sums(twin, arm), _sums(policy, arm), strict=True)
    return all(np.linalg.norm(a - b) < 1e-6 * np.linalg.norm(b) for a, b in pairs)


def _sums(policy: OurPolicy, arm: Any) -> tuple[Floats, Floats]:
    """Return Σcxxᵀ and Σcxy: V − P and Vθ̂ − Pμ."""
    core = policy._compiled
    gram, precision = core.gram(arm), core.prior_precisions()
    return gram - precision, gram @ core.theta(arm) - precision @ core.prior_means()[0]


def _played(policy: Any, log: Log, items: LogArray | None, rows: Ints, actions: Ints) -> list[Any]:
    """Return the arguments of the policy's `update` that come before the rewards."""
    x, each = log.contexts[rows], (np.arange(len(rows)), actions)
    if items is not None:
        return [Crossed.pairs(x, items[actions]) if log.has_users else items[actions]]
    if log.is_stacked:
        return [x[each]]
    shared = [] if log.shared is None else [log.shared[rows][each]]
    return [np.array(policy.arms, object)[actions], x, *shared]
