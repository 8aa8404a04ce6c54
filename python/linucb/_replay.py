"""Judging a policy on another policy's log."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from linucb import _core, _indexes, _inputs
from linucb._columns import read_features, remember
from linucb._per_arm import DisjointLinUCB
from linucb._policies import compiled, runs_in_core
from linucb._types import Ints


@dataclass(frozen=True, eq=False)
class ReplayResult:
    """What `replay` found.

    Attributes:
        value: The mean reward of the rows that were kept.
        interval: A normal 95% interval, (low, high), for the mean reward of the choices that were
            made. It does not cover the learner's value on other logs.
        rows: The positions of the rows that were kept, (m,).
        policy: The copy of the policy, as trained on them.
    """

    value: float
    interval: tuple[float, float]
    rows: Ints
    policy: DisjointLinUCB


def replay(
    policy: DisjointLinUCB,
    contexts: ArrayLike,
    actions: ArrayLike,
    rewards: ArrayLike,
    propensities: ArrayLike | None = None,
    *,
    min_propensity: float | None = None,
    seed: int = 0,
) -> ReplayResult:
    """Play a copy of `policy` through a log, keeping the rows where it picks the logged arm.

    Args:
        policy: It is left untouched.
        contexts: (n, d).
        actions: The labels of the logged arms, (n,).
        rewards: (n,).
        propensities: The chance that the logger had of each action, (n,); None if it was uniform.
            A matching row is then kept with probability min_propensity/propensity.
        min_propensity: At most every arm's propensity in every context. By default the least in
            the log, which is too high if the rarest choice was never made.
        seed: For those coins.
    """
    if not isinstance(policy, DisjointLinUCB):
        raise TypeError(f"policy must be a DisjointLinUCB, got {type(policy).__name__}")
    if not runs_in_core(policy, DisjointLinUCB):
        raise TypeError(
            "policy overrides select or update, which replay's compiled loop cannot call"
        )
    _indexes.check_rows(
        contexts=contexts, actions=actions, rewards=rewards, propensities=propensities
    )
    trained = policy.copy()
    x, columns = read_features(trained, contexts, "contexts", [2], "(n, d)")
    arms, y = _inputs.labels(actions, "actions"), _inputs.shaped(rewards, "rewards", [1], "(n,)")
    if propensities is not None:
        propensities = _inputs.shaped(propensities, "propensities", [1], "(n,)")
    if min_propensity is not None:
        min_propensity = _inputs.number(min_propensity, "min_propensity")
    value, low, high, rows = _core.replay_into(
        compiled(trained), x, arms, y, propensities, min_propensity, _inputs.seed(seed)
    )
    remember(trained, columns)
    return ReplayResult(value, (low, high), rows, trained)
