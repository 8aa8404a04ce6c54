"""The disjoint and hybrid policies."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import linucb
from linucb import DisjointLinUCB, HybridLinUCB, LinUCB
from support import RADII, close, sphere, state

SHAPES = [(1, 1, 1), (3, 4, 2), (9, 17, 25), (33, 5, 100), (16, 60, 7), (70, 9, 3)]


def assert_same_decisions(rng, policy, reference, inputs, per_arm):
    for name in ("mean", "width", "ucb"):
        ours = getattr(policy, name)(*inputs, per_arm=per_arm)
        close(ours, getattr(reference, name)(*inputs, per_arm=per_arm))
        last = getattr(policy, name)(*(x[-1] for x in inputs), per_arm=per_arm)
        assert_array_equal(last, ours[-1])
    available = rng.random(ours.shape) < 0.5
    available[:, 0] = True
    masked = {"available": available, "exclude": policy.arms[1:2], "per_arm": per_arm}
    for options in ({"per_arm": per_arm}, masked, masked | {"available": available[0]}):
        assert policy.select(*inputs, **options).tolist() == list(
            reference.select(*inputs, **options)
        )
    k, one = min(3, len(policy.arms)), [x[0] for x in inputs]
    assert_array_equal(*(p.top_k(*inputs, k, per_arm=per_arm) for p in (policy, reference)))
    assert_array_equal(*(p.top_k(*one, 99, per_arm=per_arm) for p in (policy, reference)))
    assert policy.select(*one, per_arm=per_arm) == reference.select(*one, per_arm=per_arm)


@pytest.mark.parametrize(("d", "k", "n"), SHAPES)
@pytest.mark.parametrize("settings", [*RADII, {"ties": "random", "seed": 4}])
def test_disjoint_matches_the_reference(rng, d, k, n, settings):
    pair = [module.DisjointLinUCB(d, k, **settings) for module in (linucb, linucb.reference)]
    for rows in (0, 1, 700):
        arms, x = rng.integers(k // 2 + 1, size=rows), sphere(rng, rows, d)
        y, weights = rng.normal(size=rows), rng.random(rows)
        for policy in pair:
            policy.update(arms, x, y, weight=weights)
        assert_same_decisions(rng, *pair, [sphere(rng, n, d)], False)
        assert_same_decisions(rng, *pair, [rng.normal(size=(n, k, d)).astype("f4")], True)
    for name in ("theta", "radius", "rounds"):
        close(*(getattr(policy, name) for policy in pair))


@pytest.mark.parametrize(("d", "k", "n"), SHAPES)
def test_hybrid_matches_the_reference(rng, d, k, n):
    m = d % 11 + 1
    pair = [
        module.HybridLinUCB(d, m, k, alpha=0.6, ridge=2) for module in (linucb, linucb.reference)
    ]
    arms, x, s = rng.integers(k, size=200), sphere(rng, 200, d), sphere(rng, 200, m)
    y, weights = rng.normal(size=200), rng.random(200)
    for policy in pair:
        policy.update(arms[0], x[0], s[0], y[0])
        policy.update(arms, x, s, y, weight=weights)
    shared = rng.normal(size=(n, k, m))
    assert_same_decisions(rng, *pair, [sphere(rng, n, d), shared], False)
    assert_same_decisions(rng, *pair, [sphere(rng, n, k, d), shared], True)
    for name in ("theta", "shared_theta", "rounds"):
        close(*(getattr(policy, name) for policy in pair))


@pytest.mark.parametrize(
    "settings", [{"alpha": 0}, {"alpha": 0.3, "ties": "random"}, {"noise": 0.1}]
)
def test_a_screened_choice_equals_the_batch_choice(rng, settings):
    policy, thetas = DisjointLinUCB(50, 20, seed=0, **settings), sphere(rng, 20, 50)
    for t, x in enumerate(sphere(rng, 400, 50)):
        options = {"exclude": [t % 19], "available": rng.random(20) < 0.9}
        expected = policy.copy().top_k([x], 1 + t % 3, **options)[0]
        assert_array_equal(policy.top_k(x, 1 + t % 3, **options), expected)
        policy.update(expected[0], x, x @ thetas[expected[0]])
        if t == 200:  # tight bounds, which forgetting must then discard
            policy.update(np.arange(2000) % 20, 5 * sphere(rng, 2000, 50), np.zeros(2000))
            for _ in range(25_000):
                policy.select(x)
        if t == 300:
            policy.forget(1e-3)
    with pytest.raises(ValueError, match="NaN in row 0, column 49"):
        policy.select(np.r_[x[1:], np.nan])


def test_they_equal_one_model_on_block_features(rng):
    d, m, k = 4, 3, 5
    disjoint, blocks = DisjointLinUCB(d, k, alpha=0.8), LinUCB(k * d, alpha=0.8)
    hybrid, joint = HybridLinUCB(d, m, k, alpha=0.8), LinUCB(k * d + m, alpha=0.8)
    for _ in range(150):
        x, shared, arm, y = (
            rng.normal(size=d),
            rng.normal(size=(k, m)),
            rng.integers(k),
            rng.normal(),
        )
        features = np.kron(np.eye(k), x)
        close(disjoint.ucb(x), blocks.ucb(features))
        close(hybrid.ucb(x, shared), joint.ucb(np.c_[features, shared]))
        disjoint.update(arm, x, y)
        blocks.update(features[arm], y)
        hybrid.update(arm, x, shared[arm], y)
        joint.update(np.r_[features[arm], shared[arm]], y)
    close(np.r_[hybrid.theta.ravel(), hybrid.shared_theta], joint.theta)
    before = hybrid.ucb(x, shared)
    hybrid.remove_arm(0)
    close(hybrid.ucb(x, shared[1:]), before[1:])


@pytest.mark.parametrize(
    ("labels", "kind"), [([30, -2, 0], "i"), (["x", "", "é"], "U"), (["1", 1, 2**62], "O")]
)
def test_labels(labels, kind):
    for column in (labels, np.array(labels, (kind == "O" and object) or None), pd.Series(labels)):
        policy = DisjointLinUCB(3, column, alpha=0)
        policy.update(column, np.eye(3), np.ones(3))
        assert policy.arms == policy.select(np.eye(3)).tolist() == labels
        assert policy.select(np.eye(3)).dtype.kind == kind
        assert type(policy.select([0, 1, 0])) is type(labels[1])
        assert policy.top_k([0, 1, 0], 3, exclude={labels[0]}).tolist() == labels[1:]


def test_arms_come_and_go():
    policy = DisjointLinUCB(1, [])
    with pytest.raises(ValueError, match="no arm is left"):
        policy.select([1])
    for label in (2, 0, "c", 1):
        policy.add_arm(label)
    policy.update(1, [[1], [1]], [9, 9])
    policy.remove_arm(0)
    assert (policy.arms, policy.rounds.tolist(), policy.select([1])) == ([2, "c", 1], [0, 0, 2], 1)
    policy.remove_arm(1)
    policy.add_arm(1)
    assert policy.select([1]) == 2
    policy.reset()
    assert policy.arms == []


def test_errors_lose_nothing():
    policy = DisjointLinUCB(2, ["a", "b", 3], ties="random", seed=0)
    hybrid = HybridLinUCB(2, 1, 3)
    before, x = [state(policy), state(hybrid)], np.ones((2, 2))
    sparse = np.array([[True] * 3, [True, False, False]])
    for call, error, message in [
        (lambda: policy.update(["a", "z"], x, [1, 1]), KeyError, "no arm 'z'"),
        (lambda: policy.update(0, x[0], 1), KeyError, "no arm 0"),
        (lambda: policy.update(3.0, x[0], 1), TypeError, "string or an integer, got float"),
        (lambda: policy.update(["a"], x, [1, 1]), ValueError, "arm must have 2 labels"),
        (lambda: policy.select(x, exclude=["z"]), KeyError, "no arm 'z'"),
        (lambda: policy.select(x, exclude="ab"), TypeError, "collection of labels"),
        (lambda: policy.select(x, available=sparse.T), ValueError, "a row for each context"),
        (lambda: policy.select(x, available=sparse.ravel()), ValueError, "all 3 arms, got 6"),
        (lambda: policy.select(x, per_arm=True), ValueError, "all 3 arms, got 2"),
        (lambda: policy.select(x, available=sparse, exclude=["a"]), ValueError, "row 1 .* 0 arms"),
        (lambda: policy.top_k(x, 2, available=sparse), ValueError, "row 1 .* 1 arms"),
        (lambda: policy.top_k(x, 4), ValueError, "between 1 and 3"),
        (lambda: policy.select([[1, 1], [1, np.nan]]), ValueError, "context .* NaN in row 1"),
        (
            lambda: hybrid.select(x, np.ones((2, 3, 1)) * [[[1]], [[np.nan]]]),
            ValueError,
            "row 1, arm 0",
        ),
        (lambda: policy.update({"a", "b"}, x, [1, 1]), TypeError, "in order, got set"),
        (
            lambda: policy.update(pd.DataFrame(x, columns=["a", "b"]), x, [1, 1]),
            ValueError,
            "arm must have shape",
        ),
        (
            lambda: policy.select(x, available=pd.Series(True, ["b", "a", 3])),
            ValueError,
            "order of `arms`",
        ),
        (
            lambda: DisjointLinUCB(2, pd.DataFrame({"item": [1]})),
            ValueError,
            "arms must have shape",
        ),
        (lambda: policy.add_arm("a"), ValueError, "'a' is there already"),
        (lambda: policy.remove_arm("z"), KeyError, "no arm 'z'"),
        (lambda: DisjointLinUCB(2, "ab"), TypeError, "collection of labels"),
        (lambda: DisjointLinUCB(2, {"a"}), TypeError, "no order"),
        (lambda: hybrid.select(x[0], np.ones((2, 1))), ValueError, "shared must cover all 3"),
        (lambda: hybrid.select(x[0], [[1], [1], [np.inf]]), ValueError, "shared .* in row 2"),
        (lambda: hybrid.update([0, 1], x, [[1], [np.nan]], [1, 1]), ValueError, "shared .* row 1"),
        (lambda: hybrid.update(0, x[0], [1, 2], 1), ValueError, "shared must have 1 features"),
    ]:
        with pytest.raises(error, match=message):
            call()
    policy.update([], [], [])
    hybrid.update([], [], [], [])
    assert [state(policy), state(hybrid)] == before


@pytest.mark.parametrize(
    ("arms", "fill", "dtype"),
    [
        ([5, -1, 7], -2, "int64"),
        ([5, -1, 7], "none", "O"),
        (["a", "bb", "c"], "none", "U4"),
        (["a", "bb", "c"], "", "U2"),
        (["a", "bb", "c"], "a\0", "O"),
        (["a", "bb", "c"], 0, "O"),
    ],
)
@pytest.mark.parametrize("kind", ["DisjointLinUCB", "HybridLinUCB"])
@pytest.mark.parametrize("k", [1, 2, 5])
def test_fill_pads_short_rows(rng, kind, arms, fill, dtype, k):
    shared = [np.zeros((4, 3, 1))] * (kind == "HybridLinUCB")
    sizes = [2, *[1] * len(shared), arms]
    pair = [getattr(m, kind)(*sizes, ties="random", seed=1) for m in (linucb, linucb.reference)]
    x, left = rng.normal(size=(4, 2)), np.array([2, 0, 3, 1])
    for _ in range(3):
        ours, theirs = (
            policy.top_k(x, *shared, k, available=np.arange(3) < left[:, None], fill=fill)
            for policy in pair
        )
        assert ours.dtype == dtype
        assert ours.tolist() == theirs.tolist()
        assert [row.count(fill) for row in ours.tolist()] == np.maximum(k - left, 0).tolist()
    one = pair[0].top_k(x[0], *(s[0] for s in shared), k, exclude=arms[1:], fill=fill)
    assert one.tolist() == [arms[0]] + [fill] * (k - 1)


def test_fill_with_few_arms_available_and_bad_values():
    policy, masks = linucb.DisjointLinUCB(1, 100), np.arange(100) < [[0], [2]]
    assert policy.top_k([[1], [1]], 3, available=masks, fill=-1).tolist() == [[-1] * 3, [0, 1, -1]]
    with pytest.raises(TypeError, match="fill: a label"):
        policy.top_k([1], 3, fill=0.5)
    with pytest.raises(ValueError, match="memory"):
        policy.top_k([1], 2**60, fill=0)


@pytest.mark.parametrize("kind", ["DisjointLinUCB", "HybridLinUCB"])
def test_merge_can_skip_the_arms_that_it_lacks(rng, kind):
    shared = [rng.normal(size=(30, 2))] * (kind == "HybridLinUCB")
    labels, x, y = rng.choice(list("abc"), 30), rng.normal(size=(30, 3)), rng.normal(size=30)
    thetas = []
    for module in (linucb, linucb.reference):
        own, other = (getattr(module, kind)(3, *[2] * len(shared), [*a]) for a in ("cdb", "abc"))
        other.update(labels, x, *shared, y)
        by_hand = own.copy()
        own.merge(other, add_arms=False)
        by_hand.merge(other)
        by_hand.remove_arm("a")
        assert (own.arms, other.arms) == (list("cdb"), list("abc"))
        close(own.theta, by_hand.theta)
        thetas.append(own.theta)
    close(*thetas)
    with pytest.raises(TypeError, match="add_arms must be a bool"):
        linucb.DisjointLinUCB(1, 1).merge(linucb.DisjointLinUCB(1, 1), add_arms="no")
