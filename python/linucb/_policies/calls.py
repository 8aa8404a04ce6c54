"""The last steps of every policy's calls: column names are checked, and arguments aligned.

A fast method skips them, since native arguments have no labels.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .. import _core, _input
from .settings import Settings

# The column names that a policy knows: of its "features", of the hybrid's "shared" ones, and of a
# pandas "prior". Only the last outlast `reset`.
Columns = dict[str, _input.Names]


def initial_columns(prior: _input.Names) -> Columns:
    """Return the names that a new policy knows: a labelled prior counts as learned from."""
    return {"features": prior, "prior": prior}


class CheckedCalls(Settings):
    """The part of a policy that knows its column names, and passes checked arguments on."""

    __slots__ = ("_known_columns",)
    _known_columns: Columns

    def _attach(self, core: _core.Policy, columns: Columns) -> None:
        """Set the policy's whole state. `Native` describes the slot `_linucb`."""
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

    def _align_and_decide(
        self,
        wanted: _core.Wanted,
        given: Mapping[str, Any],
        inputs: dict[str, Any],
        arms: Callable[[], Any] | None,
        source: str = "`arms`",
    ) -> Any:
        """Make a deciding call.

        `given` is the public method's `locals()`. `inputs` are those of them that have been read,
        under the core's names. `arms` and `source` are as in `_input.align`.
        """
        values = _input.align(*inputs.values(), arms=arms, source=source)
        aligned = dict(zip(inputs, values, strict=True))
        for name in ("among", "exclude"):
            if name in aligned:
                aligned[name] = aligned[name].native()
        for name, read in {"epsilon": _input.number, "draws": _input.integer}.items():
            if given.get(name) is not None:
                aligned[name] = read(given[name], name)
        # `k=None` is an error in `top_k`, but means one arm in `choose` and `probabilities`.
        if "k" in given and (given["k"] is not None or wanted is _core.Wanted.arm):
            aligned["k"] = _input.integer(given["k"], "k")
        return self._compiled.decide(wanted, aligned.pop("features"), **aligned)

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

    def _check_columns_of(self, other: CheckedCalls) -> Columns:
        """Raise unless `other` has learned from the same columns. Return the names to remember."""
        columns: Columns = {}
        for role in ("features", "shared"):
            columns |= self._check_columns(other._known_columns.get(role, ()), "other", role)
        return columns
