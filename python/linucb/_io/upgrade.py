"""The format's number, and the one way from formats 1 to 3 to the present format.

A new setting, field or array needs no new number. A reader gives one that is absent its default,
and refuses one that it does not know.
"""

from typing import Any

import numpy as np

FORMAT = 4

# The keys that formats 2 and 3 brought, with the values that an earlier format implies.
_SINCE_2: dict[str, Any] = {
    "discount_phase": 0,
    "first_n": None,
    "prior_columns": [],
    "prior_mean": b"",
    "prior_precision": b"",
}
_SINCE_3 = {"first_epsilon": 0.0}
_IMPLIED: dict[int, dict[str, Any]] = {1: _SINCE_2 | _SINCE_3, 2: _SINCE_3, 3: {}}


def require_known_format(saved: object) -> None:
    """Refuse what was not saved by this release or an earlier one."""
    if not isinstance(saved, dict) or "linucb_format" not in saved:
        raise ValueError("its header is not that of a saved policy")
    version = saved["linucb_format"]
    if type(version) is not int or version < 1:
        raise ValueError(f"the format version is {version!r}, not a whole number from 1")
    if version > FORMAT:
        raise ValueError(
            f"it is in format {version}, from a newer linucb; this one reads up to {FORMAT}"
        )


def upgrade(saved: dict[str, Any]) -> dict[str, Any]:
    """Return the dict of a file or a pickle in the present format. A missing key is a KeyError.

    Formats 1 to 3 are flat. Their arrays have one axis, and in a pickle are little-endian bytes.
    """
    require_known_format(saved)
    if saved["linucb_format"] == FORMAT:
        return saved
    old = saved | _IMPLIED[saved["linucb_format"]]

    initial_settings = {"epsilon": old["first_epsilon"]}
    # Thompson sampling has no alpha, though its files give 0.
    if old["first_alpha"] is not None and old["class"] not in ("LinTS", "DisjointLinTS"):
        initial_settings["alpha"] = old["first_alpha"]
    return {
        "linucb_format": FORMAT,
        "class": old["class"],
        "sizes": old["sizes"],
        "settings": _settings(old),
        "columns": {
            "features": _column_names(old["columns"]),
            "shared": _column_names(old["shared_columns"]),
            "prior": _column_names(old["prior_columns"]),
        },
        "state": {
            **{name: old[name] for name in ("factors", "thetas", "totals", "couplings")},
            "streams": _array(old["streams"], "u8"),
            "discount_phase": old["discount_phase"],
            "initial_settings": initial_settings,
            "initial_arms": old["first_arms"],
            "initial_members": old["first_n"],
        },
    }


def _array(value: Any, kind: str = "f8") -> Any:
    if isinstance(value, bytes):
        return np.frombuffer(value, f"<{kind}").astype(kind, copy=False)
    return value


def _settings(old: dict[str, Any]) -> dict[str, Any]:
    """Return the settings with the prior's arrays, where formats 2 and 3 have only their shapes."""
    settings = {**old["settings"]}
    for name in ("prior_mean", "prior_precision"):
        values = _array(old[name])
        if name in settings:
            settings[name] = np.reshape(values, settings[name])
        elif np.size(values):
            raise ValueError(f"impossible state: it has a {name}, but its settings do not")
    return settings


def _column_names(names: Any) -> Any:
    """Return the names, or none where format 1 has an Arrow table's printed data in their place."""
    is_data = isinstance(names, list) and all(str(name).startswith(("[\n", "[]")) for name in names)
    return [] if is_data else names
