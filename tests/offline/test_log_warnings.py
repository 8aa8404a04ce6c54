"""A log that cannot support an answer says why, and an honest one is quiet."""

import warnings

import numpy as np
import pytest

from linucb import DisjointLinUCB, LogWarning, evaluate, replay
from logs import K, click_log, favouring


def causes(judge, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        judge(*arguments, **options)
    assert all((w.category, w.filename) == (LogWarning, __file__) for w in caught)
    return "; ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("method", ["dr", "snips", "ips", "direct"])
def test_a_log_without_exploration(rng, method):
    log, policy = click_log(rng, 2000, 0), favouring(-1, epsilon=0.2)
    assert "the logger could not take" in causes(evaluate, policy, *log, method)
    assert "min_propensity is 1, above 1/K = 0.25" in causes(replay, policy, *log)


def test_the_interval_allows_for_what_was_not_logged(rng):
    with pytest.warns(LogWarning, match="could not take"):
        result = evaluate(favouring(1, epsilon=0.5), *click_log(rng, 5000, 0))
    assert result.interval[0] < 0.6 < result.interval[1]


def test_no_row_shows_what_the_policy_wants(rng):
    log = click_log(rng, 500, 0)
    for method in ("dr", "snips", "ips"):
        with pytest.warns(LogWarning):
            result = evaluate(favouring(1), *log, method)
        assert (result.effective_rows, np.isnan(result.value)) == (0, method == "snips")
        assert result.interval[0] < 0.05 < 0.95 < result.interval[1]


def test_arms_that_a_log_without_propensities_never_shows(rng):
    log = click_log(rng, 500, 0)[:3]
    found = causes(evaluate, favouring(1, epsilon=0.2), *log, method="direct")
    assert "10% of its choices are arms that the log never shows" in found


@pytest.mark.parametrize("method", ["dr", "snips", "ips", "direct"])
def test_a_new_arm_is_noticed_although_a_propensity_is_tiny(rng, method):
    x, actions, y, propensities = click_log(rng, 2000, 0)
    propensities[0] = 1e-4
    table = np.zeros((2000, K))
    table[np.arange(1, 2000), actions[1:]] = 0.5
    table[:, 3] = 1 - table.sum(axis=1)
    found = causes(evaluate, table, x, actions, y, propensities, method)
    assert "50% of its choices are arms that the log never shows" in found


@pytest.mark.parametrize("logged", [0.1, 0.24, 0.2497, 0.2503, 0.26])
def test_rounded_propensities_do_not_narrow_the_interval(rng, logged):
    *log, exact = click_log(rng, 20_000, 1)
    uniform, rounded = np.full((20_000, K), 1 / K), np.full(20_000, logged)
    assert ("rounded" in causes(evaluate, uniform, *log, rounded)) == (abs(logged - 0.25) > 1e-3)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LogWarning)
        got, want = (evaluate(uniform, *log, p).interval for p in (rounded, exact))
    assert np.ptp(got) > 0.9 * np.ptp(want)
    assert got[0] < np.mean(want) < got[1]


def test_propensities_left_out(rng):
    x, actions, y, _ = click_log(rng, 2000, 0.3)
    assert "not uniform, but has no propensities" in causes(replay, favouring(1), x, actions, y)


def test_a_log_whose_arms_are_equally_common_but_follow_the_context(rng):
    x, actions, y, _ = click_log(rng, 2000, 0)
    assert "not uniform" in causes(replay, DisjointLinUCB(2, 2), x, actions, y)


def test_a_min_propensity_above_one_in_k(rng):
    log = *click_log(rng, 2000, 1)[:3], np.full(2000, 0.9)
    assert "0.9, above 1/K" in causes(replay, favouring(1), *log, min_propensity=0.9)


@pytest.mark.parametrize("judge", [evaluate, replay])
def test_wrong_propensities(rng, judge):
    *log, propensities = click_log(rng, 4000, 0.5)
    assert "not the logger's chances" in causes(judge, favouring(1), *log, propensities / 2)


@pytest.mark.parametrize("judge", [evaluate, replay])
def test_too_few_rows(rng, judge):
    assert causes(judge, favouring(1), *click_log(rng, 40, 1)).startswith("too few effective rows")


@pytest.mark.parametrize("epsilon", [1, 0.5, 0.1])
def test_honest_logs_are_quiet(rng, epsilon):
    warned = 0
    for _ in range(300):
        log = click_log(rng, 2000, epsilon)
        found = causes(evaluate, favouring(1), *log, "snips")
        found += causes(replay, DisjointLinUCB(2, K), *log[: 3 if epsilon == 1 else 4])
        warned += bool(found)
    assert warned < 3
