import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linucb.compat.mabwiser import MAB, LearningPolicy

X = np.array([[1.0, 2.0], [3.0, 1.0], [0.0, 1.0]])


@pytest.fixture
def real():
    return pytest.importorskip("mabwiser.mab", reason="needs the `peers` extra")


def fitted(contexts=X, **settings):
    mab = MAB(["a", "b", "c"], LearningPolicy.LinUCB(**settings))
    mab.fit(["a", "b", "a"], [1, 0, 2], contexts)
    return mab


def table(expectations):
    return np.array([list(row.values()) for row in expectations])


def assert_same(ours, theirs, x):
    assert (ours.arms, ours.cold_arms) == (theirs.arms, theirs.cold_arms)
    assert ours.predict(x) == theirs.predict(x)
    got, want = ours.predict_expectations(x), theirs.predict_expectations(x)
    if len(x) == 1:
        got, want = [got], [want]
    assert list(got[0]) == list(want[0])
    assert_allclose(table(got), table(want), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("label", [int, "arm {}".format, lambda i: i + 0.5])
def test_mixed_calls_match(real, scale, label):
    rng = np.random.default_rng(1)
    pair = [
        cls([label(i) for i in range(5)], policies.LinUCB(alpha=0.7, scale=scale))
        for cls, policies in ((MAB, LearningPolicy), (real.MAB, real.LearningPolicy))
    ]
    dim, warmed, removed = 3, 0, []

    def contexts(n):  # with a constant feature, and one that nearly is
        return np.c_[rng.normal(1, 2, (n, dim)), np.full(n, 0.1), rng.normal(0, 1e-8, n)]

    for step in range(150):
        arms = pair[0].arms
        calls = ["fit", "partial_fit", "add_arm", "remove_arm", "warm_start"]
        call = rng.choice(calls, p=[0.05, 0.45, 0.25, 0.1, 0.15]) if step else "fit"
        if call == "add_arm" or (call == "remove_arm" and len(arms) < 4):
            call, arguments = "add_arm", [label(5 + step)]
        elif call == "remove_arm":
            arguments = [arms[rng.integers(len(arms))]]
            removed += arguments
        elif call == "warm_start":
            features = {arm: rng.normal(size=3).tolist() for arm in arms} | {arms[1]: [0, 0, 0]}
            arguments = [features, float(rng.choice([0, 0.3, 0.5, 1]))]
        else:
            dim = rng.integers(1, 5) if call == "fit" else dim
            n, pool = rng.choice([1, 2, 9]), arms + removed
            decisions = [pool[i] for i in rng.integers(len(pool), size=n)]
            arguments = [decisions, rng.normal(size=n), contexts(n)]
        cold = len(pair[0].cold_arms)
        for mab in pair:
            getattr(mab, call)(*arguments)
        warmed += call == "warm_start" and len(pair[0].cold_arms) < cold
        assert_same(*pair, contexts(rng.choice([1, 4])))
    assert warmed > 3


@pytest.mark.parametrize("alpha", [0, 2.5])
def test_trained_arms_match_at_any_ridge(real, alpha):
    rng = np.random.default_rng(2)
    policy = real.LearningPolicy.LinUCB(alpha, l2_lambda=3.0)  # the adapter takes theirs too
    pair = MAB([0, 1, 2], policy), real.MAB([0, 1, 2], policy)
    log = np.arange(60) % 3, rng.random(60), rng.normal(size=(60, 4))
    for mab in pair:
        mab.partial_fit(*log)
    assert_same(*pair, rng.normal(size=(50, 4)))
    assert pair[0].learning_policy == pair[1].learning_policy


def test_a_series_is_a_row_or_a_column(real):
    series = pd.Series([1.0, 2.0])
    for decisions in [1], [1, 2]:
        pair = [cls([1, 2], real.LearningPolicy.LinUCB()) for cls in (MAB, real.MAB)]
        for mab in pair:
            mab.fit(decisions, [1.0] * len(decisions), series)
        assert pair[0].predict(series) == pair[1].predict(series)


@pytest.mark.parametrize("batch_size", [0, 10])
def test_simulator(real, batch_size):
    from mabwiser.simulator import Simulator

    rng = np.random.default_rng(3)
    ours = MAB([0, 1, 2], LearningPolicy.LinUCB(alpha=0.5))
    theirs = real.MAB([0, 1, 2], real.LearningPolicy.LinUCB(alpha=0.5))
    log = rng.integers(3, size=200), rng.random(200), rng.normal(size=(200, 4))
    bandits = [("ours", ours), ("theirs", theirs)]
    run = Simulator(bandits, *log, test_size=0.3, batch_size=batch_size)
    run.run()
    assert ours._model.rounds.sum() == (200 if batch_size else 140)
    assert run.bandit_to_predictions["ours"] == run.bandit_to_predictions["theirs"]
    got, want = (table(run.bandit_to_expectations[name]) for name in ("ours", "theirs"))
    assert_allclose(got, want, rtol=1e-9)


def test_an_untrained_arm_has_the_textbook_bonus():
    bounds = fitted(alpha=3, l2_lambda=4).predict_expectations([[3, 4]])
    assert bounds["c"] == pytest.approx(3 * 5 / 2)


def test_any_hashable_labels():
    arms = [1, "1", 2.5, (0, "a")]
    mab = MAB(arms, LearningPolicy.LinUCB(alpha=0))
    mab.fit(arms, [1] * 4, np.eye(4))
    assert mab.predict(np.eye(4)) == arms
    assert mab.predict(np.empty((0, 4))) == []


def test_the_list_of_arms_refuses_a_change_that_would_be_lost():
    mab = fitted()
    for change in (
        lambda arms: arms.remove("a"),
        lambda arms: arms.append("d"),
        np.random.default_rng(0).shuffle,
    ):
        with pytest.raises(TypeError, match="add_arm or remove_arm"):
            change(mab.arms)
    for arms in mab.arms.copy(), copy.deepcopy(mab.arms), pickle.loads(pickle.dumps(mab.arms)):
        arms.append("d")
        assert arms == [*mab.arms, "d"] == ["a", "b", "c", "d"]


@pytest.mark.parametrize("scale", [False, True])
def test_copies_continue(scale):
    mab = fitted(scale=scale)
    twins = [mab, copy.deepcopy(mab), pickle.loads(pickle.dumps(mab))]
    for twin in twins:
        twin.partial_fit(["c"], [1], [[2, 2]])
    first, *rest = (twin.predict_expectations(X) for twin in twins)
    assert rest == [first, first]


def test_a_large_scaled_batch_is_its_rows():
    x = np.random.default_rng(4).normal(size=(100_000, 2))
    mab = fitted(scale=True)
    assert mab.predict(x)[::5000] == [mab.predict(row[None]) for row in x[::5000]]


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("call", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    ("rewards", "contexts", "error", "words"),
    [
        ([1, 1], [[1, 1], [1, np.nan]], ValueError, "row 1"),
        ([1, np.inf], X[:2], ValueError, "reward"),
        ([1, 1], [[1, 1], [1, 1e200]], ValueError, "large|overflow"),
        ([1], X[:2], ValueError, "rewards"),
        ([1, 1], None, ValueError, "contexts"),
        ([1, 1], [1, 2], ValueError, "shape"),
        ([1, 1], [[1, 2], [3]], ValueError, "one length"),
        ([1, 1], [["1", "2"], ["3", "4"]], TypeError, "real"),
        ([1, 1], [[1, None], [3, 4]], ValueError, "NoneType. in row 0, column 1"),
        ([1, 1], X[:2] * 1j, TypeError, "complex"),
        ([1, 1], np.ma.masked_equal(X[:2], 1), TypeError, "masked"),
        ([1, 1], list(np.ma.masked_equal(X[:2], 1)), TypeError, "masked"),
    ],
)
def test_bad_rows_lose_nothing(scale, call, rewards, contexts, error, words):
    mab = fitted(scale=scale)
    before = pickle.dumps(mab)
    with pytest.raises(error, match=words):
        getattr(mab, call)(["a", "c"], rewards, contexts)
    assert pickle.dumps(mab) == before


@pytest.mark.parametrize("scale", [False, True])
def test_columns_are_checked(scale):
    frame = pd.DataFrame(X, columns=["u", "v"])
    mab = pickle.loads(pickle.dumps(fitted(frame, scale=scale)))
    assert mab.predict(frame) == mab.predict(X) == mab.predict(pd.DataFrame(X))
    for wrong in frame[["v", "u"]], frame.rename(columns={"v": "w"}), frame.iloc[0][::-1]:
        with pytest.raises(ValueError, match="columns"):
            mab.predict(wrong)
    with pytest.raises(ValueError, match="columns"):
        mab.partial_fit(["a"] * 3, [1] * 3, frame[["v", "u"]])
    mab.fit(pd.Series(["c"] * 3, dtype="string"), pd.Series([1] * 3), frame[["v", "u"]])
    assert mab.cold_arms == ["a", "b"]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: MAB([1], "greedy"), TypeError, "(?i)learning.policy"),
        (lambda: MAB([1], LearningPolicy.LinGreedy(1.5)), ValueError, "epsilon"),
        (lambda: MAB([1], LearningPolicy.LinTS(), seed=0.5), TypeError, "seed"),
        (lambda: MAB([1, 1.0], LearningPolicy.LinUCB()), ValueError, "distinct"),
        (lambda: MAB([1], LearningPolicy.LinUCB()).predict(X), RuntimeError, "fit"),
        (lambda: fitted(l2_lambda=0), ValueError, "l2_lambda"),
        (lambda: fitted(alpha=-1), ValueError, "alpha"),
        (lambda: fitted().add_arm("d", binarizer=bool), ValueError, "binarizer"),
        (lambda: fitted().add_arm(np.nan), ValueError, "NaN"),
        (lambda: fitted().remove_arm("d"), ValueError, "'d'"),
        (lambda: fitted().predict([[np.nan, 1]]), ValueError, "context"),
        (lambda: fitted(scale=True).predict([[1]]), ValueError, "shape"),
        (lambda: fitted().warm_start({"a": [1]}, 0.5), ValueError, "arm_to_features"),
        (lambda: fitted().warm_start({}, 1.5), ValueError, "distance_quantile"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call()


class Tagged(MAB):
    __slots__ = ("tag",)


def test_a_subclass_s_slots_are_pickled():
    mab = Tagged([1, 2], LearningPolicy.LinUCB())
    mab.tag = "kept"
    assert pickle.loads(pickle.dumps(mab)).tag == copy.deepcopy(mab).tag == "kept"
