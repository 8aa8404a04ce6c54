"""Checks that includes and imports run only down the layers of docs/architecture.md."""

import ast
import importlib.util
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. A layer is a folder of cpp/src, with the public headers that belong to it.
CPP = {
    "base": [
        *("view", "shared_array", "settings", "state", "labels", "contexts", "runtime"),
        *("detail/random", "detail/vacancies"),
    ],
    "kernels": [],
    "model": [],
    "arms": ["arm_set", "crossed"],
    "score": [],
    "search": [],
    "policy": [],
    "api": [
        *("detail/facade", "lin_ucb", "lin_ts", "vector_lin_ucb"),
        *("disjoint_lin_ucb", "disjoint_lin_ts", "hybrid_lin_ucb"),
    ],
    "studies": ["feedback", "bandit", "contextual_bandit", "simulate", "replay", "linucb"],
    "bindings": [],
}
# The parts that each part of the Python package may import, beside itself.
POLICIES = {"_types", "_core", "_input", "_io", "_policies", "_runtime", "theory"}
PYTHON = {
    "_types": set(),
    "theory": {"_types"},
    "reference": {"_types", "theory"},
    "_input": {"_types", "_core"},
    "_io": {"_types"},
    "_runtime": {"_core", "_input"},
    "_policies": {"_types", "_core", "_input", "_io"},
    "_simulation": POLICIES,
    "_offline": POLICIES,
    "_numba": POLICIES,
    "compat": POLICIES,
    "_cli": {*POLICIES, "_simulation"},
    "__init__": {*POLICIES, "_simulation", "_offline", "reference"},
    "__main__": {"_cli"},
}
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
                    yield f"{file} includes {included}, which is not in a lower layer"
            if name != "base/platform.cpp" and re.search(SYSTEM_HEADER, text):
                yield f"{file} includes a system header; only base/platform.cpp may"
            if re.search(r"\b(py|pybind11)::detail\b(?!::type_caster<)", text):
                yield f"{file} uses pybind11's internals"


def imported(file: Path, package: str) -> Iterator[str]:
    """Yield each part of linucb that a file of this package imports. A public name is __init__."""
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        source = ""
        if isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        for alias in node.names:
            top, _, rest = f"{source}.{alias.name}".lstrip(".").partition(".")
            if top == "linucb":
                yield part if (part := rest.split(".")[0]) in {*PYTHON, "_core"} else "__init__"


def python_faults(root: Path) -> Iterator[str]:
    for file in sorted(root.rglob("*.py")):
        folders = file.relative_to(root).parts
        own = folders[0].removesuffix(".py")
        for part in imported(file, ".".join(["linucb", *folders[:-1]])):
            if part not in {own, *PYTHON[own]}:
                yield f"{file} imports {part}, which is not in a lower layer"


if __name__ == "__main__":
    project = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parent.parent)
    faults = [*cpp_faults(project / "cpp"), *python_faults(project / "python" / "linucb")]
    sys.exit("\n".join(faults) or 0)
