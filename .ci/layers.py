"""Checks that includes and imports run only down the layers of docs/architecture.md."""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. A layer is a folder of cpp/src, with the public headers that belong to it.
CPP = {
    "base": [
        *("view", "shared_array", "settings", "state", "labels", "contexts", "runtime"),
        "detail/random",
    ],
    "kernels": [],
    "model": [],
    "score": [],
    "search": ["arm_set"],
    "policy": [],
    "facades": [
        "detail/facade",
        "crossed",
        "lin_ucb",
        "lin_ts",
        "vector_lin_ucb",
        "disjoint_lin_ucb",
        "disjoint_lin_ts",
        "hybrid_lin_ucb",
    ],
    "drivers": ["feedback", "bandit", "contextual_bandit", "simulate", "replay", "linucb"],
    "bindings": [],
}
# Lowest first. A module or a package may import only those before it, and itself.
PYTHON = [
    *("_types", "_signatures", "theory", "reference"),
    *("_core", "_libraries", "_inputs", "_indexes", "_subclasses"),
    *("_facade", "_settings", "_atomic", "_files", "_columns", "_runtime"),
    *("_arm_set", "_crossed", "_policies", "_linear", "_vector"),
    *("_per_arm", "_disjoint", "_hybrid"),
    *("_feedback", "_bandit", "_contextual_bandit", "_pairing", "_plots", "_result"),
    *("_python_runs", "_runs", "_executors", "_simulate", "_compare"),
    *("_logs", "_log_warnings", "_replay", "_targets", "_reward_model", "_estimators", "_evaluate"),
    *("__init__", "compat", "_cli_files", "_cli_study", "_cli", "__main__"),
]
SYSTEM_HEADER = r"#include <(sys/.*|unistd\.h|pthread\.h|sched\.h|windows\.h|fstream|random)>"


def cpp_layer(name: str) -> int:
    """Return the layer of a file, named as an #include would name it."""
    if name.startswith("linucb/"):
        header = name.removeprefix("linucb/").removesuffix(".hpp")
        return [header in headers for headers in CPP.values()].index(True)
    return list(CPP).index(name.split("/")[0] if "/" in name else "bindings")


def cpp_faults(root: Path) -> Iterator[str]:
    for folder in ("src", "include", "bindings"):
        for file in sorted((root / folder).rglob("*.[ch]pp")):
            name, text = file.relative_to(root / folder).as_posix(), file.read_text("utf-8")
            for included in re.findall(r'#include "(.*)"', text):
                if cpp_layer(included) > cpp_layer(name):
                    yield f"{file} includes {included}, from a higher layer"
            if name != "base/platform.cpp" and re.search(SYSTEM_HEADER, text):
                yield f"{file} includes a system header; only base/platform.cpp may"
            if re.search(r"\b(py|pybind11)::detail\b", text):
                yield f"{file} uses pybind11's internals"


def imported(file: Path) -> Iterator[str]:
    """Yield each part of linucb that a file imports. A public name counts as __init__."""
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, _, rest = f"{prefix}{alias.name}".partition(".")
                if package == "linucb":
                    yield part if (part := rest.split(".")[0]) in PYTHON else "__init__"


def python_faults(root: Path) -> Iterator[str]:
    for file in sorted(root.rglob("*.py")):
        own = file.relative_to(root).parts[0].removesuffix(".py")
        for part in imported(file):
            if PYTHON.index(part) > PYTHON.index(own):
                yield f"{file} imports {part}, from a higher layer"


if __name__ == "__main__":
    project = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parent.parent)
    faults = [*cpp_faults(project / "cpp"), *python_faults(project / "python" / "linucb")]
    sys.exit("\n".join(faults) or 0)
