"""Bernoulli rewards, delay, changes of θ* and contexts."""

import copy
import enum
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import linucb
from linucb import ContextualBandit, DisjointLinUCB, LinearBandit, LinUCB, reference, simulate
from studies import (
    CHANGES,
    CONTEXTS,
    DIM,
    KINDS,
    LABELS,
    MEANS,
    READINGS,
    assert_same_readings,
    policy_for,
    regret_by_hand,
)
from support import close, counted, state

POLICIES = [
    {"noise": 0.5},
    {"alpha": 0.4, "ties": "random", "epsilon": 0.1, "discount": 0.98},
    {"method": "TS", "noise": 0.3},
]


@pytest.fixture
def _no_python_loop(monkeypatch):
    monkeypatch.delattr(linucb._simulation.runs, "play_in_python")


@pytest.mark.usefixtures("_no_python_loop")
@pytest.mark.parametrize("settings", POLICIES)
@pytest.mark.parametrize("kind", KINDS)
def test_the_compiled_loop_gives_the_regret_of_a_plain_loop_over_the_reference(kind, settings):
    bandit = KINDS[kind]
    policy, plain = (policy_for(bandit, module=m, **settings) for m in (linucb, reference))
    before = state(policy)
    regret = simulate(policy, bandit, 80, runs=17, seed=5).regret
    for run in (0, 16):
        close(regret[run], regret_by_hand(plain, bandit, 80, 5, run), 1e-9)
    assert len(set(regret[:, -1])) > 1
    assert state(policy) == before


@pytest.mark.parametrize("settings", POLICIES)
@pytest.mark.parametrize("kind", KINDS)
def test_a_python_policy_gets_the_same_readings(kind, settings):
    pair = (policy_for(KINDS[kind], module=m, **settings) for m in (linucb, reference))
    assert_same_readings(*(simulate(policy, KINDS[kind], 50, runs=2) for policy in pair), 1e-8)


@pytest.mark.parametrize("kind", [{"delay": 2}, {"changes": CHANGES}])
@pytest.mark.parametrize("method", ["UCB", "TS"])
def test_the_ball_has_delay_and_changes(kind, method):
    bandit, plain = (LinearBandit.ball([0.6, 0, 0, -0.8], 0.3, **k) for k in (kind, {}))
    prior = {"prior_precision": [1, 2, 3, 4]}  # so that one direction is the widest
    ours, theirs = (policy_for(bandit, method, m, **prior) for m in (linucb, reference))
    result = simulate(ours, bandit, 20, runs=2)
    assert_same_readings(result, simulate(theirs, bandit, 20, runs=2), 1e-8)
    assert (result.regret[:, -1] != simulate(ours, plain, 20, runs=2).regret[:, -1]).all()


@pytest.mark.parametrize("settings", POLICIES)
@pytest.mark.parametrize("kind", KINDS)
def test_any_threads_and_any_grouping_give_the_same_bits(kind, settings, threads):
    bandit, policy = KINDS[kind], policy_for(KINDS[kind], **settings)
    threads(1)
    alone = simulate(policy, lambda run: bandit, 300, runs=37)
    for count in (1, 2, 5):
        threads(count)
        assert_same_readings(simulate(policy, bandit, 300, runs=37), alone)


@pytest.mark.parametrize(
    ("kind", "settings", "applying"),
    [
        ("bernoulli", {}, "bound potential log_det_ratio covered"),
        ("bernoulli", {"discount": 1}, "bound potential log_det_ratio covered"),
        ("bernoulli", {"discount": 0.9}, "potential log_det_ratio covered"),
        ("delay", {}, "potential log_det_ratio covered"),
        ("changes", {}, "potential log_det_ratio"),
        ("labels", {}, ""),
    ],
)
def test_a_reading_is_none_where_the_theory_does_not_apply(kind, settings, applying):
    result = simulate(policy_for(KINDS[kind], noise=0.5, **settings), KINDS[kind], 10)
    assert [name for name in READINGS[1:] if getattr(result, name) is not None] == applying.split()


@pytest.mark.parametrize("module", [linucb, reference])
@pytest.mark.parametrize("odd_run", [0, 19])
def test_one_run_without_a_reading_takes_it_from_all(module, odd_run, threads):
    threads(1)  # so that the runs come in three pieces
    bandits = [KINDS["changes" if run == odd_run else "bernoulli"] for run in range(20)]
    result = simulate(module.LinUCB(DIM, alpha=1), bandits.__getitem__, 5, runs=20)
    assert result.bound is result.covered is None
    assert result.potential.all()


def test_the_guarantee_holds_for_clicks_and_the_ellipsoid_for_late_rewards():
    bandit = KINDS["bernoulli"]
    result = simulate(LinUCB(DIM, noise=bandit.noise, delta=0.05), bandit, 2000, runs=200)
    assert result.covered.mean() >= 0.95
    assert (result.regret <= result.bound)[result.covered].all()
    pair = (policy_for(bandit, module=m, alpha=1.2) for m in (linucb, reference))
    ours, theirs = (simulate(policy, KINDS["delay"], 60, runs=30) for policy in pair)
    assert_array_equal(ours.covered, theirs.covered)
    assert 0 < ours.covered.mean() < 1


def test_rounds_count_from_one():
    arms, greedy = np.eye(2), LinUCB(2, alpha=0, prior_mean=[1, 0.5], ridge=1e-9)
    # Arm 0 turns bad in round 3. One reward shows that, at once or two rounds late.
    for delay, expected in [(0, [0, 0, 9, 9, 9, 9, 9]), (2, [0, 0, 9, 18, 27, 27, 27])]:
        bandit = LinearBandit(arms, [1, 0], 0, delay=delay, changes={3: [-8, 1]})
        assert simulate(greedy, bandit, 7).regret.tolist() == [expected]
    from_the_start = LinearBandit(arms, [1, 0], 0, changes={1: [0, 3], 2**62: [0, 2]})
    assert (simulate(greedy, from_the_start, 1).regret.item(), from_the_start.max_gap) == (3, 3)


@pytest.mark.parametrize("delay", [20, 21, 2**63 - 1])
def test_a_reward_later_than_the_run_is_never_learned(delay):
    bandit = LinearBandit.random(5, DIM, delay=delay)
    assert not simulate(LinUCB(DIM, alpha=1), bandit, 20, runs=9).log_det_ratio.any()
    with pytest.raises(ValueError, match=r"would need \S+ GB of memory"):
        simulate(LinUCB(DIM, alpha=1), LinearBandit.random(5, DIM, delay=10**14), 10**15)


def test_the_choice_before_the_first_reward_is_made_once_unless_it_is_random():
    bandit = LinearBandit.random(3000, DIM, delay=50)
    with counted() as work:
        regret = simulate(LinUCB(DIM, alpha=1), bandit, 50).regret[0]
    assert work.widths <= 3000
    close(regret, regret[0] * np.arange(1, 51))
    assert np.ptp(np.diff(simulate(LinUCB(DIM, epsilon=0.5, alpha=1), bandit, 50).regret[0])) > 0.1


def test_random_clicks_have_unit_vectors_and_means_across_the_range():
    bandit = LinearBandit.random(2000, 3, reward="bernoulli")
    close(np.linalg.norm([*bandit.arms, bandit.theta], axis=1), np.ones(2001))
    means = bandit.arms[:] @ bandit.theta
    assert -1e-15 < means.min() < 0.01 < 0.99 < means.max() < 1 + 1e-15


def test_a_trained_policy_with_a_removed_arm_starts_each_run_as_it_is():
    bandit, pair = KINDS["labels"], []
    for module in (linucb, reference):
        pair.append(module.DisjointLinUCB(DIM, ["a", "gone", *"bc", *range(40)], alpha=0.1))
        pair[-1].update(LABELS, CONTEXTS, np.ones(50))
        for arm in [*range(40), "gone"]:
            pair[-1].remove_arm(arm)
    close(simulate(pair[0], bandit, 60).regret[0], regret_by_hand(pair[1], bandit, 60, 0, 0))


def test_labels_pay_as_their_table_of_means():
    bandit = KINDS["labels"]
    assert bandit.arms == ["a", "b", "c"]
    assert_array_equal(bandit.means, LABELS[:, None] == np.array(bandit.arms))
    results = [
        simulate(DisjointLinUCB(DIM, 3, alpha=1), b, 99, runs=3)
        for b in (bandit, ContextualBandit(CONTEXTS, bandit.means))
    ]
    assert_same_readings(*results)
    assert ContextualBandit.from_labels(np.eye(4), ["b", 10, "a", 9]).arms == [9, 10, "a", "b"]
    many = ContextualBandit.from_labels(np.ones((3000, 1)), np.arange(3000, dtype=np.uint16))
    assert len(pickle.dumps(many)) < 100_000
    assert {type(arm) for arm in many.arms} == {int}


@pytest.mark.parametrize(
    "held", [list, np.asfortranarray, pd.DataFrame, scipy.sparse.csr_matrix, scipy.sparse.coo_array]
)
def test_contexts_and_means_as_users_hold_them(held):
    bandit = ContextualBandit(held(CONTEXTS), held(MEANS))
    assert_array_equal(np.c_[bandit.contexts, bandit.means], np.c_[CONTEXTS, MEANS])
    assert bandit.arms == [0, 1, 2]


@pytest.mark.parametrize("held", [list, tuple, pd.Series, pd.Categorical, pd.array])
def test_labels_as_users_hold_them(held):
    bandit = ContextualBandit.from_labels(CONTEXTS, held(LABELS))
    assert_array_equal(bandit.means, KINDS["labels"].means)
    assert [type(arm) for arm in bandit.arms] == [str] * 3


def test_a_bandit_copies_its_tables_and_lends_them_read_only():
    contexts, means = CONTEXTS.copy(), MEANS.copy()
    bandit = ContextualBandit(contexts, means)
    contexts[:] = means[:] = 0
    assert_array_equal(np.c_[bandit.contexts, bandit.means], np.c_[CONTEXTS, MEANS])
    assert not bandit.contexts.flags.writeable
    assert not bandit.means.flags.writeable


def test_rows_in_another_order_are_refused():
    frame, labels = pd.DataFrame(CONTEXTS), pd.Series(LABELS)[::-1]
    with pytest.raises(ValueError, match="contexts and labels must have the same labels"):
        ContextualBandit.from_labels(frame, labels)
    with pytest.raises(ValueError, match="contexts and means must have the same labels"):
        ContextualBandit(frame, pd.DataFrame(MEANS)[::-1])


@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_and_a_pickle_play_alike(kind):
    bandit, policy = KINDS[kind], policy_for(KINDS[kind])
    for same in (pickle.loads(pickle.dumps(bandit)), copy.copy(bandit), copy.deepcopy(bandit)):
        assert repr(same) == repr(bandit)
        assert_same_readings(simulate(policy, same, 40), simulate(policy, bandit, 40))


def test_readings_and_reprs():
    bandit = KINDS["on offer"]
    assert (bandit.reward, bandit.noise, bandit.delay) == ("bernoulli", 0.5, 3)
    assert_array_equal([*bandit.changes.values()], [*CHANGES.values()])
    assert repr(bandit).endswith("reward='bernoulli', delay=3, offer=4, 3 changes>")
    assert repr(KINDS["contexts"]) == "<ContextualBandit on 50 contexts, 3 arms, dim=4, noise=0.2>"


def test_noise_is_refused_for_clicks():
    with pytest.raises(ValueError, match=r"noise=0\.3 has no effect .*; leave it out"):
        ContextualBandit(CONTEXTS, MEANS, noise=0.3, reward="bernoulli")


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"reward": "poisson"}, ValueError, "reward must be one of"),
        ({"reward": "bernoulli", "theta": [1.1, 0]}, ValueError, "run from 0 to 1.1"),
        ({"reward": "bernoulli", "changes": {5: [0, -0.1]}}, ValueError, "run from -0.1 to 0"),
        ({"delay": -1}, ValueError, "delay must be at least 0"),
        ({"delay": 1.5}, TypeError, "delay must be an integer"),
        ({"changes": [(5, [0, 1])]}, TypeError, "changes must be a dict"),
        ({"changes": {0: [0, 1]}}, ValueError, "rounds from 1 on"),
        ({"changes": {2.5: [0, 1]}}, TypeError, "each round of changes"),
        ({"changes": {5: [0, 1, 2]}}, ValueError, r"changes\[5\] must have 2 values"),
        ({"changes": {5: [0, np.nan]}}, ValueError, r"changes\[5\].*NaN"),
        ({"changes": {5: [1e308, -1e308]}}, ValueError, "overflow"),
        (
            {
                "arms": pd.DataFrame({"u": [1], "v": [0]}),
                "changes": {5: pd.Series({"v": 1, "u": 0})},
            },
            ValueError,
            r"changes\[5\] must have the columns .* in that order",
        ),
        (
            {"arms": pd.DataFrame({"u": [1], "v": [0]}), "theta": pd.Series({"u": 1, "w": 0})},
            ValueError,
            "theta must have the columns .* rename them",
        ),
    ],
)
def test_a_bad_linear_bandit(given, error, message):
    with pytest.raises(error, match=message):
        LinearBandit(**{"arms": np.eye(2), "theta": [1, 0]} | given)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: LinearBandit.ball([1, 0], reward="bernoulli"), ValueError, "a list of arms"),
        (lambda: LinearBandit.random(5, 1, reward="bernoulli"), ValueError, "between 2 and"),
        (lambda: ContextualBandit(CONTEXTS, MEANS[1:]), ValueError, "means must have 50 rows"),
        (lambda: ContextualBandit(CONTEXTS, MEANS[:, 0]), ValueError, "use from_labels"),
        (lambda: ContextualBandit(CONTEXTS, MEANS[:, :0]), ValueError, "number of arms"),
        (lambda: ContextualBandit(CONTEXTS[:0], MEANS[:0]), ValueError, "number of contexts"),
        (lambda: ContextualBandit([[1], [np.nan]], [[0], [1]]), ValueError, "contexts.*row 1"),
        (lambda: ContextualBandit([[1], [2]], [[0], [np.inf]]), ValueError, "means.*row 1"),
        (lambda: ContextualBandit([[1]], [[-1e308, 1e308]]), ValueError, "overflow"),
        (lambda: ContextualBandit([[1]], [[2]], reward="bernoulli"), ValueError, "lie in"),
        (lambda: ContextualBandit([[1]], [[1]], noise=-1), ValueError, "noise must be"),
        (lambda: ContextualBandit.from_labels(CONTEXTS, LABELS[1:]), ValueError, "have 50 values"),
        (lambda: ContextualBandit.from_labels([[1], [2]], ["a", None]), ValueError, "row 1"),
        (lambda: ContextualBandit.from_labels([[1]], [0.5]), TypeError, "a string or an integer"),
        (lambda: ContextualBandit.from_labels([[1]], np.ones(1, bool)), TypeError, "astype"),
        (
            lambda: ContextualBandit([[1]], pd.DataFrame([[0, 1]], columns=[*"aa"])),
            ValueError,
            "distinct names",
        ),
        (lambda: ContextualBandit.from_labels([[1]], [0], delay=-1), ValueError, "delay must"),
    ],
)
def test_other_bad_bandits(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.parametrize("home", [linucb, linucb.reference])
@pytest.mark.parametrize("as_function", [False, True])
@pytest.mark.parametrize(
    ("policy", "sizes", "kind", "error", "message"),
    [
        (
            "LinUCB",
            [],
            "labels",
            TypeError,
            r"DisjointLinUCB\(4, bandit.arms\); a LinUCB plays a Lin",
        ),
        ("LinTS", [], "contexts", TypeError, r"DisjointLinUCB\(4, bandit.arms\)"),
        ("DisjointLinUCB", [3], "delay", TypeError, r"LinUCB\(4\); a DisjointLinUCB plays a Cont"),
        ("DisjointLinTS", [3], "delay", TypeError, "plays a ContextualBandit"),
        ("HybridLinUCB", [2, 3], "labels", TypeError, "a DisjointLinUCB, with a ContextualBandit"),
        ("VectorLinUCB", [3], "delay", TypeError, "a LinUCB, with a LinearBandit and runs=n"),
        ("DisjointLinUCB", [2], "contexts", ValueError, "3 arms, as the bandit has, got 2"),
        ("DisjointLinUCB", [[*"cab"]], "labels", ValueError, "in their order.*bandit.arms"),
        ("DisjointLinUCB", [[*"abz"]], "labels", ValueError, "bandit's labels.*bandit.arms"),
    ],
)
def test_a_senseless_pairing_names_one_that_works(
    home, as_function, policy, sizes, kind, error, message
):
    bandit = (lambda run: KINDS[kind]) if as_function else KINDS[kind]
    with pytest.raises(error, match=message):
        simulate(getattr(home, policy)(DIM, *sizes), bandit, 5)


def test_names_that_contradict_the_positions_are_refused():
    frame = pd.DataFrame(CONTEXTS, columns=[*"wxyz"])
    bandit = ContextualBandit(frame, pd.DataFrame(MEANS, columns=[*"cab"]))
    assert bandit.arms == [*"cab"]
    for arms in "abc", "caz", "xyz":
        with pytest.raises(ValueError, match="the arms of the bandit's means, in their order"):
            simulate(DisjointLinUCB(DIM, [*arms], alpha=1), bandit, 5)
    policy = DisjointLinUCB(DIM, bandit.arms, alpha=1)
    policy.update("a", frame.iloc[:, ::-1], MEANS[:, 0])
    with pytest.raises(ValueError, match="the bandit must have the columns"):
        simulate(policy, bandit, 5)


@pytest.mark.parametrize(("columns", "cure"), [("zyxw", "that order"), ("abcd", "rename")])
@pytest.mark.parametrize(
    "make",
    [
        lambda names: LinearBandit(pd.DataFrame(CONTEXTS, columns=names), CONTEXTS[0]),
        lambda names: lambda run: LinearBandit(CONTEXTS, pd.Series(CONTEXTS[0], names)),
        lambda names: pickle.loads(pickle.dumps(LinearBandit.ball(pd.Series(CONTEXTS[0], names)))),
    ],
)
@pytest.mark.parametrize("in_python", [False, True])
def test_a_bandit_must_have_the_columns_that_the_policy_learned(columns, cure, make, in_python):
    class Own(LinUCB):
        def select(self, arms):
            return super().select(arms)

    def regret(names):
        return simulate(policy, make(names), 20).regret

    policy = Own(DIM) if in_python else LinUCB(DIM, alpha=1)
    policy.update(pd.DataFrame(CONTEXTS, columns=[*"wxyz"]), MEANS[:, 0])
    assert_array_equal(regret([*"wxyz"]), regret(None))
    with pytest.raises(ValueError, match=f"the bandit must have the columns .* {cure}"):
        regret([*columns])


@pytest.mark.parametrize(
    ("arms", "columns"), [([*"baz"], [*"abc"]), ([2, 0, 1], [0, 1, 2]), (3, [1, 2, 3])]
)
def test_a_name_in_another_place_is_refused(arms, columns):
    policy = DisjointLinUCB(DIM, arms, alpha=1)
    policy.update(policy.arms[0], CONTEXTS[0], 1)
    table = ContextualBandit(CONTEXTS, pd.DataFrame(MEANS, columns=columns))
    for bandit in (table, ContextualBandit.from_labels(CONTEXTS[:3], columns)):
        assert bandit.arms == columns
        with pytest.raises(ValueError, match="in their order"):
            simulate(policy, bandit, 5)
        blank = (
            simulate(DisjointLinUCB(DIM, named, alpha=1), bandit, 20) for named in (3, columns)
        )
        assert_same_readings(*blank)


def test_labels_of_an_enum_are_their_strings():
    kind = enum.Enum("Kind", {"B": "b", "A": "a"}, type=str)
    assert ContextualBandit.from_labels([[1], [2]], list(kind)).arms == ["a", "b"]


def test_a_policy_of_your_own_chooses_among_the_bandit_s_labels():
    class Always:
        def __init__(self, label):
            self.label = label

        def select(self, context):
            return self.label

        def update(self, arm, context, reward):
            assert reward == (LABELS[(context == CONTEXTS).all(axis=1)].item() == arm)

    regret = simulate(Always("c"), KINDS["labels"], 3000).regret[0, -1]
    assert regret / 3000 == pytest.approx(np.mean(LABELS != "c"), abs=0.03)
    with pytest.raises(ValueError, match="one of the policy's arms, got 0"):
        simulate(Always(0), KINDS["labels"], 1)
