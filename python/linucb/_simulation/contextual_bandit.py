"""The bandit that shows a context in each round, for policies with named arms."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linucb import _core
from linucb._input import convert as _inputs
from linucb._input import indexes as _indexes
from linucb._input import libraries as _libraries
from linucb._policies import subclasses as _subclasses
from linucb._simulation.feedback import Bandit, describe, feedback_of, read_feedback, reading
from linucb._types import Floats, Label, Reward


class ContextualBandit(Bandit):
    """A table of contexts, of which each round draws one, with replacement. It is immutable.

    Args:
        contexts: (n, d).
        means: The mean reward of each arm in each context, (n, K), in the order of the policy's
            arms. They need not be linear in the contexts.
        noise: The standard deviation of a normal reward.
        reward: "normal", or "bernoulli" for a reward of 0 or 1. The means must then lie in [0, 1].
        delay: The reward of round t is learned at the end of round t + delay.
    """

    __slots__ = ("_arms", "_columns", "_source")
    _arms: tuple[Label, ...]
    _columns: _inputs.Names  # of the contexts
    _source: str | None  # the argument that named the arms, if one did
    arms: list[Label] = reading(
        lambda self: list(self._arms), "The labels, or the names of the columns, or 0, 1, 2, ..."
    )
    contexts: Floats = reading(lambda self: _read_only(self._compiled.contexts()), "(n, d).")
    dim: int = reading(lambda self: self._compiled.contexts().shape[1], "The number of features.")

    def __init__(
        self,
        contexts: ArrayLike,
        means: ArrayLike,
        *,
        noise: float = 0.0,
        reward: Reward = "normal",
        delay: int = 0,
    ) -> None:
        _indexes.check_rows(contexts=contexts, means=means)
        x = _inputs.features(contexts, "contexts", [2], "(n, d)")
        table = _inputs.features(means, "means", [2], "(n, K); for labels, use from_labels")
        self._compiled = _core.ContextualBandit(x, table, *read_feedback(noise, reward, delay, 0))
        self._columns = _inputs.column_names(contexts, "contexts")
        names = _arm_names(means)
        self._arms = names or tuple(range(self._compiled.means().shape[1]))
        self._source = "means" if names else None

    @classmethod
    def from_labels(
        cls, contexts: ArrayLike, labels: ArrayLike, *, noise: float = 0.0, delay: int = 0
    ) -> ContextualBandit:
        """Return the bandit that pays 1 for a context's own label, and 0 for any other.

        `labels` holds n strings or integers. The bandit's `arms` are the distinct ones, sorted.
        """
        _indexes.check_rows(contexts=contexts, labels=labels)
        x = _inputs.features(contexts, "contexts", [2], "(n, d)")
        given = _plain_labels(labels)
        arms = sorted(set(given), key=lambda label: (isinstance(label, str), label))
        position = {label: i for i, label in enumerate(arms)}
        bandit = cls.__new__(cls)
        bandit._compiled = _core.ContextualBandit.from_labels(
            x,
            np.array([position[label] for label in given], np.int64),
            len(arms),
            *read_feedback(noise, "normal", delay, 0),
        )
        bandit._columns = _inputs.column_names(contexts, "contexts")
        bandit._arms, bandit._source = tuple(arms), "labels"
        return bandit

    @property
    def means(self) -> Floats:
        """(n, K). For a bandit of labels, each reading forms it."""
        if self._source != "labels":
            return _read_only(self._compiled.means())
        is_right = np.equal.outer(self._compiled.labels(), np.arange(len(self._arms)))
        return np.asarray(is_right, float)

    def __getstate__(self) -> dict[str, Any]:
        core = self._compiled
        return {
            "contexts": core.contexts(),
            "rewards": core.labels() if self._source == "labels" else core.means(),
            "feedback": (core.noise(), *feedback_of(self)),
            "attributes": _subclasses.attributes(self, Bandit),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        _subclasses.set_attributes(self, state["attributes"])
        noise, reward, delay = state["feedback"]
        x = _inputs.reals(state["contexts"], "contexts")
        rest = read_feedback(noise, reward, delay, 0)
        if self._source == "labels":
            labels = _inputs.integers(state["rewards"], "labels")
            core = _core.ContextualBandit.from_labels(x, labels, len(self._arms), *rest)
        else:
            core = _core.ContextualBandit(x, _inputs.reals(state["rewards"], "means"), *rest)
        _subclasses.set_attributes(self, {"_compiled": core})

    def __repr__(self) -> str:
        rows, dim = self._compiled.contexts().shape
        sizes = f"{rows:,} contexts, {len(self._arms):,} arms, dim={dim}"
        return f"<ContextualBandit on {sizes}, {describe(self)}>"


def _plain_labels(labels: Any) -> list[Label]:
    """Return Python's own strings and integers, also for those of NumPy or of an Enum."""
    try:
        checked = _inputs.labels(labels, "labels")
    except TypeError as error:
        if not str(error).endswith(("got bool", "got float")):
            raise
        raise TypeError(f"{error}; for booleans or whole numbers, use astype(int)") from None
    return [str.__str__(label) if isinstance(label, str) else int(label) for label in checked]


def _arm_names(means: Any) -> tuple[Label, ...]:
    """Return the names of a table's columns. A DataFrame's integers stay integers."""
    names = _inputs.column_names(means, "means")
    if len(set(names)) < len(names):
        raise ValueError(f"means must have columns of distinct names, got {list(names)}")
    has_integers = _libraries.is_frame(means) and means.columns.inferred_type == "integer"
    return tuple(map(int, names)) if has_integers else names


def _read_only(view: Floats) -> Floats:
    view.flags.writeable = False
    return view
