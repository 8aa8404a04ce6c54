"""A pytest plugin under which no test is skipped by accident.

`pytest.importorskip` skips only if the library is not installed. One that is installed but fails to
import is a failure.

With LINUCB_NO_SKIPS=1, every skip is a failure unless it is declared, in one of two ways:
- It depends on the platform, the interpreter or the user's privileges. Such a skip is a `skipif`
  mark, or else a call of `skip_on_this_platform`.
- It is `pytest.importorskip` of a library in LINUCB_ABSENT, a list of import names with commas.
"""

import importlib.util
import os

import pytest

DECLARED = "declared: "  # starts the reason of each declared skip


def skip_on_this_platform(reason):
    """Skip a test that has found, as it runs, that the platform lacks something."""
    __tracebackhide__ = True
    pytest.skip(DECLARED + reason)


def import_or_skip(name, *, reason="it is optional"):
    """Stand in for `pytest.importorskip`, which also skips if a library's own imports fail."""
    __tracebackhide__ = True
    library = name.partition(".")[0]
    if importlib.util.find_spec(library) is None:
        absent = os.environ.get("LINUCB_ABSENT", "").replace(",", " ").split()
        prefix = DECLARED if library in absent else ""
        pytest.skip(f"{prefix}{library} is not installed; {reason}", allow_module_level=True)
    return importlib.import_module(name)


def fail_if_undeclared(report):
    if os.environ.get("LINUCB_NO_SKIPS") != "1" or not report.skipped:
        return report
    if hasattr(report, "wasxfail"):
        reason = f"xfail: {vars(report).pop('wasxfail')}"
    else:
        reason = report.longrepr[2].removeprefix("Skipped: ")
    if not reason.startswith(DECLARED):
        report.outcome, report.longrepr = "failed", f"LINUCB_NO_SKIPS=1 forbids this skip: {reason}"
    return report


def pytest_configure(config):
    patch = pytest.MonkeyPatch()
    patch.setattr(pytest, "importorskip", import_or_skip)
    config.add_cleanup(patch.undo)


def pytest_itemcollected(item):
    for mark in item.iter_markers("skipif"):
        mark.kwargs["reason"] = DECLARED + mark.kwargs["reason"].removeprefix(DECLARED)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return fail_if_undeclared((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_if_undeclared((yield))
