"""What only the policies for named arms have: labels, `fill`, and arms that come and go."""

import pickle

import numpy as np
import pandas as pd
import pytest

import linucb
from linucb import DisjointLinUCB, HybridLinUCB, LinUCB
from support import close, refused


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
    policy = DisjointLinUCB(1, [], alpha=1)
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


def test_fill_with_few_arms_available():
    policy, masks = linucb.DisjointLinUCB(1, 100, alpha=1), np.arange(100) < [[0], [2]]
    assert policy.top_k([[1], [1]], 3, available=masks, fill=-1).tolist() == [[-1] * 3, [0, 1, -1]]


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        (["a", "é😀b"], "U3"),
        (["a", "a\0"], object),
        ([*"abcdefgh", "x" * 1000], object),
        (["x" * 999, "y" * 1000], "U1000"),
    ],
)
@pytest.mark.parametrize("cls", [DisjointLinUCB, HybridLinUCB])
def test_labels_come_back_whole_and_without_much_padding(cls, labels, dtype):
    hybrid = cls is HybridLinUCB
    policy = cls(1, *[1] * hybrid, labels, alpha=1)
    best = policy.top_k([1], *[np.ones((len(labels), 1))] * hybrid, len(labels))
    assert (best.tolist(), best.dtype) == (labels, dtype)


def test_an_array_of_labels_can_hold_any_arm():
    assert DisjointLinUCB(3, ["a", "longer"], alpha=1).select([[1, 1, 1]]).dtype == "U6"


def test_a_label_keeps_its_trailing_nul():
    policy = DisjointLinUCB(1, ["a\0", "a"], alpha=1)
    assert policy.select([[1]]).tolist() == policy.top_k([1], 1).tolist() == ["a\0"]


def test_labels_may_be_any_uint64():
    ids = np.array([7, 2**63, 2**64 - 1], np.uint64)
    policy = linucb.DisjointLinUCB(1, ids, alpha=0)
    policy.update(ids[1], [1], 2)
    policy.update(ids[[2, 0]], [[1], [1]], [4, 1])
    policy = pickle.loads(pickle.dumps(policy))
    assert policy.arms == ids.tolist()
    assert policy.select([1]) == 2**64 - 1
    assert policy.select([1], exclude=[2**64 - 1]) == 2**63
    np.testing.assert_array_equal(policy.top_k([1], 3), ids[::-1], strict=True)
    padded = policy.top_k([1], 3, exclude=ids[:1], fill=-1)
    assert (padded.tolist(), padded.dtype) == ([2**64 - 1, 2**63, -1], object)
    with pytest.raises(KeyError, match=str(2**63 + 1)):
        policy.remove_arm(2**63 + 1)
    for label in ids[1:]:
        policy.remove_arm(label)
    assert policy.top_k([1], 1).dtype == np.int64


def test_a_slate_s_rewards_may_be_labelled_with_its_arms():
    policy, clicks = DisjointLinUCB(1, ["x", "y", "z"], alpha=1), pd.Series({"x": 0, "z": 1})
    with refused(policy, ValueError, "arm and reward must have the same labels"):
        policy.update(["z", "x"], [1], clicks)
    policy.update(["x", "z"], [1], clicks)
    assert policy.theta.ravel() == pytest.approx([0, 0, 0.5])
