"""A refused call names its cause, and leaves the policy as it was, random stream included."""

import dataclasses
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from linucb import Crossed, LinTS, LinUCB, VectorLinUCB
from policies.table import EVERYTHING, KEYWORDS, LINEAR, NAMED, VECTOR, cases, each, policies
from support import refused

DECIDING = ["select", "top_k", "choose", "probabilities"]


def call(policy, name, **keywords):
    return getattr(policy, name)(**({"k": 2} if name == "top_k" else {}) | keywords)


@each(cases(rows=[EVERYTHING]))
@pytest.mark.parametrize("name", DECIDING)
def test_bad_options_of_a_decision(rng, case, name):
    policy, offer = case.trained(), case.offer(rng)
    six = "all 6 arms, got" if case.kind in NAMED else "available must have 6 flags"
    rows = [
        ({"available": [0, 1, 1, 1, 1, 1]}, TypeError, "available must be booleans"),
        ({"available": [True, False]}, ValueError, six),
        ({"available": []}, ValueError, six),
        ({"available": np.ones(18, bool)}, ValueError, six),
        ({"available": sparse.csr_array([[True] * 6])}, TypeError, "available must be a dense"),
        ({"exclude": 1}, TypeError, "exclude must be a collection"),
        ({"exclde": [1]}, TypeError, "unexpected keyword argument 'exclde'"),
    ]
    if case.kind in NAMED:
        rows += [
            ({"exclude": ["z"]}, KeyError, "no arm 'z'"),
            ({"exclude": "ab"}, TypeError, "collection of labels"),
        ]
    else:
        rows += [
            ({"exclude": [1, 6]}, ValueError, "exclude must hold row numbers from 0 to 5, got 6"),
            ({"exclude": [-1]}, ValueError, "got -1"),
            ({"exclude": [True, False]}, TypeError, "exclude must be an integer"),
            ({"exclude": np.array([True, False])}, TypeError, "exclude must be an integer"),
            ({"exclude": [1.0]}, TypeError, "exclude must be an integer"),
            ({"exclude": ["0"]}, TypeError, "exclude must be an integer"),
            ({"exclude": pd.DataFrame([2])}, ValueError, "exclude must have shape"),
        ]
    if case.kind not in VECTOR:
        rows += [({"members": 0}, TypeError, "members")]
    if case.decisions:
        masks = np.arange(6) < [[6], [1], [6]]
        each_row = "a row for each context" if case.kind in NAMED else "available must have 3 rows"
        rows += [
            ({"available": masks[:2]}, ValueError, each_row),
            ({"available": masks, "exclude": [0]}, ValueError, "row 1 .* 0 arms"),
        ]
        rows += [({"available": masks}, ValueError, "row 1 .* 1 arms")] * (name == "top_k")
    elif case.kind not in NAMED:
        rows += [({"available": [[True] * 6]}, ValueError, r"available must have shape \(K,\)")]
    if name == "top_k":
        rows += [
            ({"k": 0}, ValueError, "k must be (at least 1|between 1 and 6), got 0"),
            ({"k": 1.5}, TypeError, "k must be an integer"),
            ({"k": None}, TypeError, "k must be an integer"),
        ]
    elif not (case.kind in NAMED and case.decisions):
        rows += [
            ({"available": [False] * 6}, ValueError, "no arm is left"),
            ({"exclude": range(6)}, ValueError, "no arm is left"),
        ]
    if name in ("choose", "probabilities"):
        rows += [({"draws": 0}, ValueError if case.draws else TypeError, "draws")]
    for options, error, message in rows:
        with refused(policy, error, message):
            call(policy, name, **offer | options)
    assert case.play(policy, 3) == case.play(case.trained(), 3)


@pytest.mark.parametrize("name", DECIDING)
@pytest.mark.parametrize("row", [[0.2, 0.9, 0.1], np.ones(3), np.ones(3, "f4"), np.ones(3, int)])
def test_a_lone_feature_vector_is_no_offer(name, row):
    policies = (LinUCB(3), {}), (LinTS(3), {}), (VectorLinUCB(3, 2), {"members": 1})
    for policy, options in policies:
        with refused(policy, ValueError, r"arms must have shape \(K, d\)"):
            call(policy, name, arms=row, **options)


DENSE = ["array", "stack", "array for members", "stack for members", "array for one member"]


@each(cases(rows=[EVERYTHING], forms=DENSE), cases(NAMED, [EVERYTHING]))
@pytest.mark.parametrize(("bad", "word"), [(np.nan, "NaN"), (np.inf, "inf")])
def test_a_bad_last_feature_of_an_offer(rng, case, bad, word):
    policy, offer = case.trained(), case.offer(rng)
    for key in offer.keys() & {"arms", "context", "shared"}:
        features = offer[key].copy()
        features.flat[-1] = bad
        *first, column = np.subtract(features.shape, 1)
        place = ["row 0", "row {}", "row {}, arm {}"][len(first)].format(*first)
        not_finite = f"^{key} must be finite, got {word} in {place}, column {column}"
        too_few = f"^{key} must have {column + 1} features, got {column}"
        for name in DECIDING + case.scores:
            for given, message in (features, not_finite), (offer[key][..., 1:], too_few):
                with refused(policy, ValueError, message):
                    call(policy, name, **offer | {key: given})


@each(policies(rows=["ridge", "noise + prior matrix + discount 0.9"]))
@pytest.mark.parametrize("n", [4, 200])
def test_a_bad_last_row(rng, case, n):
    policy, x = case.trained(), "context" if case.kind in NAMED else "x"
    changes = [
        ({x: np.nan}, f"{x} must be finite, got NaN in row {n - 1}"),
        ({"reward": np.nan}, f"reward must be finite, got NaN in row {n - 1}"),
        ({"reward": np.inf}, f"reward must be finite, got inf in row {n - 1}"),
        ({"weight": -1}, f"weight must be finite and at least 0, got -1 in row {n - 1}"),
        ({"weight": np.nan}, "weight must be finite"),
        ({x: 1e76}, "overflow"),
        ({"reward": 1e76}, "overflow"),
        ({"reward": 1e200}, "overflow"),
        ({x: 1e10, "weight": 1e140}, "overflow"),
    ]
    if case.kind == "HybridLinUCB":
        changes += [({"shared": np.nan}, f"shared must be finite, got NaN in row {n - 1}")]
    if case.kind in VECTOR:
        changes += [({"members": 3}, "from 0 to 2, got 3")]
    for change, message in changes:
        rows = case.rows(rng, n) | {"weight": np.ones(n)}
        for name, value in change.items():
            rows[name].flat[-1] = value
        with refused(policy, ValueError, message):
            policy.update(**rows)
    with refused(policy, ValueError, f"reward must have {n} values"):
        policy.update(**case.rows(rng, n) | {"reward": np.ones(3)})


@each(policies(rows=["alpha", "noise + prior matrix"]))
def test_bad_merges_and_shares_to_keep(case):
    policy, settings = case.trained(), case.settings
    others = [
        (policy, ValueError, "shares rows"),
        (dataclasses.replace(case, dim=15).new(), ValueError, "other must have dim=4, got 15"),
    ]
    for stranger in policies(KEYWORDS.keys() - {case.kind}, ["ridge"]):
        others += [(stranger.new(), TypeError, f"other must be a {case.kind}")]
    if "prior_mean" in settings:
        for name in ("prior_mean", "prior_precision"):
            for value in (None, settings[name] * (1 + 1e-12)):
                others += [
                    (case.new(**{name: value}), ValueError, f"prior, but its {name} differs")
                ]
    else:
        others += [(case.new(ridge=2), ValueError, "same ridge")]
    for other, error, message in others:
        with refused(policy, error, message):
            policy.merge(other)
    for keep in (-0.1, 1.1, np.nan):
        with refused(policy, ValueError, "keep must be between 0 and 1"):
            policy.forget(keep)


def corrupt(**arrays):
    """A sparse identity matrix, with some of its arrays replaced."""
    rows = sparse.csr_array(np.eye(4))
    vars(rows).update({name: np.array(values) for name, values in arrays.items()})
    return rows


@each(policies(LINEAR, [EVERYTHING]))
@pytest.mark.parametrize(
    ("rows", "error", "message"),
    [
        (corrupt(data=[1, 1, np.nan, 1]), ValueError, "NaN in row 2, column 2"),
        (corrupt(indices=[0, 1, 2, 4]), ValueError, "an entry in column 4"),
        (corrupt(indices=[0, -1, 2, 3]), ValueError, "an entry in column -1"),
        (corrupt(indptr=[0, 2, 1, 3, 4]), ValueError, "indptr"),
        (corrupt(indptr=[0, 1, 2, 3, 5]), ValueError, "indptr"),
        (corrupt(indptr=[0, 1]), ValueError, "indptr"),
        (sparse.csr_array(np.ones((4, 5))), ValueError, "4 features, got 5"),
        (sparse.csr_array(np.eye(4) * 1j), TypeError, "real numbers, got complex"),
    ],
)
def test_bad_sparse_rows(case, rows, error, message):
    policy = case.trained()
    for method in (policy.select, partial(policy.update, reward=np.ones(4))):
        with refused(policy, error, message):
            method(rows)


# The calls that only some classes have. A policy has 4 features, and 3 members or the arms 0 to 5.
X, Y, ITEMS = np.ones((2, 4)), [1, 1], np.ones((4, 2))
TOO_MANY, INFINITE = np.broadcast_to(X[0], (2**57, 4)), [[1, 1], [1, np.inf]]
REVERSED = pd.Series(True, range(6))[::-1]
BAD_CALLS = {
    (ValueError, *LINEAR, *VECTOR): [
        (lambda p: p.select(X[:0]), "no arm is left"),
        (lambda p: p.mean(TOO_MANY), "memory"),
        (lambda p: p.select(Crossed([1, 2, 3], ITEMS)), "the user's 3 times the items' 2"),
        (lambda p: p.select(Crossed([1, np.nan], ITEMS)), "user must be finite, got NaN"),
        (lambda p: p.mean(Crossed([1, 1e200], ITEMS)), "user is too large"),
        (lambda p: p.select(Crossed([1, 0], INFINITE)), "inf in row 1, column 1"),
        (lambda p: p.select(Crossed([1, 0], ITEMS[:0])), "no arm is left"),
    ],
    (ValueError, *LINEAR): [
        (lambda p: p.mean(Crossed([1, 0], ITEMS), out=ITEMS.ravel()[:4]), "overlap"),
        (lambda p: p.mean(X[None], out=np.empty(2)), "out applies only"),
        (lambda p: p.select(np.ones((2, 0, 4))), "no arm is left"),
        (lambda p: p.update(X[None], Y), r"x must have shape .*got \(1, 2, 4\)"),
    ],
    (ValueError, *VECTOR): [
        (lambda p: p.select(np.ones((6, 2, 4))), r"\(3, K, d\)"),
        (lambda p: p.select(np.ones((3, 2, 4)), members=[0, 1]), r"\(2, K, d\)"),
        (lambda p: p.select(X, members=3), "from 0 to 2, got 3"),
        (lambda p: p.ucb(X, members=[0, -1]), "from 0 to 2, got -1"),
        (lambda p: p.top_k(X, 2, available=[[True, False]], members=[0]), "row 0 .* 1 arms"),
        (lambda p: p.ucb(X, out=np.empty(2)), "out applies only"),
        (lambda p: p.update(X, Y), "x must have 3 rows"),
        (lambda p: p.update(X[0], 1, members=3), "from 0 to 2, got 3"),
        (lambda p: p.update(X[:1], [1], members=[0, 1]), "x must have 2 rows"),
        (lambda p: p.update(X[0], 1.0), r"x must have shape \(m, d\)"),
        (lambda p: p.merge(VectorLinUCB(4, 4)), "other must have 3 policies"),
        (lambda p: p.grow(-1), "count must be between 0"),
        (lambda p: p.grow(2**50), "memory"),
    ],
    (ValueError, *NAMED): [(lambda p: p.add_arm(1), "1 is there already")],
    (KeyError, *NAMED): [(lambda p: p.remove_arm("z"), "no arm 'z'")],
    (TypeError, *NAMED): [(lambda p: p.merge(p.copy(), add_arms="no"), "add_arms must be a bool")],
    (ValueError, "DisjointLinUCB", "DisjointLinTS"): [
        (lambda p: p.update([0], X, Y), "arm must have 2 labels"),
        (lambda p: p.update(pd.DataFrame([[0, 1], [1, 0]]), X, Y), "arm must have shape"),
        (lambda p: p.select(X, per_arm=True), "all 6 arms, got 2"),
        (lambda p: p.select(X, available=REVERSED), "`arms` and available must"),
        (lambda p: p.top_k(X, 7), "between 1 and 6"),
        (lambda p: p.top_k(X[0], 2**60, fill=0), "memory"),
    ],
    (KeyError, "DisjointLinUCB", "DisjointLinTS"): [
        (lambda p: p.update([0, "z"], X, Y), "no arm 'z'"),
        (lambda p: p.update(6, X[0], 1), "no arm 6"),
    ],
    (TypeError, "DisjointLinUCB", "DisjointLinTS"): [
        (lambda p: p.update(3.0, X[0], 1), "string or an integer, got float"),
        (lambda p: p.update({0, 1}, X, Y), "in order, got set"),
        (lambda p: p.select(X[0], shared=X), "unexpected keyword"),
        (lambda p: p.top_k(X[0], 3, fill=0.5), "fill: a label"),
    ],
    (ValueError, "HybridLinUCB"): [
        (lambda p: p.select(X[0], np.ones((2, 5))), "shared must cover all 6"),
        (lambda p: p.update(0, X[0], [1, 2], 1), "shared must have 5 features"),
    ],
    (TypeError, "HybridLinUCB"): [(lambda p: p.select(X[0], None), "shared must be real numbers")],
}


@pytest.mark.parametrize(
    ("case", "bad_call", "error", "message"),
    [
        pytest.param(case, bad_call, error, message, id=f"{case.kind}-{message}")
        for (error, *kinds), rows in BAD_CALLS.items()
        for case in policies(kinds, ["epsilon + random ties"])
        for bad_call, message in rows
    ],
)
def test_other_bad_calls(case, bad_call, error, message):
    with refused(policy := case.trained(), error, message):
        bad_call(policy)


def test_the_worst_case_rule_refuses_long_rows():
    policy, other = LinUCB(2, noise=1, rule="worst_case"), LinUCB(2, noise=1)
    policy.update(np.float32([0.6, 0.8]), 1)
    policy.update([9, 9], 1, weight=0)
    other.update([1, 0.01], 1)
    with refused(policy, ValueError, "at most arm_bound=1 long"):
        policy.update([[1, 0], [1, 0.01]], [0, 0])
    with refused(policy, ValueError, "at most arm_bound=1 long"):
        policy.merge(other)


def test_overflow_is_caught_across_calls_and_the_largest_input_works():
    policy = LinUCB(2, alpha=1)
    policy.update([9e74, 1], 9e74)
    with pytest.raises(ValueError, match="overflow"):
        policy.update([9e74, 1], 1)
    assert policy.mean([1, 0]) == pytest.approx(1)
    assert policy.width([9e74, 1]) == pytest.approx(1)
