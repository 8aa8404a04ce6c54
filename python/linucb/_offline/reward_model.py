"""The reward model m(x, a) of `evaluate`: a ridge regression, in the form that suits the log."""

from __future__ import annotations  # or else importing linucb would load numpy.random

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._policies.disjoint import DisjointLinUCB
from .._policies.hybrid import HybridLinUCB
from .._policies.linear import LinUCB
from .._types import Floats, Ints
from .blocks import LogArray, Rows, blocks
from .log import Log
from .targets import Target

_FOLDS = 5
_SAMPLE = 2**21  # values from which the features' means and deviations are estimated


class Predictions(NamedTuple):
    """What the reward model says of each row and place of a log. Each is (n, k)."""

    expected: Floats  # Σₐπ(a|x)m(x, a), which is 0 for a place that the policy leaves empty
    logged: Floats  # m(x, action)


class Standardised:
    """A LogArray's features with a mean of 0 and a deviation of 1, and a last feature of 1."""

    def __init__(self, array: LogArray) -> None:
        *leading, dim = array.shape
        self._array, self.shape = array, (*leading, dim + 1)
        sample = array[:: 1 + math.prod(array.shape) // _SAMPLE].astype(float)
        sample = sample.reshape(math.prod(sample.shape[:-1]), dim)
        # The intercept is a last column of zeros, which a mean of −1 turns into ones.
        self._mean = np.append(sample.mean(axis=0), -1)
        self._deviation = np.append(sample.std(axis=0), 1)
        self._deviation[self._deviation == 0] = 1

    def __getitem__(self, rows: Rows) -> Floats:
        return self._standardise(self._array[rows])

    def of_arms(self, rows: Rows, arms: Ints) -> Floats:
        """Return the features of one arm in each of these rows."""
        return self._standardise(self._array.of_arms(rows, arms))

    def _standardise(self, x: Any) -> Floats:
        standardised = np.zeros((*x.shape[:-1], self.shape[-1]))
        standardised[..., :-1] = x
        standardised -= self._mean
        standardised /= self._deviation
        return standardised


def _standardised(log: Log) -> Log:
    """Return the log with the features that the reward model is fitted to."""
    shared = None if log.shared is None else Standardised(log.shared)
    items = None if log.items is None else Standardised(LogArray(log.items, "arms", "(K, q)"))[:]
    return dataclasses.replace(log, contexts=Standardised(log.contexts), shared=shared, items=items)


def _blank_model(log: Log) -> Any:
    """Return one model of the arms' features; or one for each named arm, and one of `shared`."""
    shared_dim = 0 if log.shared is None else log.shared.shape[-1]
    if (dim := max(log.dim, shared_dim)) > _core.max_dim:
        raise ValueError(
            f"the reward model would have {dim} features with its intercept, and may have "
            f"{_core.max_dim}; use method='snips'"
        )
    if not log.has_named_arms:
        return LinUCB(log.dim, ridge=1)
    if log.shared is None:
        return DisjointLinUCB(log.dim, log.shape[1], ridge=1)
    return HybridLinUCB(log.dim, shared_dim, log.shape[1], ridge=1)


def _means(model: Any, log: Log, rows: Rows, arms: Ints | None) -> Any:
    """Return m(x, a) for the i-th of these rows and `arms[i, j]`; or with None, each of all K."""
    x = log.contexts[rows]
    if log.is_stacked:
        return _columns(x @ model.theta, arms)
    if log.items is None:
        shared = [] if log.shared is None else [log.shared[rows]]
        return _columns(model.mean(x, *shared), arms)
    tastes = x @ model.theta.reshape(x.shape[1], -1)  # each user's θ for the items' features
    if arms is None:
        return tastes @ log.items.T
    return np.transpose([np.einsum("ij,ij->i", tastes, log.items[each]) for each in arms.T])


def _columns(table: Any, arms: Ints | None) -> Any:
    """Return the values of some arms in each row, from a table whose last axis has all."""
    return table if arms is None else np.take_along_axis(table, arms, axis=-1)


def cross_fit(target: Target, log: Log, rng: np.random.Generator) -> Predictions:
    """Return the predictions of our own model. The target is asked for each row once.

    Each row's m is fitted on the other folds, from all their places.
    """
    features, (actions, rewards, _, is_shown) = _standardised(log), log.outcomes
    y = rewards - rewards[is_shown].mean()
    low, high = y.min(), y.max()
    folds = rng.permutation(len(y)) % _FOLDS
    expected, predicted, is_filled = np.empty((3, *y.shape))
    width = max(log.table_width, log.shape[1]) if log.has_named_arms else log.table_width
    for fold in range(_FOLDS):
        model = _blank_model(features)
        for place in range(log.places):
            for rows in blocks(np.flatnonzero((folds != fold) & is_shown[:, place]), log.width):
                model.update(*features.played(rows, actions[rows, place]), y[rows, place])
        for rows in blocks(np.flatnonzero(folds == fold), width):
            pi, pools = target(rows)
            m = np.clip(_means(model, features, rows, pools), low, high)
            if pools is None:
                predicted[rows] = _columns(m, actions[rows])
            else:  # the logged arm need not be in the pool
                predicted[rows] = np.clip(_means(model, features, rows, actions[rows]), low, high)
            expected[rows], is_filled[rows] = np.einsum("ijk,ik->ij", pi, m), pi.any(axis=2)

    # Each place's rewards are regressed on its predictions, so a model that has learned only noise
    # does no harm. The model was fitted to the mean of k places, so a slope of up to k is possible
    # where one place draws all the attention.
    counts = np.maximum(is_shown.sum(axis=0), 1)
    means, centres = (part.sum(axis=0, where=is_shown) / counts for part in (rewards, predicted))
    predicted -= centres
    squares = (predicted**2).sum(axis=0, where=is_shown)
    products = (predicted * (rewards - means)).sum(axis=0, where=is_shown)
    slopes = np.clip(products / np.where(squares, squares, 1), 0, log.places)
    expected = is_filled * (means + slopes * (expected - centres))
    return Predictions(expected, means + slopes * predicted)


def own_predictions(target: Target, log: Log, model: LogArray) -> Predictions:
    """Return the predictions of the user's own model. The target is asked for each row once."""
    expected, predicted = np.empty((2, log.shape[0], log.places))
    for rows in blocks(log.shape[0], log.table_width):
        pi, pools = target(rows)
        m = model[rows].reshape(len(pi), -1, log.shape[1])
        predicted[rows] = _columns(m, log.outcomes.actions[rows, :, None])[..., 0]
        expected[rows] = (pi * _columns(m, None if pools is None else pools[:, None])).sum(axis=2)
    return Predictions(expected, predicted)
