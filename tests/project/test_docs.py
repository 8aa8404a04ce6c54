"""The code in the README and the docs runs, from the text itself, and their links resolve."""

import re
import shlex

import pytest

import linucb
from linucb._cli.main import main
from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def documented(page):
    """The names whose docstrings the site puts on this page."""
    return re.findall(r"^::: (\S+)", page.read_text("utf-8"), re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8").lower(), re.M)
    return [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings] + documented(page)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=name_of)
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


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_paths_that_a_page_names_exist(page):
    paths = re.findall(r"`((?:bench|cpp|examples|python|tests)/[^` ]*)`", page.read_text("utf-8"))
    assert [path for path in paths if not any(ROOT.glob(path))] == []


def test_the_reference_has_all_that_is_public():
    names = {name for page in PAGES for name in documented(page)}
    assert {f"linucb.{name}" for name in linucb.__all__} <= names


def test_the_site_lists_every_page():
    listed = re.findall(r"[\w/]+\.md", (ROOT / "mkdocs.yml").read_text("utf-8"))
    assert sorted(ROOT / "docs" / name for name in listed) == PAGES[1:]
