import copy
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from linucb.compat.coba import LinUCBLearner

ACTIONS = [[5, 7], [1, 0]]


@pytest.fixture
def real():
    return pytest.importorskip("coba", reason="needs the `peers` extra")


def trained(context=(2, 3)):
    learner = LinUCBLearner()
    learner.learn(context, ACTIONS[0], 1.0, 1.0)
    return learner


@pytest.mark.parametrize(
    "features",
    [
        [1, "a", "ax"],
        ["a"],
        "a",
        [1, 2, "x", "xxa", "aa"],
        ["a", "a", "ax", "xa"],
        [0.5, "aaa", "ax"],
    ],
)
@pytest.mark.parametrize(("nx", "na"), [(3, 2), (None, 3), ((), ()), (0, 2)])
def test_mixed_calls_match(real, features, nx, na):
    rng = np.random.default_rng(1)
    ours, theirs = (cls(0.6, features, seed=4) for cls in (LinUCBLearner, real.LinUCBLearner))
    for _ in range(100):
        context = None if nx is None else rng.uniform(-1, 1, nx).tolist()
        actions = [rng.uniform(-1, 1, na).tolist() for _ in range(rng.integers(1, 6))]
        actions += copy.deepcopy(actions[: rng.integers(3)])  # exact ties
        action, probability = ours.predict(context, actions)
        their_action, their_probability = theirs.predict(context, actions)
        assert action == their_action
        rows = np.array([theirs._X_encoder.encode(x=context or [], a=a) for a in actions])
        want = rows @ theirs._theta + 0.6 * np.sqrt(np.sum(rows @ theirs._A_inv * rows, axis=1))
        assert_allclose(ours._model.bounds(context, actions), want, 1e-9, 1e-9)
        assert probability == 1 / actions.count(action)
        if actions.count(action) == 1:  # the original's BLAS may round equal rows apart
            assert probability == their_probability
            assert ours.score(context, actions, actions[0]) == theirs.score(
                context, actions, actions[0]
            )
        reward = rng.normal()
        for learner in ours, theirs:
            learner.learn(context, action if reward > -1 else actions[0], reward, probability)
    assert ours.params == theirs.params


@pytest.mark.parametrize("seed", [0, 1, -5, 2**70 + 1, np.int64(7), np.uint8(3), 2.0, 1.5, "run 4"])
def test_ties_fall_the_same_way(real, seed):
    ours, theirs = (cls(seed=seed) for cls in (LinUCBLearner, real.LinUCBLearner))
    for k in list(range(1, 12)) * 20:
        actions = [tuple(row) for row in np.eye(11)[:k].tolist()]
        assert ours.predict([1], actions) == theirs.predict([1], actions)
    assert ours.params == theirs.params


@pytest.mark.parametrize("action_features", [0, 3])
def test_experiment(real, action_features):
    environments = real.Environments.from_linear_synthetic(
        300, n_actions=3, n_context_features=3, n_action_features=action_features
    )
    learners = [LinUCBLearner(), real.LinUCBLearner()]
    result = real.Experiment(environments, learners).run(quiet=True)
    ours, theirs = (list(result.interactions.where(learner_id=i)["reward"]) for i in (0, 1))
    assert len(ours) == 300
    assert ours == theirs


@pytest.mark.parametrize("features", ["a", "ax"])
def test_a_string_of_features_is_its_letters(real, features):
    rng = np.random.default_rng(4)
    pair = LinUCBLearner(features=features), real.LinUCBLearner(features=features)
    for context, *actions in rng.normal(size=(50, 4, 2)).tolist():
        action, probability = pair[0].predict(context, actions)
        assert (action, probability) == pair[1].predict(context, actions)
        for learner in pair:
            learner.learn(context, action, action[0] + context[1], probability)


@pytest.mark.parametrize(
    ("features", "same"),
    [([1, 1, "a", "ax"], [2, "a", "ax"]), ([1, "a", "ax", "a"], [1, "a", "ax"])],
)
def test_constants_add_up_and_words_count_once(features, same):
    pair = LinUCBLearner(features=features), LinUCBLearner(features=same)
    for learner in pair:
        learner.learn([2, 3], [5, 7], 1, 1)
    assert len(pair[0].coefficients) == 7
    assert pair[0].coefficients == pair[1].coefficients


@pytest.mark.parametrize("form", [list, lambda values: dict(enumerate(values))])
def test_the_coefficients_give_the_estimate(rng, form):
    learner = LinUCBLearner(alpha=0, features=[3, "x", "ax", "xa", "xaa"])
    assert learner.coefficients == {}
    for x, a in rng.normal(size=(30, 2, 2)):
        learner.learn(form(x), form(a), rng.random(), 1)
    terms = learner.coefficients.items()
    estimate = sum(c * x[list(of_x)].prod() * a[list(of_a)].prod() for (of_x, of_a), c in terms)
    assert learner._model.bounds(form(x), [form(a)]) == pytest.approx([estimate], rel=1e-12)


def test_encoding():
    x = np.array([1, 5, 7, 10, 15, 14, 21])
    want = x @ x / (1 + x @ x) + math.sqrt(x @ x / (1 + x @ x))
    assert trained()._model.bounds([2, 3], ACTIONS)[0] == pytest.approx(want, rel=1e-12)


@pytest.mark.parametrize("features", [[1, "a", "ax"], [2, "x", "xxa", "aa"]])
def test_sparse_features_equal_dense_ones(features):
    rng = np.random.default_rng(2)
    dense, sparse = LinUCBLearner(features=features), LinUCBLearner(features=features)
    colours, words = ["red", "green", "blue"], ["u", "v", "w", 3]
    for step in range(150):
        x = rng.normal(size=4) * (rng.random(4) < 0.7) * (np.arange(4) <= step // 20)
        context = {words[j]: x[j] for j in rng.permutation(4) if x[j]}
        action, probability = dense.predict(x, np.eye(3))
        colour = colours[action.argmax()]
        assert sparse.predict(context, colours) == (colour, probability)
        want = dense._model.bounds(x, np.eye(3))
        assert_allclose(sparse._model.bounds(context, colours), want, 1e-9, 1e-9)
        reward = rng.normal()
        dense.learn(x, action, reward, probability)
        sparse.learn(context, colour, reward, probability)


def test_untried_one_hot_actions_tie():
    rng, actions = np.random.default_rng(3), np.eye(9)
    learner = LinUCBLearner()
    for tried in range(8):
        context = rng.random(5)
        assert learner.score(context, actions, actions[8]) == 1 / (9 - tried)
        learner.learn(context, actions[tried], -9, 1)


def test_a_first_context_of_zero_is_a_context():
    learner = LinUCBLearner(alpha=0)
    learner.predict(0, [-1, 1])
    learner.learn(1, 1, 1.0, 1)
    learner.learn(-1, 1, -1.0, 1)
    assert [learner.predict(x, [-1, 1])[0] for x in (-1, 1)] == [-1, 1]


@pytest.mark.parametrize("context", [[2, 3], {"u": 2, "v": "k"}, None])
def test_copies_continue(context):
    learner = trained(context)
    twins = [learner, copy.deepcopy(learner), pickle.loads(pickle.dumps(learner))]
    for twin in twins:
        twin.learn(context, ACTIONS[1], 1.0, 1.0)
    first, *rest = ((t._model.bounds(context, ACTIONS).tolist(), t._draw) for t in twins)
    assert rest == [first, first]


@pytest.mark.parametrize(
    ("first", "call", "error", "words"),
    [
        ([2, 3], lambda p: p.learn([2], [1, 1], 1, 1), ValueError, "context must have 2"),
        ([2, 3], lambda p: p.predict([2, 3], [[1], [1, 2, 3]]), ValueError, "action must have 2"),
        ([2, 3], lambda p: p.predict([2, 3], [{0: 1, 1: 1}]), TypeError, "named"),
        ([2, 3], lambda p: p.learn([2, "3"], [1, 1], 1, 1), TypeError, r"context\[1\]"),
        ([2, 3], lambda p: p.learn([2, math.nan], [1, 1], 1, 1), ValueError, "NaN|finite"),
        ([2, 3], lambda p: p.predict([2, 3], []), ValueError, "actions"),
        ([2, 3], lambda p: p.predict([2, 3], None), TypeError, "actions"),
        ([2, 3], lambda p: p.score([2, 3], ACTIONS, [0, 0]), ValueError, "one of"),
        (None, lambda p: p.predict([2], ACTIONS), ValueError, "context"),
        ({"u": 1}, lambda p: p.learn({"v": 1}, [1, 1], math.nan, 1), ValueError, "reward"),
        ({"u": 1}, lambda p: p.learn({"v": None}, [1, 1], 1, 1), TypeError, "'v'"),
        (None, lambda p: LinUCBLearner(alpha=math.inf), ValueError, "alpha"),
        (None, lambda p: LinUCBLearner(features=["ab"]), ValueError, "'ab'"),
        (None, lambda p: LinUCBLearner().predict([1] * 99, [[1] * 99]), ValueError, "8,192"),
    ],
)
def test_refusals_lose_nothing(first, call, error, words):
    learner = trained(first)
    before = pickle.dumps(learner)
    with pytest.raises(error, match=words):
        call(learner)
    assert pickle.dumps(learner) == before
