"""The reward model m(x, a) of `evaluate`: a ridge regression, in the form that suits the log."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._policies.disjoint import DisjointLinUCB
from .._policies.hybrid import HybridLinUCB
from .._policies.linear import LinUCB
from .._types import Floats, Ints
from .blocks import LogArray, Rows, blocks
from .logs import Log
from .targets import Target

_FOLDS = 5
_SAMPLE = 2**21  # values from which the columns are standardised


class Predictions(NamedTuple):
    """What the reward model says of each row of a log."""

    expected: Floats  # Σₐπ(a|x)m(x, a)
    logged: Floats  # m(x, action)


class Standardised:
    """Features with a mean of 0 and a deviation of 1, and a last one of 1 for the intercept."""

    def __init__(self, array: LogArray) -> None:
        step = 1 + math.prod(array.shape) // _SAMPLE
        sample = array[slice(None, None, step)].reshape(-1, array.shape[-1]).astype(float)
        self._array, self.dim = array, array.shape[-1] + 1
        # The intercept is a last column of zeros, which a mean of −1 turns into ones.
        self._mean = np.append(sample.mean(axis=0), -1)
        self._deviation = np.append(sample.std(axis=0), 1)
        self._deviation[self._deviation == 0] = 1

    def of(self, rows: Rows, arms: Ints | None = None) -> Floats:
        """Return the features of some rows. With `arms`, those of one arm in each row's matrix."""
        x = self._array[rows]
        x = x if arms is None else x[np.arange(len(x)), arms]
        standardised = np.zeros((*x.shape[:-1], self.dim))
        standardised[..., :-1] = x
        standardised -= self._mean
        standardised /= self._deviation
        return standardised


# Each form of the model has `dim`, its most features; `blank`, which returns an untrained policy;
# `played`, the arguments of its `update` before the rewards; and `means`, m(x, a) for every arm.


class NamedArms:
    """A model for each arm, and one of `shared` for all."""

    def __init__(self, log: Log) -> None:
        self._x, self._arms = Standardised(log.contexts), log.shape[1]
        self._shared = [] if log.shared is None else [Standardised(log.shared)]
        self.dim = max(part.dim for part in (self._x, *self._shared))

    def blank(self) -> Any:
        dims = [part.dim for part in (self._x, *self._shared)]
        cls: Any = HybridLinUCB if self._shared else DisjointLinUCB
        return cls(*dims, self._arms, ridge=1)

    def played(self, rows: Rows, actions: Ints) -> tuple[Any, ...]:
        return actions, self._x.of(rows), *(part.of(rows, actions) for part in self._shared)

    def means(self, model: Any, rows: Rows) -> Any:
        return model.mean(self._x.of(rows), *(part.of(rows) for part in self._shared))


class StackedArms:
    """One model of the arms' own features."""

    def __init__(self, log: Log) -> None:
        self._x = Standardised(log.contexts)
        self.dim = self._x.dim

    def blank(self) -> Any:
        return LinUCB(self.dim, ridge=1)

    def played(self, rows: Rows, actions: Ints) -> tuple[Any, ...]:
        return (self._x.of(rows, actions),)

    def means(self, model: Any, rows: Rows) -> Any:
        return self._x.of(rows) @ model.theta


class CrossedArms:
    """One model of user ⊗ item."""

    def __init__(self, log: Log) -> None:
        self._users = Standardised(log.contexts)
        self._items = Standardised(LogArray(log.items, "arms", "(K, q)")).of(slice(None))
        self.dim = self._users.dim * self._items.shape[1]

    def blank(self) -> Any:
        return LinUCB(self.dim, ridge=1)

    def played(self, rows: Rows, actions: Ints) -> tuple[Any, ...]:
        products = self._users.of(rows)[:, :, None] * self._items[actions, None, :]
        return (products.reshape(-1, self.dim),)

    def means(self, model: Any, rows: Rows) -> Any:
        return self._users.of(rows) @ model.theta.reshape(self._users.dim, -1) @ self._items.T


def _form_for(log: Log) -> NamedArms | StackedArms | CrossedArms:
    if log.has_named_arms:
        return NamedArms(log)
    return StackedArms(log) if log.is_stacked else CrossedArms(log)


def cross_fit(target: Target, log: Log, rng: np.random.Generator) -> Predictions:
    """Return the model's predictions. The target is asked for each row once.

    Each row's m is fitted on the other folds. It is then drawn towards the mean reward as far as
    that makes it more accurate, so a model that has learned only noise does no harm.
    """
    form, width = _form_for(log), max(log.width, log.shape[1])
    if form.dim > _core.max_dim:
        raise ValueError(
            f"the reward model would have {form.dim} features with its intercept, and may have "
            f"{_core.max_dim}; use method='snips'"
        )
    y = log.rewards - log.rewards.mean()
    low, high = y.min(), y.max()
    folds = rng.permutation(len(y)) % _FOLDS
    expected, predicted = np.empty((2, len(y)))
    for fold in range(_FOLDS):
        model = form.blank()
        for rows in blocks(np.flatnonzero(folds != fold), log.width):
            model.update(*form.played(rows, log.actions[rows]), y[rows])
        for rows in blocks(np.flatnonzero(folds == fold), width):
            pi, m = target(rows), np.clip(form.means(model, rows), low, high)
            predicted[rows] = m[np.arange(len(m)), log.actions[rows]]
            expected[rows] = np.einsum("ij,ij->i", pi, m)
    slope = np.clip(predicted @ y / (predicted @ predicted or 1), 0, 1)  # of y on the predictions
    mean = log.rewards.mean()
    return Predictions(mean + slope * expected, mean + slope * predicted)
