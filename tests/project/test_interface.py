"""What `help()`, an editor and a type checker show of the package."""

import ast
import inspect
import pydoc
import re
import typing
from pathlib import Path

import pytest

import linucb
from linucb import _core
from policies.table import KEYWORDS
from support import run_python

WITH_KEYWORDS = [*KEYWORDS, "ArmSet", "Crossed", "LinearBandit", "ContextualBandit"]


def parameters(call):
    found = inspect.signature(call).parameters.values()
    return {p.name: (p.kind, p.default) for p in found if p.name != "self"}


@pytest.mark.parametrize("name", WITH_KEYWORDS)
def test_a_constructor_spells_out_annotates_and_describes_each_argument(name):
    cls = getattr(linucb, name)
    code, hints = cls.__init__.__code__, typing.get_type_hints(cls.__init__)
    assert not code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    arguments = code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]
    assert tuple(parameters(cls)) == arguments
    text = f"{cls.__doc__} {cls.__init__.__doc__}"
    for argument in arguments:
        assert argument in hints
        assert re.search(rf"\b{argument}\b", text), argument


@pytest.mark.parametrize("name", KEYWORDS)
def test_the_table_of_policies_knows_every_setting(name):
    given = parameters(getattr(linucb, name)).items()
    assert {key for key, (kind, _) in given if kind == kind.KEYWORD_ONLY} == KEYWORDS[name]


@pytest.mark.parametrize("name", [*KEYWORDS, "Crossed"])
def test_the_reference_takes_the_same_arguments(name):
    ours, theirs = getattr(linucb, name), getattr(linucb.reference, name)
    assert parameters(ours) == parameters(theirs)
    for call in ("top_k", "probabilities", "update") if name in KEYWORDS else ():
        assert parameters(getattr(ours, call)) == parameters(getattr(theirs, call)), call


def declared(body):
    """The functions, classes and variables of a stub's module or class, by name."""
    nodes = {}
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            nodes[node.name] = node
        elif isinstance(node, ast.AnnAssign | ast.Assign):
            nodes[(node.targets[0] if isinstance(node, ast.Assign) else node.target).id] = node
    return nodes


def public(names):
    return {name for name in names if not name.startswith("_")}


def test_the_stub_names_what_the_compiled_module_has():
    stub = Path(linucb.__file__).with_name("_core.pyi").read_text("utf-8")
    nodes = declared(ast.parse(stub).body)
    assert public(nodes) == public(vars(_core))
    for name, node in nodes.items():
        if isinstance(node, ast.ClassDef):
            cls, members = getattr(_core, name), declared(node.body)
            assert public(members) == public(getattr(cls, "__members__", vars(cls))), name


@pytest.mark.parametrize(
    "name", [*linucb.__all__, "compat.mabwiser.MAB", "compat.contextualbandits.LinUCB"]
)
def test_help_shows_annotations_as_they_are_written(name):
    text = pydoc.render_doc(f"linucb.{name}", renderer=pydoc.plaintext)
    assert "numpy._typing" not in text


def test_annotations_can_be_evaluated():
    assert typing.get_type_hints(linucb.simulate)["rounds"] is int


def test_only_documented_names_are_public():
    assert {n for n in vars(linucb) if n[0] != "_"} - {"compat"} == set(linucb.__all__)
    for name in linucb.__all__:
        item = getattr(linucb, name)
        assert item.__doc__
        if isinstance(item, type):
            members = [m for n, m in inspect.getmembers(item) if n[0] != "_" and n != "args"]
            assert all(member.__doc__ for member in members), name


def test_numpy_is_the_only_dependency():
    printed = run_python("""
        import sys
        import numpy
        sys.modules["threadpoolctl"] = None
        before = set(sys.modules)
        import linucb
        linucb.simulate(linucb.LinUCB(2), linucb.LinearBandit.random(5, 2), 10)
        print({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
    """)
    assert eval(printed) <= {"linucb", "numpy"}
