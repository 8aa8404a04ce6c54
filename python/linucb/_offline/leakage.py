"""A policy must not be judged on the rows that it learned from, since it has fitted their noise."""

from typing import Any

import numpy as np

from .._core import LogError
from .._policies.per_arm import PerArmPolicy
from .._types import Floats
from .blocks import LogArray, Rows, blocks
from .logs import Log, OurPolicy

_MIN_DISTINCT = 20  # values in the contexts and in θ̂. With fewer, two logs may teach the same θ̂.


def require_new_rows(policy: OurPolicy, log: Log) -> None:
    """Raise a LogError if the policy is what a blank one becomes by learning this very log."""
    n, k = log.shape
    is_named = isinstance(policy, PerArmPolicy)
    counts = np.bincount(log.actions, minlength=k) if is_named else [n]
    if not np.array_equal(policy._compiled.rounds(), counts):
        return
    if len(np.union1d(log.contexts[:100], policy.theta)) < _MIN_DISTINCT:
        return
    arm = None
    if isinstance(policy, PerArmPolicy):  # one whose rewards are not all 0
        arm = policy.arms[np.bincount(log.actions, abs(log.rewards), k).argmax()]
    weightings = [np.ones(n)] if log.propensities is None else [np.ones(n), 1 / log.propensities]
    if any(_has_same_sums(_fitted_twin(policy, log, each), policy, arm) for each in weightings):
        raise LogError(
            "the policy has learned from these very rows, so it would look better than it is; fit "
            "it on the earlier rows of the log, and judge it on the later ones"
        )


def _fitted_twin(policy: OurPolicy, log: Log, weights: Floats) -> Any:
    """Return a policy with the same settings that has learned the log and nothing else."""
    twin = policy._wrap(policy._compiled.copy(), policy._public.cls)
    twin.reset()
    if isinstance(policy, PerArmPolicy):
        for arm in set(policy.arms).difference(twin.arms):  # added since it was built
            twin.add_arm(arm)
    for rows in blocks(log.shape[0], log.width):
        twin.update(*_played(policy, log, rows), log.rewards[rows], weight=weights[rows])
    return twin


def _has_same_sums(twin: Any, policy: OurPolicy, arm: Any) -> bool:
    """Compare the sums of one model. A self-tuned twin has them too, though not the same prior."""
    pairs = zip(_sums(twin, arm), _sums(policy, arm), strict=True)
    return all(np.linalg.norm(a - b) < 1e-6 * np.linalg.norm(b) for a, b in pairs)


def _sums(policy: OurPolicy, arm: Any) -> tuple[Floats, Floats]:
    """Return Σcxxᵀ and Σcxy: V − P and Vθ̂ − Pμ."""
    core = policy._compiled
    gram, precision = core.gram(arm), core.prior_precisions()
    return gram - precision, gram @ core.theta(arm) - precision @ core.prior_means()[0]


def _played(policy: Any, log: Log, rows: Rows) -> list[Any]:
    """Return the arguments of the policy's `update` that come before the rewards."""
    x, actions = log.contexts[rows], log.actions[rows]
    each = np.arange(len(x)), actions
    if log.items is not None:
        items = LogArray(log.items, "arms", "(K, q)")[actions]
        return [(x[:, :, None] * items[:, None, :]).reshape(len(x), -1)]
    if log.is_stacked:
        return [x[each]]
    shared = [] if log.shared is None else [log.shared[rows][each]]
    return [np.array(policy.arms, object)[actions], x, *shared]
