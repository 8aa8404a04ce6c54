"""The reward model m(x, a) of `evaluate`: a ridge regression, in the form that suits the log."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._policies.crossed import Crossed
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
    """What the reward model says of each row and place of a log. Each is (n, k)."""

    expected: Floats  # Σₐπ(a|x)m(x, a), which is 0 for a place that the policy leaves empty
    logged: Floats  # m(x, action)


class Standardised:
    """Features with a mean of 0 and a deviation of 1, and a last one of 1 for the intercept."""

    def __init__(self, array: LogArray) -> None:
        step = 1 + math.prod(array.shape) // _SAMPLE
        sample = array[slice(None, None, step)].astype(float)
        sample = sample.reshape(math.prod(sample.shape[:-1]), array.shape[-1])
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
# `played`, the arguments of its `update` before the rewards; and `means`, m(x, a) for the arms in
# each row of a table, or for every arm.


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

    def means(self, model: Any, rows: Rows, arms: Ints | None) -> Any:
        return _columns(
            model.mean(self._x.of(rows), *(part.of(rows) for part in self._shared)), arms
        )


class StackedArms:
    """One model of the arms' own features."""

    def __init__(self, log: Log) -> None:
        self._x = Standardised(log.contexts)
        self.dim = self._x.dim

    def blank(self) -> Any:
        return LinUCB(self.dim, ridge=1)

    def played(self, rows: Rows, actions: Ints) -> tuple[Any, ...]:
        return (self._x.of(rows, actions),)

    def means(self, model: Any, rows: Rows, arms: Ints | None) -> Any:
        return _columns(self._x.of(rows) @ model.theta, arms)


class CrossedArms:
    """One model of user ⊗ item."""

    def __init__(self, log: Log) -> None:
        self._users = Standardised(log.contexts)
        self._items = Standardised(LogArray(log.items, "arms", "(K, q)")).of(slice(None))
        self.dim = self._users.dim * self._items.shape[1]

    def blank(self) -> Any:
        return LinUCB(self.dim, ridge=1)

    def played(self, rows: Rows, actions: Ints) -> tuple[Any, ...]:
        return (Crossed.pairs(self._users.of(rows), self._items[actions]),)

    def means(self, model: Any, rows: Rows, arms: Ints | None) -> Any:
        tastes = self._users.of(rows) @ model.theta.reshape(self._users.dim, -1)
        if arms is None:
            return tastes @ self._items.T
        return np.transpose([np.einsum("ij,ij->i", tastes, self._items[each]) for each in arms.T])


def _columns(table: Any, arms: Ints | None) -> Any:
    """Return the values of some arms in each row, from a table whose last axis has all."""
    return table if arms is None else np.take_along_axis(table, arms, axis=-1)


def _form_for(log: Log) -> NamedArms | StackedArms | CrossedArms:
    if log.has_named_arms:
        return NamedArms(log)
    return StackedArms(log) if log.is_stacked else CrossedArms(log)


def cross_fit(target: Target, log: Log, rng: np.random.Generator) -> Predictions:
    """Return the model's predictions. The target is asked for each row once.

    Each row's m is fitted on the other folds, from all their places. In each place it is then
    drawn towards that place's mean reward, as far as that makes it more accurate. So a model that
    has learned only noise does no harm.
    """
    form, (actions, rewards, _, is_shown) = _form_for(log), log.outcomes
    if form.dim > _core.max_dim:
        raise ValueError(
            f"the reward model would have {form.dim} features with its intercept, and may have "
            f"{_core.max_dim}; use method='snips'"
        )
    y = rewards - rewards[is_shown].mean()
    low, high = y.min(), y.max()
    folds = rng.permutation(len(y)) % _FOLDS
    expected, predicted, filled = np.empty((3, *y.shape))
    width = max(log.table_width, log.shape[1]) if log.has_named_arms else log.table_width
    for fold in range(_FOLDS):
        model = form.blank()
        for place in range(log.places):
            for rows in blocks(np.flatnonzero((folds != fold) & is_shown[:, place]), log.width):
                model.update(*form.played(rows, actions[rows, place]), y[rows, place])
        for rows in blocks(np.flatnonzero(folds == fold), width):
            pi, pools = target(rows)
            m = np.clip(form.means(model, rows, pools), low, high)
            logged = (
                _columns(m, actions[rows])
                if pools is None
                else form.means(model, rows, actions[rows])
            )
            predicted[rows] = np.clip(logged, low, high)
            expected[rows], filled[rows] = np.einsum("ijk,ik->ij", pi, m), pi.any(axis=2)

    # Each place gets the line of its rewards on its predictions. The model was fitted to the mean
    # of k places, so a slope of up to k is possible where one place draws all the attention.
    counts = np.maximum(is_shown.sum(axis=0), 1)
    means, centres = (part.sum(axis=0, where=is_shown) / counts for part in (rewards, predicted))
    predicted -= centres
    squares = (predicted**2).sum(axis=0, where=is_shown)
    products = (predicted * (rewards - means)).sum(axis=0, where=is_shown)
    slopes = np.clip(products / np.where(squares, squares, 1), 0, log.places)
    return Predictions(filled * (means + slopes * (expected - centres)), means + slopes * predicted)


def own_predictions(target: Target, log: Log, model: LogArray) -> Predictions:
    """Return the predictions of the user's own model. The target is asked for each row once."""
    expected, predicted = np.empty((2, log.shape[0], log.places))
    for rows in blocks(log.shape[0], log.table_width):
        pi, pools = target(rows)
        m = model[rows].reshape(len(pi), -1, log.shape[1])
        predicted[rows] = _columns(m, log.outcomes.actions[rows, :, None])[..., 0]
        expected[rows] = (pi * _columns(m, None if pools is None else pools[:, None])).sum(axis=2)
    return Predictions(expected, predicted)
