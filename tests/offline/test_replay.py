"""`replay` keeps the rows on which a policy agrees with the log, and learns from them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import linucb
from linucb import DisjointLinUCB, replay
from logs import FORMS, UniformLog
from support import close, state


def skewed_log(rng, n):
    """A log that favours arm 0 where it pays best, so that plain matching would flatter it."""
    contexts = np.c_[rng.uniform(-1, 1, n), np.ones(n)]
    means = 0.5 + contexts[:, :1] * [0.4, -0.2, 0]
    chances = np.where(contexts[:, :1] > 0.5, [0.7, 0.15, 0.15], [0.15, 0.45, 0.4])
    actions = (rng.random((n, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    rows = np.arange(n)
    return contexts, actions, rng.random(n) < means[rows, actions], chances[rows, actions], means


def test_it_equals_a_loop_over_the_reference(rng):
    contexts, _, rewards, *_ = skewed_log(rng, 600)
    actions = rng.integers(3, size=600)
    labels, frame = np.array(["p", "q", "r"]), pd.DataFrame(contexts, columns=["x", "one"])
    policy, reference = (
        DisjointLinUCB(2, labels, alpha=1),
        linucb.reference.DisjointLinUCB(2, labels, alpha=1),
    )
    before, kept = state(policy), []
    logged = pd.Series(labels[actions], dtype="category")
    result = replay(policy, frame, logged, pd.Series(rewards), 1 / 3)
    for i, x in enumerate(contexts):
        if reference.select(x) == labels[actions[i]]:
            reference.update(labels[actions[i]], x, rewards[i])
            kept.append(i)
    assert_array_equal(result.rows, kept)
    close(result.policy.theta, reference.theta)
    close(result.value, rewards[kept].mean())
    close(result.interval, stats.binomtest(rewards[kept].sum(), len(kept)).proportion_ci(), 1e-9)
    assert state(policy) == before
    with pytest.raises(ValueError, match="columns"):
        result.policy.select(frame[["one", "x"]])


@pytest.mark.parametrize("form", FORMS)
def test_every_form_equals_a_loop_over_the_reference(rng, form):
    log = UniformLog(rng, form, 500)
    policy = log.policy(epsilon=0.2)
    result, kept = replay(policy, *log.columns, **log.more), []
    reference = log.policy(linucb.reference, epsilon=0.2, seed=result.policy.seed)
    for i, action in enumerate(log.actions):
        if reference.select(*log.offer(i)) == action:
            reference.update(*log.played(i), log.rewards[i])
            kept.append(i)
    assert_array_equal(result.rows, kept)
    assert type(result.policy) is type(policy)
    close(result.policy.theta, reference.theta)


def test_the_policy_may_have_the_logger_s_seed():
    x = np.ones((4000, 1))
    actions, p = DisjointLinUCB(1, 4, epsilon=1, seed=0).choose(x)
    policy = DisjointLinUCB(1, 4, epsilon=0.5, seed=0)
    first, second = (replay(policy, x, actions, actions == 0, p) for _ in range(2))
    assert first.value == second.value == pytest.approx(0.5 + 0.5 / 4, abs=0.05)


@pytest.mark.parametrize("clicks", [0, 1, 2, 99, 100])
def test_the_interval_for_clicks_is_clopper_and_pearsons(clicks):
    log = np.ones((100, 1)), np.zeros(100, int), np.arange(100) < clicks
    interval = replay(DisjointLinUCB(1, 1, alpha=1), *log, 1).interval
    close(interval, stats.binomtest(clicks, 100).proportion_ci(), 1e-9)


def test_it_is_unbiased_under_skewed_logging(rng):
    frozen = DisjointLinUCB(2, 3, alpha=0, ridge=1e12)  # plays arm 0 for x > 0, else arm 1
    frozen.update([0, 1], [[1, 0], [1, 0]], [1, -1], weight=1e12)
    contexts, actions, rewards, chances, _ = skewed_log(rng, 400_000)
    truth = 0.5 + (0.4 + 0.2) / 4
    assert replay(frozen, contexts, actions, rewards, chances).value == pytest.approx(
        truth, abs=0.006
    )
    with pytest.raises(TypeError, match="propensities"):
        replay(frozen, contexts, actions, rewards)


def test_the_interval_covers_the_mean_of_the_choices_made(rng):
    hits = 0
    for seed in range(1000):
        contexts, actions, rewards, chances, means = skewed_log(rng, 2000)
        result = replay(
            DisjointLinUCB(2, 3, alpha=1), contexts, actions, rewards, chances, seed=seed
        )
        low, high = result.interval
        hits += low <= means[result.rows, actions[result.rows]].mean() <= high
    assert 930 <= hits <= 975


def test_min_propensity_sets_the_share_kept(rng):
    *log, _ = skewed_log(rng, 40_000)
    for given, share in [(None, 0.15), (0.05, 0.05)]:
        kept = replay(DisjointLinUCB(2, 3, alpha=1), *log, min_propensity=given).rows
        assert len(kept) == pytest.approx(40_000 * share, rel=0.07)


def test_min_propensity_allows_for_choices_that_the_log_does_not_show():
    """Beside an arm of chance 0.7, one of three others has at most 0.1."""
    log = np.zeros((20, 1)), np.zeros(20, int), np.zeros(20), 0.7
    with pytest.warns(linucb.LogWarning):
        default, given = (
            replay(DisjointLinUCB(1, 4, alpha=1), *log, min_propensity=m) for m in (None, 0.1)
        )
    assert_array_equal(default.rows, given.rows)
    with pytest.raises(linucb.LogError, match=r"a chance of at most 0\.1; lower it"):
        replay(DisjointLinUCB(1, 4, alpha=1), *log, min_propensity=0.7)


@pytest.mark.filterwarnings("ignore::linucb.LogWarning")
def test_the_coins_are_independent_of_the_ties():
    """Every round is a tie between two arms, and each row is sampled by a coin of one half."""
    n, first_kept = 100, []
    for seed in range(400):
        policy = DisjointLinUCB(1, 2, ties="random", seed=seed)
        log = np.zeros((n, 1)), np.arange(n) % 2, np.zeros(n), 0.5
        first_kept.append(replay(policy, *log, min_propensity=0.25, seed=seed).rows[0] == 0)
    assert np.mean(first_kept) == pytest.approx(0.25, abs=0.07)
