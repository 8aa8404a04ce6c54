"""One run of a policy that is written in Python, round by round, on the compiled loop's streams."""

import collections
import copy
import inspect
from typing import Any

import numpy as np

from .. import _core, _input
from .contextual_bandit import ContextualBandit
from .linear_bandit import LinearBandit
from .pairing import AnyBandit, arms_of
from .progress import Progress
from .streams import Seeder


def play_in_python(
    policy: Any,
    seeder: Seeder,
    bandit: AnyBandit,
    checkpoints: list[int],
    seed: int,
    number: int,
    report: Progress,
) -> dict[str, _input.Array]:
    """Play a copy of the policy in the run that has this number, and return its traces."""
    run: _LinearRun | _ContextualRun
    if isinstance(bandit, LinearBandit):
        run = _LinearRun(policy, bandit, seed, number)
    else:
        run = _ContextualRun(policy, bandit, seed, number)
    delay = bandit.delay
    unlearned: collections.deque[tuple[Any, ...]] = collections.deque()
    readings = []
    played = 0
    with seeder.seeded(run.policy, run.episode.policy_seed()) as seed_newcomers:
        for checkpoint in checkpoints:
            for t in range(played, checkpoint):
                unlearned.append(run.play())
                if len(unlearned) > delay:
                    run.learn(*unlearned.popleft())
                if t == 0:  # a policy may make its generators once it has seen the arms
                    seed_newcomers()
                report(1)
            played = checkpoint
            readings.append(run.readings())
    traces = {name: np.array([[each[name] for each in readings]]) for name in readings[0]}
    return traces | ({} if run.covered is None else {"covered": np.array([run.covered], bool)})


class _LinearRun:
    """One run on a LinearBandit. `play` plays a round, and returns the arguments of `learn`."""

    def __init__(self, policy: Any, bandit: LinearBandit, seed: int, number: int) -> None:
        self.episode = _core.Episode(bandit._compiled, seed, number)
        self.policy = _copied(policy, self.episode.policy_seed())
        self.theta, self.is_ball = bandit.theta, bandit.arms is None
        self.fixed_arms = None if self.is_ball or bandit.offer else np.asarray(bandit.arms)
        may_cover = hasattr(self.policy, "contains") and not bandit._compiled.count_changes()
        self.covered = True if may_cover else None
        self.potential = 0.0 if hasattr(self.policy, "width") else None

    def play(self) -> tuple[Any, ...]:
        if self.covered:
            self.covered = bool(self.policy.contains(self.theta))
        if self.is_ball:
            x = _direction(self.policy)
            reward = self.episode.pull(_input.shaped(x, "the chosen vector", "(d,)"))
            return copy.copy(x), reward  # the policy may overwrite x before the reward comes
        arms = self.episode.offered().copy() if self.fixed_arms is None else self.fixed_arms
        i = _input.integer(self.policy.select(arms), "the chosen arm")
        reward = self.episode.pull(i)
        return arms[i], reward

    def learn(self, x: Any, reward: float) -> None:
        if self.potential is not None:
            self.potential += min(1.0, self.policy.width(x) ** 2)
        self.policy.update(x, reward)

    def readings(self) -> dict[str, Any]:
        own = [name for name in ("log_det_ratio", "radius") if hasattr(self.policy, name)]
        return (
            {"regret": self.episode.regret()}
            | ({} if self.potential is None else {"potential": self.potential})
            | {name: getattr(self.policy, name) for name in own}
        )


class _ContextualRun:
    """One run on a ContextualBandit, with the calls of `_LinearRun`."""

    covered = None

    def __init__(self, policy: Any, bandit: ContextualBandit, seed: int, number: int) -> None:
        self.episode = _core.ContextualEpisode(bandit._compiled, seed, number)
        self.policy = _copied(policy, self.episode.policy_seed())
        self.contexts = bandit.contexts
        self.positions = {label: i for i, label in enumerate(arms_of(policy, bandit))}

    def play(self) -> tuple[Any, ...]:
        context = self.contexts[self.episode.row()]
        arm = self.policy.select(context)
        position = self.positions.get(_input.label(arm, "the chosen arm"))
        if position is None:
            raise ValueError(f"the chosen arm must be one of the policy's arms, got {arm!r}")
        return arm, context, self.episode.pull(position)

    def learn(self, arm: Any, context: Any, reward: float) -> None:
        self.policy.update(arm, context, reward)

    def readings(self) -> dict[str, Any]:
        return {"regret": self.episode.regret()}


def _copied(policy: Any, seed: int) -> Any:
    """Return `policy.copy(seed=seed)` if it has that call, and otherwise a deep copy."""
    try:
        reseeds = "seed" in inspect.signature(policy.copy).parameters
    except (AttributeError, TypeError, ValueError):
        reseeds = False
    return policy.copy(seed=seed) if reseeds else copy.deepcopy(policy)


def _direction(policy: Any) -> Any:
    """Return the vector that a policy plays on the unit ball."""
    if hasattr(policy, "best_direction"):
        return policy.best_direction()
    if not hasattr(policy, "sample"):
        raise TypeError("on the ball a policy needs best_direction() or sample()")
    theta = policy.sample()
    return theta / np.linalg.norm(theta) if np.any(theta) else np.eye(len(theta))[0]
