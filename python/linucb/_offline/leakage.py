"""A policy must not be judged on the rows that it learned from, since it has fitted their noise."""

from collections import Counter
from typing import Any

import numpy as np

from .. import _input
from .._core import LogError
from .._policies.per_arm import PerArmPolicy
from .._types import Floats
from .blocks import blocks
from .log import Log, OurPolicy

# With fewer distinct values in the features and in θ̂, two logs may give the same θ̂ by chance.
_MIN_DISTINCT = 20
# How many of a vector's members are compared. One alone may have met the same few rows twice.
_MEMBERS = 20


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
    labels = None
    if isinstance(policy, PerArmPolicy):
        labels = np.array(policy.arms, object)
        for arm in set(policy.arms).difference(twin.arms):  # added since it was built
            twin.add_arm(arm)
    elif log.members is not None and not policy._compiled.is_open:
        twin.grow(len(policy) - len(twin))
    actions, rewards, _, is_shown = log.outcomes
    rows, places = np.nonzero(is_shown)
    for block in blocks(len(rows), log.width):
        at = rows[block], places[block]
        members = {} if log.members is None else {"members": log.members[rows[block]]}
        played = log.played(rows[block], actions[at], labels)
        twin.update(*played, rewards[at], weight=weights[at], **members)
    return twin


def _has_same_models(twin: Any, policy: Any, log: Log) -> bool:
    """Whether the most rewarded models agree. One whose rewards are all 0 would show nothing."""
    actions, sizes = log.outcomes.actions, abs(log.outcomes.rewards)
    if isinstance(policy, PerArmPolicy):
        busiest = np.bincount(actions.ravel(), sizes.ravel(), log.shape[1]).argmax()
        return _has_same_sums(twin, policy, policy.arms[busiest])
    if log.members is None:
        return _has_same_sums(twin, policy, None)
    rewarded = Counter(_input.to_list(log.members[sizes.any(axis=1)])).most_common(_MEMBERS)
    return bool(rewarded) and all(_has_same_sums(twin[i], policy[i], None) for i, _ in rewarded)


def _has_same_sums(twin: Any, policy: OurPolicy, arm: Any) -> bool:
    """Whether one model's sums agree. Those leave out the prior, which tuning may have moved."""
    pairs = zip(_sums(twin, arm), _sums(policy, arm), strict=True)
    return all(np.linalg.norm(a - b) < 1e-6 * np.linalg.norm(b) for a, b in pairs)


def _sums(policy: OurPolicy, arm: Any) -> tuple[Floats, Floats]:
    """Return Σcxxᵀ = V − P and Σcxy = Vθ̂ − Pμ, where c is a row's weight."""
    core = policy._compiled
    gram, precision = core.gram(arm), core.prior_precisions()
    return gram - precision, gram @ core.theta(arm) - precision @ core.prior_means()[0]
