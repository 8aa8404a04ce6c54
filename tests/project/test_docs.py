"""The code in the README and the docs runs, from the text itself, and their links resolve."""

import re
import shlex

import pytest

import linucb
from linucb._cli.main import main
from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_snippets_run(page, tmp_path, monkeypatch):
    if page.name == "numba.md":
        pytest.importorskip("numba")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), namespace)
    assert len(namespace) > 1


def test_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shell = "".join(block for page in PAGES for block in blocks(page, "sh"))
    commands = re.findall(r"(?:^|/bin/)linucb ([^#\n]*)", shell, re.M)
    assert len(commands) >= 3
    assert all(main(shlex.split(command)) == 0 for command in commands)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("name", linucb.__all__)
def test_the_reference_names_all_that_is_public(name):
    assert f"`{name}`" in (ROOT / "docs" / "interface.md").read_text("utf-8")
    manual, value = "".join(page.read_text("utf-8") for page in PAGES), getattr(linucb, name)
    ours = [base for base in getattr(value, "__mro__", []) if base.__module__.startswith("linucb")]
    members = {member for base in ours for member in vars(base) if not member.startswith("_")}
    assert [m for m in members if not re.search(rf"[`.(]{m}\b", manual)] == []
