"""`skips.py` lets only declared skips pass, in a new pytest process with these small files."""

import warnings

import pytest

from support import ROOT

IMPORTS = "import pytest, skips\n"
# Each file's text, and its outcomes without and with LINUCB_NO_SKIPS=1.
FILES = {
    "passes": ("def test(): pytest.importorskip('json.tool').main", "passed", "passed"),
    "mark": ("@pytest.mark.skipif(True, reason='Mars')\ndef test(): 0", "skipped", "skipped"),
    "platform": ("def test(): skips.skip_on_this_platform('Mars')", "skipped", "skipped"),
    "absent": ("def test(): pytest.importorskip('absent.part')", "skipped", "skipped"),
    "absent_at_top": ("pytest.importorskip('absent')", "skipped", "skipped"),
    "missing": ("def test(): pytest.importorskip('missing')", "skipped", "failed"),
    "missing_at_top": ("pytest.importorskip('missing')", "skipped", "errors"),
    "call": ("def test(): pytest.skip('later')", "skipped", "failed"),
    "call_under_a_mark": (
        "@pytest.mark.skipif(False, reason='Mars')\ndef test(): pytest.skip('later')",
        "skipped",
        "failed",
    ),
    "fixture": ("@pytest.fixture\ndef x(): pytest.skip()\ndef test(x): 0", "skipped", "errors"),
    "always": ("@pytest.mark.skip\ndef test(): 0", "skipped", "errors"),
    "no_parameters": ("@pytest.mark.parametrize('x', [])\ndef test(x): 0", "skipped", "errors"),
    "xfail": ("@pytest.mark.xfail\ndef test(): 1 / 0", "xfailed", "failed"),
    "broken": ("def test(): pytest.importorskip('broken')", "failed", "failed"),
    "raises_at_top": ("pytest.importorskip('raises')", "errors", "errors"),
}


@pytest.mark.parametrize(("strict", "workers"), [(0, 0), (1, 0), (1, 1)])
def test_only_declared_skips_pass(pytester, monkeypatch, strict, workers):
    options = ["-p", "skips", "-rA", "--continue-on-collection-errors"]
    if workers:
        pytest.importorskip("xdist")
        options += ["-p", "xdist.plugin", "-n", "1"]
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("LINUCB_NO_SKIPS", str(strict))
    monkeypatch.setenv("LINUCB_ABSENT", "absent, broken, raises")
    pytester.makepyfile(**{f"test_{name}": IMPORTS + text for name, (text, *_) in FILES.items()})
    pytester.makepyfile(skips=(ROOT / "tests" / "skips.py").read_text(), broken="import missing")
    pytester.makepyfile(raises="raise ImportError('a library is missing')")
    result = pytester.runpytest_subprocess(*options)
    expected = {name: outcomes[strict] for name, (_, *outcomes) in FILES.items()}
    totals = [*expected.values()]
    result.assert_outcomes(**{outcome: totals.count(outcome) for outcome in totals})
    for name, outcome in expected.items():
        result.stdout.re_match_lines([rf"{outcome[:5].upper()}.* test_{name}\.py"])
    assert result.ret == pytest.ExitCode.TESTS_FAILED


def test_a_warning_that_is_attributed_to_a_test_fails_it():
    with pytest.raises(UserWarning, match="doubtful"):
        warnings.warn("doubtful", stacklevel=1)
