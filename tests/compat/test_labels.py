"""Every row of a log reaches its arm or is refused, and an arm comes back as it was given."""

import pickle
from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from linucb.compat import contextualbandits
from linucb.compat.mabwiser import MAB, LearningPolicy

PRICES = [9.99, 19.99]
DAYS = np.array(["2020-01-01", "2021-01-01"], "M8[D]")
INSTANTS = DAYS.astype("M8[ns]")
HUGE = np.array([1, 2**64 - 1], np.uint64)


def mab(arms, **settings):
    return MAB(arms, LearningPolicy.LinUCB(alpha=0, **settings))


def fitted(arms):
    policy = mab(arms)
    policy.fit(arms, [1, 1], np.eye(2))
    return policy


@pytest.mark.parametrize(
    ("arms", "played"),
    [
        (PRICES, np.float32(PRICES)),
        (PRICES, np.float16(PRICES)),
        (PRICES, list(np.float32(PRICES))),
        (PRICES, pd.Series(PRICES, dtype="float32")),
        (PRICES, pd.Series(PRICES, dtype="float32").astype("category")),
        (PRICES, pa.array(PRICES, pa.float32())),
        ([1, 2], np.float32([1, 2])),
        (list(DAYS), DAYS),
        (list(DAYS), INSTANTS),
        (list(DAYS), DAYS.tolist()),
        (list(DAYS), pd.Series(INSTANTS)),
        (list(INSTANTS), INSTANTS),
        (DAYS.tolist(), DAYS),
        (list(pd.Series(INSTANTS)), INSTANTS),
        ([datetime(2020, 1, 1), datetime(2021, 1, 1)], pd.Series(INSTANTS)),
        (list(DAYS - DAYS[0]), INSTANTS - INSTANTS[0]),
        (HUGE.tolist(), HUGE),
        (list(HUGE), pd.Series(HUGE)),
    ],
)
def test_a_row_reaches_the_arm_that_it_equals(arms, played):
    online = contextualbandits.LinUCB(arms, fit_intercept=False)
    for policy, log in [
        (mab(arms), (played, [2, 4], np.eye(2))),
        (online, (np.eye(2), played, [2, 4])),
    ]:
        policy.fit(*log)
        assert_allclose([policy.coefficients[arm] for arm in arms], [[1, 0], [0, 2]])


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("call", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    ("played", "words"),
    [
        (["1", "2"], r"the arms, \[1, 2\], got '1' in row 0"),
        ([1, "2"], "'2' in row 1"),
        ([3, 4], "3 in row 0"),
        ([1, (1, 2)], "row 1"),
        ([1, None], "None in row 1"),
        (np.array([1, np.nan]), "nan.? in row 1"),
        (pd.array([1, None]), "<NA> in row 1"),
        (pd.Series([1, None], dtype="category"), "nan.? in row 1"),
        (np.float32([1, 2.000001]), "row 1"),
    ],
)
def test_a_decision_that_is_no_arm_is_refused(scale, call, played, words):
    policy = mab([1, 2], scale=scale)
    policy.fit([1, 2], [1, 1], np.eye(2))
    before = pickle.dumps(policy)
    with pytest.raises(ValueError, match=words):
        getattr(policy, call)(played, [1, 1], np.eye(2))
    assert pickle.dumps(policy) == before


@pytest.mark.parametrize(
    ("arms", "dtype"),
    [([0.1, 0.1 + 1e-12], "f4"), ([2**24, 2**24 + 1], "f4"), ([2**60, 2**60 + 1], "f8")],
)
@pytest.mark.parametrize("form", [list, np.array])
def test_a_rounded_decision_that_fits_two_arms_is_refused(form, arms, dtype):
    with pytest.raises(ValueError, match="row 0"):
        mab(list(form(arms))).fit(np.array(arms, dtype), [1, 1], np.eye(2))


@pytest.mark.parametrize("form", [list, np.array, pd.Series])
@pytest.mark.parametrize("items", [[1, 2, 3], ["a", "b", "c"], [2**60, 2**60 + 1, 2**60 + 2]])
def test_the_rows_of_other_items_are_skipped(form, items):
    policy = mab(items[1:])
    policy.fit(form(items), [9, 2, 4], [[1, 1], [1, 0], [0, 1]])
    assert_allclose(list(policy.coefficients.values()), [[1, 0], [0, 2]])


@pytest.mark.parametrize("spelling", ["News", "news ", b"news"])
def test_another_spelling_of_an_arm_is_not_another_item(spelling):
    with pytest.raises(ValueError, match="row 1"):
        mab(["news", "sport"]).fit(["sport", spelling], [1, 1], np.eye(2))


@pytest.mark.parametrize(
    "table", [pd.DataFrame, pa.table, lambda data: pytest.importorskip("polars").DataFrame(data)]
)
@pytest.mark.parametrize("arms", [["a", "b"], [2**60, 2**60 + 1]])
def test_actions_may_be_a_table_of_one_column(table, arms):
    policy = contextualbandits.LinUCB(arms, fit_intercept=False)
    policy.fit(np.eye(2), table({"a": arms}), table({"r": [2, 4]}))
    assert_allclose(list(policy.coefficients.values()), [[1, 0], [0, 2]])


@pytest.mark.parametrize("form", [list, np.float32])
def test_the_rows_of_a_removed_arm_are_skipped_until_it_returns(form):
    policy, log = fitted(PRICES), (form(PRICES), [2, 4], np.eye(2))
    policy.remove_arm(log[0][0])
    policy = pickle.loads(pickle.dumps(policy))
    policy.fit(*log)
    policy.partial_fit(log[0][:1], [9], [[1, 1]])
    assert policy.arms == [19.99]
    assert_allclose(policy.coefficients[19.99], [0, 2])
    policy.add_arm(9.99)
    policy.partial_fit(*log)
    assert_allclose(policy.coefficients[9.99], [1, 0])


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(
    ("arms", "kind"),
    [
        (np.array([1, 2]), int),
        (HUGE, int),
        (np.float32(PRICES), float),
        (np.array(["a", "b"]), str),
        (np.array([True, False]), bool),
        (DAYS, date),
        (INSTANTS, np.datetime64),
    ],
)
def test_a_prediction_is_a_plain_value_that_can_be_learned(scale, arms, kind):
    policy = mab(list(arms), scale=scale)
    policy.fit(arms[[1, 1]], [0, 1], [[-1], [1]])
    arm = policy.predict([[1]])
    assert arm == arms[1]
    assert {type(each) for each in [arm, *policy.predict([[1], [-1]])]} == {kind}
    policy.fit([arm], [1], [[1]])
    assert policy.cold_arms == [arms[0]]


@pytest.mark.parametrize("names", [["a\0", "a"], [2**53 + 1, 0.5], [1, 2**63], INSTANTS])
def test_names_come_back_unchanged(names):
    policy = contextualbandits.LinUCB(names, alpha=0).fit(np.eye(2), names, [1, 1])
    assert repr(policy.predict(np.eye(2)).tolist()) == repr(list(names))
