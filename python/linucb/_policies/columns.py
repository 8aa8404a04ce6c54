"""The column names that a policy has learned from, and the reading of arguments against them."""

from __future__ import annotations

from typing import Any

from .. import _core, _input
from .settings import Settings

# The column names that a policy knows, by their role. Those of a prior outlast `reset`.
Columns = dict[str, _input.Names]
ROLES = ("features", "shared", "prior")


def initial_columns(prior: _input.Names) -> Columns:
    """Return the names that a new policy knows: a labelled prior counts as learned from."""
    return {"features": prior, "prior": prior}


class KnownColumns(Settings):
    """The part of a policy that holds its column names."""

    __slots__ = ("_known_columns",)
    _known_columns: Columns

    def _attach(self, core: _core.Policy, columns: Columns) -> None:
        object.__setattr__(self, "_linucb", (core, core.address()))  # a subclass may be frozen
        object.__setattr__(self, "_known_columns", columns)

    def _check_columns(self, names: _input.Names, name: str, role: str = "features") -> Columns:
        """Raise unless the argument `name` has the known columns. Return the names to remember."""
        if not names:
            return {}
        return {role: _input.checked_columns(names, self._known_columns.get(role), name)}

    def _read_checked(
        self, value: Any, name: str, shapes: str, role: str = "features"
    ) -> _input.Input:
        """Return features that are to be scored, once their column names are checked."""
        features = _input.read_features(value, name, shapes)
        self._check_columns(features.columns, name, role)
        return features

    def _remember_columns(self, checked: Columns) -> None:
        if checked:
            self._attach(self._compiled, self._known_columns | checked)

    def _align_and_learn(
        self,
        rows: _input.Input,
        reward: Any,
        weight: Any,
        models: Any,
        shared: _input.Input | None = None,
    ) -> None:
        """Learn one row or a batch. `models` are the arms or members that the rows belong to."""
        columns = self._check_columns(rows.columns, rows.name)
        if shared is not None:
            columns |= self._check_columns(shared.columns, shared.name, "shared")
        outcomes = _input.read_outcomes(rows, reward, weight)
        x, z, reward, weight, models = _input.align(rows, shared, *outcomes, models)
        self._compiled.learn(x, reward, shared=z, models=models, weight=weight)
        self._remember_columns(columns)

    def _check_columns_of(self, other: KnownColumns) -> Columns:
        """Raise unless a policy that is to be merged fits. Return the names to remember."""
        columns: Columns = {}
        for role in ("features", "shared"):
            columns |= self._check_columns(other._known_columns.get(role, ()), "other", role)
        return columns
