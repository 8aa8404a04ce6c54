"""The estimates and their intervals."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import linucb
from linucb import ArmSet, DisjointLinUCB, evaluate
from linucb._offline import blocks, estimators
from logs import FORMS, K, UniformLog, click_log, favouring
from support import close, state

WEIGHTED = ["dr", "snips", "ips"]
METHODS = [*WEIGHTED, "direct"]


def numbers(result):
    return np.hstack([part for part in vars(result).values() if part is not None])


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_known_value(rng, form, masked):
    log, n = UniformLog(rng, form, 1530), 1500
    policy = log.policy(epsilon=0.1)
    for i in range(n, n + 30):
        policy.update(*log.played(i), log.rewards[i])
    mask = (rng.random((n, K)) < 0.5) | (np.arange(K) == 2) | (not masked)
    table = np.array([policy.probabilities(*log.offer(i), available=mask[i]) for i in range(n)])
    truth, before = np.sum(table * log.means[:n]) / n, state(policy)
    columns = [column[:n] for column in log.columns]
    more = {name: given[:n] for name, given in log.more.items()} | {"available": mask}
    for method in METHODS:
        result = evaluate(policy, *columns, method, level=0.999, **more)
        if method in ("dr", "direct"):
            close(result.value, truth, 0.025)
        if method != "direct":
            assert result.interval[0] < truth < result.interval[1]
        if "UCB" in form:
            close(numbers(result), numbers(evaluate(table, *columns, method, level=0.999, **more)))
    assert state(policy) == before


def test_the_formulas(rng):
    x, actions, y, propensities = log = click_log(rng, 3000, 0.4)
    policy = favouring(1, epsilon=0.2)
    w = policy.probabilities(x)[np.arange(3000), actions] / propensities
    ips, snips, dr, direct = (evaluate(policy, *log, m) for m in ["ips", "snips", "dr", "direct"])
    close([ips.value, snips.value], [np.mean(w * y), w @ y / w.sum()])
    for result in (ips, snips, dr, direct):
        close([result.logged, result.effective_rows], [y.mean(), w.sum() ** 2 / (w @ w)])
    assert evaluate(policy, *log) == dr != evaluate(policy, *log, seed=1)
    assert (direct.interval, direct.lift_interval) == (None, None)
    assert evaluate(policy, *log[:3], method="direct").value == direct.value


@pytest.mark.parametrize(
    ("n", "epsilon", "rate"), [(1000, 0.2, 0.5), (500, 1, 0.004), (1500, 0.1, 0.1)]
)
def test_coverage_bias_and_width(rng, n, epsilon, rate):
    warnings.simplefilter("ignore", linucb.LogWarning)  # pytest restores the filters
    truth, logs = 1.4 * rate, [click_log(rng, n, epsilon, rate) for _ in range(400)]
    lift = truth - rate * (1 - 0.4 * (1 - epsilon))
    for method in WEIGHTED:
        results = pd.DataFrame([evaluate(favouring(1), *log, method) for log in logs])
        low, high = np.transpose(results["interval"].tolist())
        assert np.mean((low <= truth) & (truth <= high)) >= 0.93
        assert ((low >= 0) & (low < high) & (high <= 1)).all()
        assert np.mean([a <= lift <= b for a, b in results["lift_interval"]]) >= 0.93
        if method == "ips":
            assert abs(results["value"].mean() - truth) < 3 * results["value"].sem()
        elif method == "dr":
            share, rows = results["value"], results["effective_rows"]
            wilson = 3.92 * np.sqrt(share * (1 - share) * rows + 0.96) / (rows + 3.84)
            assert np.mean(high - low) < 1.3 * wilson.mean()


def test_a_rate_and_its_lift_stay_possible_where_the_weights_exceed_1(rng):
    actions = np.repeat([0, 1], [130, 870])  # 100 were expected
    log = None, actions, (actions == 0) | (rng.random(1000) < 0.5), 0.1 + 0.8 * actions
    result = evaluate(np.tile([1.0, 0], (1000, 1)), *log, "ips")
    low, high = result.lift_interval
    assert result.value == 1
    logger = stats.binomtest(log[2].sum(), 1000).proportion_ci()
    close(np.array([low, high]), 1 - np.array([logger.high, logger.low]), 0.005)


@pytest.mark.parametrize("method", WEIGHTED)
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, mean: rng.normal(mean, 3),
        lambda rng, mean: mean * rng.exponential(size=len(mean)),
        lambda rng, mean: (rng.random(len(mean)) < 0.02) * mean / 0.02,
    ],
    ids=["normal", "exponential", "rare sales"],
)
def test_coverage_of_other_rewards(rng, method, draw):
    hits, table = 0, np.tile([1.0, 0], (1000, 1))
    for _ in range(200):
        actions = (rng.random(1000) < 0.8) * 1
        log = np.ones((1000, 1)), actions, draw(rng, 7.0 - actions), 0.2 + 0.6 * actions
        low, high = evaluate(table, *log, method, level=0.9).interval
        hits += low <= 7 <= high
    assert 172 <= hits < 200


@pytest.mark.parametrize("reward", [0, 1])
def test_coverage_where_a_few_heavy_rows_may_hide_the_model_s_error(rng, reward):
    """The logger differs in a tenth of the rows, and follows the policy in about three of those."""
    hits, n, truth = 0, 4000, 0.1 * reward + 0.9 * (1 - reward)
    for _ in range(400):
        differs = rng.random(n) < 0.1
        w = np.where(differs, 140.0 * (rng.random(n) < 1 / 140), 1)
        y = np.where(differs, reward, 1.0 - reward)
        m = np.where(differs, rng.random(n) < 0.4, y)
        low, high = estimators.doubly_robust(w, y, 140, 0, m, m).interval(0.95)
        hits += low <= truth <= high
    assert hits >= 0.95 * 400


def test_a_good_model_makes_doubly_robust_the_most_accurate(rng):
    errors = []
    for _ in range(30):
        log = UniformLog(rng, "DisjointLinUCB", 1000)
        table, truth = np.eye(K)[log.means.argmax(axis=1)], log.means.max(axis=1).mean()
        errors.append([evaluate(table, *log.columns, m).value - truth for m in WEIGHTED])
    dr, *others = np.linalg.norm(errors, axis=0)
    assert dr < min(others) / 3


def test_the_model_never_judges_its_own_rows(rng):
    """With more features than rows it could fit this noise, and the interval would shrink."""
    x, actions, y = rng.normal(size=(200, 300)), rng.integers(2, size=200), rng.normal(size=200)
    log = np.eye(2)[0 * actions], x, actions, y, np.full(200, 0.5)
    close(evaluate(*log).interval, evaluate(*log, "snips").interval, 0.04)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
@pytest.mark.parametrize("clicks", [0, 1, 30, 100])
@pytest.mark.parametrize("method", ["snips", "ips"])
def test_equal_weights_give_clopper_and_pearson(method, clicks, level):
    log = None, [0] * 100, np.arange(100) < clicks, [1] * 100
    result = evaluate(np.ones((100, 1)), *log, method, level=level)
    close(result.interval, stats.binomtest(clicks, 100).proportion_ci(level), 1e-9)


@pytest.mark.parametrize("method", WEIGHTED)
@pytest.mark.parametrize("reward", [0, 1, -2, 1e9])
def test_equal_rewards_leave_an_interval(rng, method, reward):
    x, actions, _, propensities = click_log(rng, 1000, 1)
    low, high = evaluate(favouring(1), x, actions, [reward] * 1000, propensities, method).interval
    assert low <= reward <= high
    assert low < high


@pytest.mark.parametrize("method", METHODS)
def test_blocks_change_nothing_and_bound_the_memory(rng, method, monkeypatch):
    n, k = 20_000, 200
    log = rng.normal(size=(n, 2)), rng.integers(k, size=n), rng.random(n), np.full(n, 1 / k)
    policy = DisjointLinUCB(2, k, epsilon=0.5, alpha=1)
    whole = evaluate(policy, *log, method)
    monkeypatch.setattr(blocks, "_BLOCK", 10_000)
    tracemalloc.start()
    close(numbers(evaluate(policy, *log, method)), numbers(whole), 1e-9)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * k * 8 / 5


def test_logs_as_users_hold_them(rng):
    x, actions, y, p = log = click_log(rng, 1000, 0.5)
    expected, labels = evaluate(favouring(1), *log), np.array(["d", "c", "b", "a"])
    frame, policy = pd.DataFrame(x, columns=["x", "one"]), DisjointLinUCB(2, labels, alpha=0)
    policy.update(["d", "c"], frame[:2] * 0 + [1, 0], [1, -1])
    shown, table = pd.Series(labels[actions], dtype="category"), policy.probabilities(x)
    for judged, contexts in [
        (policy, frame),
        (policy, sparse.coo_array(x)),
        (policy, x.tolist()),
        (pd.DataFrame(table, columns=labels).iloc[:, ::-1], frame),
    ]:
        result = evaluate(judged, contexts, shown, pd.Series(y, dtype="boolean"), pd.Series(p))
        close(numbers(result), numbers(expected), 1e-9)
    with pytest.raises(ValueError, match="columns"):
        evaluate(policy, frame[["one", "x"]], shown, y, p)


def test_a_crossed_log_must_have_the_columns_that_the_policy_learned_from(rng):
    log = UniformLog(rng, "LinUCB crossed", 300)
    users, items = pd.DataFrame(log.contexts, columns=list("abc")), log.more["arms"]
    policy = linucb.replay(log.policy(), users, *log.columns[1:], arms=items).policy
    with pytest.raises(ValueError, match="contexts crossed with arms must have the columns"):
        evaluate(policy, users[list("cba")], *log.columns[1:], arms=items)


def test_a_retired_arm_is_not_chosen(rng):
    log = UniformLog(rng, "LinUCB crossed", 300)
    arms, policy = log.more["arms"], log.policy(epsilon=0.5)
    result = evaluate(policy, *log.columns, arms=ArmSet(arms).without([1]))
    assert result == evaluate(policy, *log.columns, arms=arms, available=np.arange(K) != 1)


def test_a_table_s_ids_may_have_become_floats(rng):
    log, table = click_log(rng, 500, 1), np.tile([0, 1, 0, 0], (500, 1))
    tables = [pd.DataFrame(table, columns=np.array([2, 0, 1, 3], kind)) for kind in (int, float)]
    assert evaluate(tables[0], *log) == evaluate(tables[1], *log) != evaluate(table, *log)
    with pytest.raises(KeyError, match="no column for the action 3; give it a column of zeros"):
        evaluate(tables[1].iloc[:, :3], *log)


@pytest.mark.parametrize("as_rows", [False, True])
def test_a_mask_follows_a_table_s_columns(rng, as_rows):
    x, actions, y, p = click_log(rng, 500, 1)
    table = pd.DataFrame(np.tile([1, 0, 0, 0], (500, 1)), columns=list("dcba"))
    log = x, table.columns[actions], y, p
    mask = table > 0 if as_rows else table.iloc[0] > 0
    assert evaluate(table, *log, available=mask) == evaluate(table, *log)
    assert evaluate(table, *log, available=mask[list("abcd")]) == evaluate(table, *log)


def test_named_columns_are_never_paired_by_position(rng):
    x, actions, y, p = log = click_log(rng, 500, 1)
    table = pd.DataFrame(np.tile([1, 0, 0, 0], (500, 1)), columns=list("dcba"))
    for columns in list("dcba"), [40, 30, 20, 10]:
        with pytest.raises(KeyError, match=r"no column for the action \d; .* pass a plain array"):
            evaluate(table.set_axis(columns, axis=1), *log)
    items = pd.DataFrame(np.eye(K), index=list("abcd"))
    named = x, table.columns[actions], y, p
    assert evaluate(table, *named, arms=items) == evaluate(table, *named, arms=items[::-1])


@pytest.mark.parametrize("method", WEIGHTED)
def test_a_policy_that_spreads_its_choices_gets_a_binomial_interval(rng, method):
    n, k = 2000, 500
    table = np.broadcast_to((np.arange(k) < k // 2) * 2 / k, (n, k))
    for _ in range(10):
        actions, clicks = rng.integers(k, size=n), rng.random(n) < 0.1
        result = evaluate(table, np.ones((n, 1)), actions, clicks, 1 / k, method)
        assert np.ptp(result.interval) < 1.3 * 3.92 * np.sqrt(0.1 * 0.9 / (n / 2))


def test_the_first_bad_row_of_a_table_is_named(rng):
    with pytest.raises(ValueError, match="add up to 1, in row 0"):
        evaluate(np.full((500, K), 0.24), *click_log(rng, 500, 1))
