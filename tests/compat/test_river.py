import copy
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linucb.compat.river import LinUCBDisjoint


@pytest.fixture
def real():
    return pytest.importorskip("river.bandit", reason="needs the `peers` extra")


def trained(**settings):
    policy = LinUCBDisjoint(**settings)
    policy.update("a", {"u": 1, "v": 2}, 1.0)
    policy.update("b", {"u": 1}, 2.0)
    return policy


def outlook(policy):
    bounds = policy._bounds(["a", "b", "c"], {"u": 1, "v": 2, "w": 3})
    return bounds.tolist(), policy.ranking, dict(policy._counts)


@pytest.mark.parametrize(("alpha", "beta"), [(1.0, 1.0), (2.5, 0.4), (0.3, 6.0)])
def test_mixed_calls_match(real, alpha, beta):
    rng = np.random.default_rng(1)
    ours, theirs = (cls(alpha, beta, seed=7) for cls in (LinUCBDisjoint, real.LinUCBDisjoint))
    arms = []  # one list, changed in place
    for step in range(600):
        keys = [key for key in ("u", 1, ("v", 2), *range(2, 2 + step // 60)) if rng.random() < 0.8]
        context = {keys[i]: rng.normal() for i in rng.permutation(len(keys))} or {"u": 0}
        if step % 3 == 0:
            pool = ["a", 0.5, (1, 2), *range(step // 50)]
            arms[:] = [pool[i] for i in rng.permutation(len(pool))[:6]]
        posteriors = [theirs._bayes_lin_regs[arm].predict_dist_one(context) for arm in arms]
        assert_allclose(ours._bounds(arms, context), [p.mu + p.sigma for p in posteriors], 1e-9)
        arm = ours.pull(arms, context)
        assert arm == theirs.pull(arms, context)
        if rng.random() < 0.8:
            arm = arm if rng.random() < 0.8 else arms[0]
            reward = rng.normal()
            for policy in ours, theirs:
                policy.update(arm, context, reward)
    assert ours.ranking == theirs.ranking
    assert repr(ours) == repr(theirs)


@pytest.mark.parametrize("seed", range(30))
def test_one_hot_contexts_keep_their_ties(real, seed):
    rng, arms = np.random.default_rng(seed), list(range(5))
    ours, theirs = (cls(seed=seed) for cls in (LinUCBDisjoint, real.LinUCBDisjoint))
    for colour in rng.integers(6, size=150).tolist():
        arm, reward = ours.pull(arms, {colour: 1}), float(rng.random() < 0.4)
        assert arm == theirs.pull(arms, {colour: 1})
        for policy in ours, theirs:
            policy.update(arm, {colour: 1}, reward)


def test_an_empty_context_is_learned_apart_from_the_others():
    policy, played = trained(seed=0), []
    for _ in range(99):
        played.append(policy.pull(["a", "b"], {}))
        policy.update(played[-1], {}, float(played[-1] == "a"))
    wins = played.count("a")
    assert wins >= 98
    assert policy.coefficients["a"][()] == pytest.approx(wins / (wins + 1))
    assert_allclose(outlook(policy)[0], outlook(trained())[0], rtol=1e-12)


@pytest.mark.parametrize("arms", [["a", "a", "a", "b", "c", "b"], ["a", "a"]])
def test_an_arm_that_is_offered_twice_counts_once(real, arms):
    ours, theirs = (cls(seed=5) for cls in (LinUCBDisjoint, real.LinUCBDisjoint))
    for offer in [arms, ["x", "y"]] * 50:
        assert ours.pull(offer, {"u": 1}) == theirs.pull(offer, {"u": 1})


def test_coefficients():
    coefficients = trained().coefficients
    assert coefficients["a"] == pytest.approx({"u": 1 / 6, "v": 2 / 6})
    assert coefficients["b"] == pytest.approx({"u": 1, "v": 0})
    assert list(coefficients) == ["a", "b"]


def test_evaluate_offline(real):
    rng = np.random.default_rng(2)
    history = []
    for x, arm in zip(rng.normal(size=(900, 3)), rng.integers(3, size=900).tolist(), strict=True):
        history.append(([0, 1, 2], dict(zip("uvw", x, strict=True)), arm, x[arm]))
    (ours, rows), (theirs, their_rows) = (
        real.evaluate_offline(cls(seed=1), history) for cls in (LinUCBDisjoint, real.LinUCBDisjoint)
    )
    assert (ours.get(), rows) == (theirs.get(), their_rows)
    assert ours.get() / rows > 0.5  # a random policy earns 0


def test_reward_obj_and_clone(real):
    from river import stats

    policy = LinUCBDisjoint(alpha=2, reward_obj=stats.Sum(), burn_in=1, seed=3).clone()
    assert (policy.alpha, policy.burn_in, policy.seed) == (2, 1, 3)
    for arm, reward in ("a", 3), ("b", 2), ("b", 2):
        policy.update(arm, {"u": 1}, reward)
    assert policy.ranking == ["b", "a"]


def test_score_formula():
    alpha, beta = 2.0, 3.0
    row, x = np.array([1, 2, 0]), np.array([1, 2, 3])
    p = np.linalg.inv(alpha * np.eye(3) + beta * np.outer(row, row))
    want = beta * x @ p @ row + math.sqrt(1 / beta + x @ p @ x)
    assert outlook(trained(alpha=alpha, beta=beta))[0][0] == pytest.approx(want, rel=1e-12)


def test_burn_in():
    policy, played = LinUCBDisjoint(burn_in=2), []
    for _ in range(8):
        played.append(policy.pull("abc", {"u": 1}))
        policy.update(played[-1], {"u": 1}, 9 * (played[-1] == "b"))
    assert "".join(played) == "aabbccbb"


def test_no_features_and_random_ties():
    policy = LinUCBDisjoint(seed=0)
    assert "LinUCBDisjoint" in repr(policy)
    assert_allclose(np.bincount([policy.pull(range(3), {}) for _ in range(3000)]), 1000, rtol=0.1)


def test_a_series_is_read_by_name():
    series = pd.Series({"v": 2.0, "u": 1.0})
    policy = LinUCBDisjoint()
    policy.update("b", {"u": 1}, 2.0)
    policy.update("a", series, 1.0)
    assert_allclose(outlook(policy)[0], outlook(trained())[0], rtol=1e-12)


def test_copies_continue():
    policy = trained(seed=1)
    twins = [policy, copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))]
    for twin in twins:
        twin.update("c", {"w": 1}, 1.0)
    first, *rest = ((outlook(t), [t.pull(range(9), {}) for _ in range(9)]) for t in twins)
    assert rest == [first, first]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda p: p.update("c", {"w": math.nan}, 1), ValueError, "'w'"),
        (lambda p: p.update("c", {"u": 1}, math.inf), ValueError, "reward"),
        (lambda p: p.update("a", {"u": 1, "v": "2"}, 1), TypeError, "'v'"),
        (lambda p: p.update("a", {"u": 1}, "1"), TypeError, "reward"),
        (lambda p: p.update("a", {"u": 1}), TypeError, "reward"),
        (lambda p: p.update("a", {"u": 1}, 1, 2, 3), TypeError, "argument"),
        (lambda p: p.update("a", [1, 2], 1), TypeError, "context"),
        (lambda p: p.update("a", dict.fromkeys(range(9000), 1), 1), ValueError, "8,191"),
        (lambda p: p.pull(["a"], {"new": None}), TypeError, "'new'"),
        (lambda p: p.pull(["a"], {"new": math.inf}), ValueError, "'new'"),
        (lambda p: p.update("a", None, 1), TypeError, "or {} for a bandit without any"),
        (lambda p: p.pull(["a", "b"]), TypeError, "context"),
        (lambda p: p.pull([], {"u": 1}), ValueError, "arm_ids"),
        (lambda p: LinUCBDisjoint(smoothing=0.9), ValueError, "smoothing"),
        (lambda p: LinUCBDisjoint(alpha=0), ValueError, "alpha"),
        (lambda p: LinUCBDisjoint(beta=-1), ValueError, "beta"),
    ],
)
def test_refusals_lose_nothing(call, error, words):
    policy, untouched = trained(), trained()
    with pytest.raises(error, match=words):
        call(policy)
    for each in policy, untouched:
        each.update("c", {"w": 1}, 1.0)
    assert outlook(policy) == outlook(untouched)
