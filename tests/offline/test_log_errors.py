"""A log that is shown not to support the answer is refused, or widens the interval."""

import pickle
from functools import partial

import numpy as np
import pytest

from linucb import Crossed, DisjointLinUCB, LinUCB, LogError, evaluate, replay
from logs import FORMS, K, UniformLog, click_log, drawn, favouring

WEIGHTED = ["dr", "snips", "ips"]
EVALUATE = [pytest.param(partial(evaluate, method=m), id=m) for m in [*WEIGHTED, "direct"]]
JUDGES = [evaluate, EVALUATE[-1], replay]  # the weighted methods share their tests of a log
FALSE = "not the logger's chances"


def test_it_is_a_value_error_that_can_be_pickled():
    error = pickle.loads(pickle.dumps(LogError("why")))
    assert isinstance(error, ValueError)
    assert (type(error), str(error)) == (LogError, "why")


# Missing actions


@pytest.mark.parametrize("judge", EVALUATE)
def test_no_overlap(rng, judge):
    with pytest.raises(LogError, match=r"no overlap: .* epsilon"):
        judge(favouring(1), *click_log(rng, 500, 0))


@pytest.mark.parametrize("judge", JUDGES)
def test_a_log_without_exploration(rng, judge):
    with pytest.raises(LogError, match=r"(could not take|has a propensity of 1).* epsilon"):
        judge(favouring(-1, epsilon=0.3), *click_log(rng, 2000, 0))


@pytest.mark.parametrize("judge", JUDGES)
def test_an_arm_that_the_log_never_shows(rng, judge):
    x, _, y, _ = click_log(rng, 2000, 1)
    with pytest.raises(LogError, match=r"could not take.*never shows"):
        judge(favouring(1, epsilon=0.5), x, rng.integers(3, size=2000), y, 1 / 3)


def test_the_direct_method_without_propensities(rng):
    log = click_log(rng, 500, 0)[:3]
    with pytest.raises(LogError, match="10% of its choices are arms that the log never shows"):
        evaluate(favouring(1, epsilon=0.2), *log, method="direct")
    with pytest.raises(LogError, match="no overlap"):
        evaluate(favouring(1), *log, method="direct")


def barred_log(rng, n, chances, barred_chances):
    """Arm 0 earns 0 for the 8% of users who are barred, and else 1. The others earn 0.95."""
    barred = rng.random((n, 1)) < 0.08
    actions, p = drawn(rng, np.where(barred, barred_chances, chances))
    return barred * 1.0, actions, np.where(actions, rng.random(n) < 0.95, ~barred[:, 0]), p


@pytest.mark.parametrize("method", WEIGHTED)
@pytest.mark.parametrize(
    ("chances", "barred_chances"),
    [
        ([0.01, 0.99], [0, 1]),
        ([0.01, 0.99], [1e-6, 1]),
        ([0.01, 0.99], [1e-3, 1]),
        ([0.02, 0.49, 0.49], [0, 0.5, 0.5]),
    ],
)
@pytest.mark.filterwarnings("ignore::linucb.LogWarning")
def test_a_gap_that_hides_in_the_mean_weight_widens_the_interval(
    rng, method, chances, barred_chances
):
    table = np.tile(np.eye(len(chances))[0], (10_000, 1))
    for _ in range(10):
        result = evaluate(table, *barred_log(rng, 10_000, chances, barred_chances), method)
        assert result.interval[0] < 0.92 < result.interval[1]
        assert result.lift_interval[0] < 0


def test_a_policy_that_explores_where_the_logger_could_not(rng):
    """Each row bars one arm, which earns 0. That is 2% of the policy's choices."""
    barred = rng.integers(1, K, size=4000)
    actions, p = drawn(rng, 1 - np.eye(K)[barred])
    policy = np.tile([0.94, 0.02, 0.02, 0.02], (4000, 1))
    assert evaluate(policy, None, actions, np.ones(4000), p, "snips").interval[0] < 0.98


@pytest.mark.parametrize(
    ("method", "epsilon", "offset"), [("dr", 1, 0), ("snips", 1, 0), ("ips", 0.3, -5)]
)
@pytest.mark.filterwarnings("ignore::linucb.LogWarning")
def test_a_gap_within_the_noise_of_the_weights(rng, method, epsilon, offset):
    """Arm 0 is barred in 8% of the rows, which no feature marks, and would earn the least there."""
    n, hits = 5000, 0
    for _ in range(20):
        odds = np.tile(epsilon / K + (1 - epsilon) * np.eye(K)[1], (n, 1))
        odds[rng.random(n) < 0.08, 0] = 0
        actions, p = drawn(rng, odds)
        log = np.ones((n, 1)), actions, (rng.random(n) < 0.8) + offset, p
        hits += evaluate(np.eye(K)[0 * actions], *log, method).interval[0] < 0.8 * 0.92 + offset
    assert hits >= 18


def test_what_has_no_interval_to_widen_is_refused_for_a_gap(rng):
    log, policy = barred_log(rng, 10_000, [0.01, 0.99], [0, 1]), DisjointLinUCB(1, 2, alpha=0)
    with pytest.raises(LogError, match="8% of its choices differ from an action of propensity 1"):
        evaluate(policy, *log, "direct")
    with pytest.raises(LogError, match=f"row {log[0].argmax()} has a propensity of 1"):
        replay(policy, *log)


def test_replay_needs_every_arm_in_every_row(rng):
    x, actions, y, p = click_log(rng, 2000, 1)
    actions[:200], p[:200] = rng.integers(3, size=200), 1 / 3
    with pytest.raises(LogError, match=r"1/propensity averages 3\.9, although there are 4 arms"):
        replay(DisjointLinUCB(2, K, alpha=1), x, actions, y, p)


def test_a_few_rows_of_propensity_1_cost_little(rng):
    x, actions, y, p = click_log(rng, 5000, 1)
    whole = evaluate(favouring(1), x, actions, y, p)
    p[:10] = 1
    assert np.ptp(evaluate(favouring(1), x, actions, y, p).interval) < 1.2 * np.ptp(whole.interval)


# False propensities


@pytest.mark.parametrize("judge", JUDGES)
@pytest.mark.parametrize(
    "falsify",
    [
        lambda p: p / 2,
        lambda p: p * 1.5,
        lambda p: 1 / K,
        lambda p: p.max(),
        lambda p: p.min(),
        lambda p: p[::-1],
        lambda p: p.round(1),
    ],
    ids=["low", "high", "uniform", "the favourite's", "another's", "other rows'", "rounded"],
)
def test_false_propensities(rng, judge, falsify):
    *log, p = click_log(rng, 10_000, 0.55)
    with pytest.raises(LogError, match="what choose return"):
        judge(favouring(1), *log, falsify(p))


@pytest.mark.parametrize("judge", JUDGES)
@pytest.mark.parametrize("form", ["DisjointLinUCB", "HybridLinUCB", "LinUCB", "LinUCB crossed"])
def test_one_number_for_actions_that_follow_the_contexts(rng, judge, form):
    """The judged policy is uniform, so its own weights are all 1."""
    log = UniformLog(rng, form, 2000)
    scores = log.more["shared"][..., 0] if "shared" in log.more else log.means
    actions, _ = drawn(rng, np.exp(scores))
    with pytest.raises(LogError, match=FALSE):
        judge(log.policy(epsilon=1), log.contexts, actions, log.rewards, 1 / K, **log.more)


@pytest.mark.parametrize("judge", [evaluate, replay])
def test_one_number_for_actions_that_follow_each_feature_a_little(rng, judge):
    x = rng.normal(size=(5000, 64))
    greedy = (x @ rng.normal(size=(64, 10))).argmax(axis=1)
    actions, _ = drawn(rng, 0.3 * np.eye(10)[greedy] + 0.07)
    with pytest.raises(LogError, match="the actions follow the contexts"):
        judge(DisjointLinUCB(64, 10, epsilon=1, alpha=1), x, actions, actions == greedy, 0.1)


def test_an_excess_of_weight_that_is_not_proved_gives_no_lift():
    actions, policy = np.arange(2000) % 2, np.tile([1.0, 0], (2000, 1))
    result = evaluate(policy, None, actions, np.arange(2000) % 20 > 1, 0.45 + 0.1 * actions, "ips")
    assert result.value == pytest.approx(0.9)
    assert result.lift_interval[0] < 0


@pytest.mark.parametrize("judge", JUDGES)
def test_a_slate_with_the_first_place_s_chances(rng, judge):
    items, users = rng.normal(size=(20, 2)), np.repeat(rng.normal(size=(300, 2)), 3, axis=0)
    live = LinUCB(4, alpha=0, prior_mean=rng.normal(size=4), epsilon=0.3, seed=0)
    offers = [Crossed(user, items) for user in users[::3]]
    slates = [live.top_k(offer, 3) for offer in offers]
    p = [live.probabilities(offer)[slate] for offer, slate in zip(offers, slates, strict=True)]
    with pytest.raises(LogError, match="In a slate, each place has its own chance"):
        judge(live, users, np.ravel(slates), rng.random(900), np.ravel(p), arms=items)


@pytest.mark.parametrize("method", WEIGHTED)
def test_rounded_propensities_are_refused_unless_they_change_nothing(rng, method):
    *log, exact = click_log(rng, 20_000, 1)
    judge = partial(evaluate, np.full((20_000, K), 1 / K), *log, method=method)
    for rounded in 0.1, 0.24, 0.26:
        with pytest.raises(LogError, match="unrounded"):
            judge(rounded)
    for rounded in 0.2497, 0.2503:
        assert judge(rounded).interval == pytest.approx(judge(exact).interval)
        assert judge(rounded).lift_interval[0] < 0 < judge(rounded).lift_interval[1]


# Rows that the policy has learned from


@pytest.mark.parametrize("judge", [evaluate, replay])
@pytest.mark.parametrize("form", FORMS)
def test_a_policy_that_learned_from_the_log(rng, judge, form):
    log = UniformLog(rng, form, 200)
    learned, other = log.policy(), log.policy()
    for i in range(200):
        learned.update(*log.played(i), log.rewards[i])
        other.update(*log.played(i), rng.normal())
    with pytest.raises(LogError, match="has learned from these very rows"):
        judge(learned, *log.columns, **log.more)
    assert np.isfinite(judge(other, *log.columns, **log.more).value)


@pytest.mark.parametrize(("discount", "is_weighted"), [(0.99, False), (1, True)])
def test_a_policy_that_learned_from_the_log_with_unequal_weights(rng, discount, is_weighted):
    x, actions, y, p = log = click_log(rng, 500, 0.5)
    policy = DisjointLinUCB(2, [9, 3, 2, 1], discount=discount, alpha=1)
    policy.remove_arm(9)
    policy.add_arm(0)
    policy.update(actions, x, y, weight=1 / p if is_weighted else 1)
    with pytest.raises(LogError, match="has learned from these very rows"):
        evaluate(policy, *log)


def test_as_many_other_rows_without_noise_teach_the_same(rng):
    x, actions = rng.normal(size=(2, 500, K, 3)), rng.integers(K, size=500)
    earlier, later = x[:, np.arange(500), actions]
    policy = LinUCB(3, alpha=0, ridge=1e-6)
    policy.update(earlier, earlier[:, 0])
    result = evaluate(policy, x[1], actions, later[:, 0], 1 / K)
    assert result.value == pytest.approx(x[1, ..., 0].max(axis=1).mean(), abs=0.01)


def test_other_rows_may_by_chance_teach_the_same():
    x, actions, y = np.ones((100, 1)), np.arange(100) % 2, np.arange(100) % 4 == 1
    policy = DisjointLinUCB(1, 2, alpha=0)
    policy.update(actions, x, y)
    assert evaluate(policy, x, actions, y, 0.5, "snips").value == pytest.approx(0.5)
