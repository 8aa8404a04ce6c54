"""The column names that a policy has learned from, against which later input is checked."""

from collections.abc import Mapping
from typing import Any

from linucb import _core
from linucb._input import convert as _inputs
from linucb._input.convert import Names
from linucb._io import npz as _files
from linucb._policies.facade import Facade, link, link_of

# Under their keys in a file. The names of a prior count as learned from the start.
Columns = dict[str, Names]
KEYS = ("columns", "shared_columns", "prior_columns")


def of_prior(settings: Mapping[str, Any]) -> Columns:
    """Return what a new policy with these keywords knows."""
    names: Names = ()
    for name in _files.PRIOR_ARRAYS:
        if name in settings:
            given = _inputs.column_names(settings[name], name)
            names = _inputs.checked_columns(given, names, name, "prior_mean has")
    return after_reset({"prior_columns": names})


def after_reset(known: Columns) -> Columns:
    """Return the names that outlast `reset`."""
    names = known.get("prior_columns")
    return {"columns": names, "prior_columns": names} if names else {}


def from_saved(state: Mapping[str, Any]) -> Columns:
    """Return those of a file. Format 1 may hold an Arrow table's printed columns as names."""
    saved = {key: tuple(map(str, state[key])) for key in KEYS}
    return {
        key: () if all(name.startswith(("[\n", "[]")) for name in names) else names
        for key, names in saved.items()
    }


def checked(policy: Facade, given: Columns, name: str) -> Columns:
    """Raise unless these column names fit. Return what to `remember` after learning."""
    known = link_of(policy).columns
    learned = [key for key in given if key != "prior_columns"]
    return {key: _inputs.checked_columns(given[key], known.get(key), name) for key in learned}


def read_features(
    policy: Facade, value: Any, name: str, ndims: list[int], shapes: str, dim: int = 0
) -> tuple[Any, Columns]:
    """Return an argument as the core takes it, and its checked column names.

    With `dim`, an empty list is a batch of no rows of that length.
    """
    if _core.is_native_array(value) and value.ndim in ndims and value.size:
        return value, {}
    array = _inputs.features(value, name, ndims, shapes, dim)
    if not (names := _inputs.column_names(value, name)):
        return array, {}
    key = "shared_columns" if name == "shared" else "columns"
    return array, checked(policy, {key: names}, name)


def remember(policy: Facade, columns: Columns) -> None:
    """Keep checked column names."""
    if columns:
        _, core, known = link_of(policy)
        link(policy, core, known | columns)
