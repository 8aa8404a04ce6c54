"""The adapters read the objects of other libraries as the policies do."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from linucb.compat import coba, contextualbandits, mabwiser, river

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X = np.array([[1.0, 2.0], [3.0, 1.0], [0.0, 1.0]])
A, R = [2, 0, 2], [1.0, 0.5, 2.0]
COLUMNS = {
    "categorical": pd.Categorical,
    "chunked": lambda v: pa.chunked_array([pa.array(v).dictionary_encode()]),
    "arrow scalars": lambda v: list(pa.array(v)),
    "polars": lambda v: pytest.importorskip("polars").Series(v),
    "tensor": lambda v: pytest.importorskip("torch").tensor(v),
    "0-d tensors": lambda v: list(pytest.importorskip("torch").tensor(v)),
}


def mab():
    return mabwiser.MAB([0, 1, 2], mabwiser.LearningPolicy.LinUCB())


def online():
    return contextualbandits.LinUCB(3, random_state=0)


def answers(form):
    first, second, third, fourth = mab(), online(), river.LinUCBDisjoint(), coba.LinUCBLearner()
    first.fit(form(A), form(R), X)
    second.fit(X, form(A), form(R))
    for x, arm, reward in zip(X.tolist(), form(A), form(R), strict=True):
        third.update(arm, dict(enumerate(x)), reward)
        fourth.learn(form(x), form(x[::-1]), reward, None)
    return [
        first.predict_expectations(X),
        second.decision_function(X).tolist(),
        third._bounds(list(form([0, 1, 2])), {0: 1.0}).tolist(),
        third.ranking,
        [fourth.score(form([1.0, 1.0]), X, x) for x in X.tolist()],
    ]


@pytest.mark.parametrize("form", COLUMNS.values(), ids=COLUMNS)
def test_columns_give_the_plain_result(form):
    assert answers(form) == answers(list)


def test_nulls_are_refused_with_their_row():
    holed = pa.table({"a": pa.array([0, None, 1]).dictionary_encode()})
    for call in (
        lambda: mab().fit(A, holed["a"], X),
        lambda: mab().fit(A, R, holed),
        lambda: online().fit(X, holed["a"], R),
        lambda: online().fit(X, holed, R),
        lambda: online().fit(X, A, holed),
    ):
        with pytest.raises(ValueError, match="row 1"):
            call()


def test_the_index_of_a_single_context_names_its_features():
    row = pd.DataFrame(X, columns=["u", "v"]).iloc[1]
    arm, reward = pd.Series(A).iloc[[1]], pd.Series(R).iloc[[1]]
    policy = mab()
    policy.fit(arm, reward, row)
    assert policy.coefficients[0] == pytest.approx(0.5 * X[1] / 11)
    assert online().fit(row, arm, reward).coefficients[0][:2] == pytest.approx(0.5 * X[1] / 12)


def test_a_repeated_feature_is_refused():
    context = pd.Series([1.0, 2.0], ["u", "u"])
    with pytest.raises(ValueError, match="'u' twice"):
        river.LinUCBDisjoint().update("a", context, 1.0)
    with pytest.raises(ValueError, match="'u' twice"):
        coba.LinUCBLearner().learn(context, "a", 1.0, None)


def test_a_table_is_not_a_list_of_actions():
    with pytest.raises(TypeError, match="actions must be a list of actions, got Table"):
        coba.LinUCBLearner().predict([1], pa.table({"u": [1, 2], "v": [3, 4]}))


@pytest.mark.parametrize("call", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    ("make", "log"),
    [
        (mab, {"decisions": pd.Series(A), "rewards": pd.Series(R), "contexts": pd.DataFrame(X)}),
        (online, {"X": pd.DataFrame(X), "a": pd.Series(A), "r": pd.DataFrame(R)}),
    ],
)
def test_indexes_in_different_orders_are_refused(call, make, log):
    policy = make()
    policy.fit(**log)
    before = pickle.dumps(policy)
    for first, second in itertools.combinations(log, 2):
        given = {name: value.to_numpy() for name, value in log.items()}
        given |= {first: log[first], second: log[second][::-1]}
        with pytest.raises(ValueError, match=f"^{first} and {second} "):
            getattr(policy, call)(**given)
        assert pickle.dumps(policy) == before


@pytest.mark.parametrize("index", [[6, 7, 8], ["x", "y", "z"]])
def test_indexes_with_other_labels_are_refused(index):
    rewards = pd.Series(R, index)
    with pytest.raises(ValueError, match="decisions and rewards must have the same labels"):
        mab().fit(pd.Series(A, [5, 6, 7]), rewards, X)
    with pytest.raises(ValueError, match="X and r must have the same labels"):
        online().fit(pd.DataFrame(X, [5, 6, 7]), A, rewards)


def test_warm_start_compares_the_features_of_its_arms():
    row = pd.Series({"u": 1.0, "v": 2.0})
    with pytest.raises(ValueError, match="the entries of arm_to_features"):
        mab().warm_start({0: row, 1: row, 2: row[::-1]}, 0.5)


def test_an_interrupt_in_a_feature_is_not_lost():
    class Interrupted:
        pending = True

        def __float__(self):
            if self.pending:
                self.pending = False
                raise KeyboardInterrupt
            return 1.0

    with pytest.raises(KeyboardInterrupt):
        river.LinUCBDisjoint().update("a", {"u": Interrupted()}, 1.0)


@pytest.mark.parametrize(
    "call", [contextualbandits.LinUCB, lambda arms: river.LinUCBDisjoint().pull(arms, {})]
)
def test_a_table_or_a_huge_range_is_not_a_list_of_arms(call):
    with pytest.raises(TypeError, match="pass one column"):
        call(pd.DataFrame({"name": ["x", "y"], "price": [1, 2]}))
    with pytest.raises(ValueError, match="GB of memory"):
        call(pd.RangeIndex(10**12))


def test_one_long_name_does_not_pad_the_others():
    policy = contextualbandits.LinUCB(["a" * 10_000, "b"])
    assert policy.predict(np.ones((100, 2))).nbytes == 800
