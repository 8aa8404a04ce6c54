"""An honest log is never refused. Its answer draws a warning only if it says little."""

import warnings

import numpy as np
import pytest

from linucb import DisjointLinTS, DisjointLinUCB, LinUCB, LogError, LogWarning, evaluate, replay
from linucb._offline.evidence import has_positive_mean
from logs import K, click_log, drawn, favouring


def causes(judge, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        judge(*arguments, **options)
    assert all((w.category, w.filename) == (LogWarning, __file__) for w in caught)
    return "; ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("judge", [evaluate, replay])
def test_too_few_rows(rng, judge):
    assert causes(judge, favouring(1), *click_log(rng, 40, 1)).startswith("too few effective rows")


@pytest.mark.parametrize("method", ["dr", "snips"])
def test_an_interval_that_says_little_despite_many_effective_rows(rng, method):
    """The logger all but never follows the policy in half of the rows."""
    agrees = np.arange(4000) % 2
    log = np.ones((4000, 1)), 0 * agrees, rng.random(4000) < 0.3, 1 - 1e-5
    with pytest.warns(LogWarning, match="says less than 20 rows would"):
        result = evaluate(np.eye(2)[1 - agrees], *log, method)
    assert result.effective_rows == pytest.approx(2000)
    assert result.interval[0] < 0.15 < 0.65 < result.interval[1]


@pytest.mark.parametrize("epsilon", [1, 0.5, 0.1])
def test_honest_logs_are_quiet(rng, epsilon):
    warned = 0
    for _ in range(300):
        log = click_log(rng, 2000, epsilon)
        found = causes(evaluate, favouring(1), *log, "snips")
        warned += bool(found + causes(replay, DisjointLinUCB(2, K, alpha=1), *log))
    assert warned < 3


@pytest.mark.filterwarnings("ignore::linucb.LogWarning")
@pytest.mark.parametrize("n", [30, 2000])
@pytest.mark.parametrize("sharpness", [1, 5, 20])
def test_heavy_tailed_weights_are_covered_in_any_order(rng, n, sharpness):
    hits = 0
    for _ in range(100):
        x = rng.normal(size=(n, K))
        actions, p = drawn(rng, np.exp(sharpness * x))
        clicks = rng.random(n) < np.where(x[np.arange(n), actions] > 0, 0.7, 0.1)
        log = [column[np.argsort(actions)] for column in (x, actions, clicks, p)]
        low, high = evaluate(np.full((n, K), 1 / K), *log, "snips").interval
        hits += low <= 0.4 <= high
    assert hits >= 93


@pytest.mark.filterwarnings("ignore::linucb.LogWarning")
@pytest.mark.parametrize(("draws", "epsilon"), [(300, 0), (10, 0.05), (1, 0.2)])
def test_thompson_sampling_that_learns_is_covered(rng, draws, epsilon):
    rates, hits = np.array([0.3, 0.32, 0.34, 0.36]), 0
    for seed in range(20):
        logger, x, batches = DisjointLinTS(1, K, noise=0.5, epsilon=epsilon, seed=seed), [[1]], []
        for _ in range(20):
            actions, p = logger.choose(x * 25, draws=draws)
            batches.append((actions, rng.random(25) < rates[actions], p))
            logger.update(actions, x * 25, batches[-1][1])
        log = map(np.concatenate, zip(*batches, strict=True))
        low, high = evaluate(np.full((500, K), 1 / K), x * 500, *log).interval
        hits += low <= rates.mean() <= high
    assert hits >= 18


@pytest.mark.parametrize("judge", [evaluate, replay])
def test_a_stack_may_list_the_shown_arm_first(rng, judge):
    x, actions = rng.normal(size=(4000, K, 2)), rng.integers(K, size=4000)
    first = x[np.arange(4000)[:, None], (actions[:, None] + np.arange(K)) % K]
    policy, y = LinUCB(2, prior_mean=[1, 0]), first[:, 0, 0] > 0
    expected = judge(policy, x, actions, y, 1 / K).interval
    assert judge(policy, first, 0 * actions, y, 1 / K).interval == pytest.approx(expected)
    ranked = np.sort(x, axis=1)
    with pytest.raises(LogError, match="follow the arms' features"):
        judge(policy, ranked, 0 * actions, y, 1 / K)


def test_the_logger_s_mask_costs_a_policy_that_keeps_to_it_nothing(rng):
    for _ in range(10):
        mask = rng.random((2000, 100)) < 0.5
        table = mask * (np.arange(100) < 50)
        actions, p = drawn(rng, mask)
        log = None, actions, rng.random(2000) < 0.1, p
        result = evaluate(table / table.sum(axis=1)[:, None], *log, "snips", available=mask)
        assert np.ptp(result.interval) < 1.3 * 3.92 * np.sqrt(0.1 * 0.9 / 1000)


def test_the_direct_method_takes_a_log_that_lacks_arms_by_chance(rng):
    log = np.ones((200, 1)), rng.integers(100, size=200), np.ones(200), 0.01
    assert evaluate(np.full((200, 100), 0.01), *log, "direct").value == 1


@pytest.mark.parametrize("chance", [0.5, 0.01])
def test_the_test_keeps_its_level(rng, chance):
    gains = (rng.random((2000, 200)) < chance) / chance - 1
    assert np.mean([has_positive_mean(row, 0.0) for row in gains]) < 0.05
    assert has_positive_mean(gains.ravel() + 0.2, 16)
