"""An ArmSet gives exactly the plain array's answers, over whole runs."""

import contextlib
import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from linucb import ArmSet, LinearBandit, LinUCB
from support import sphere, state

K, D = 6000, 12


def clusters(rng, spread, count=8):
    return sphere(rng, count, D)[rng.integers(count, size=K)] + spread * rng.normal(size=(K, D))


CATALOGUES = {
    "sphere": lambda rng: sphere(rng, K, D),
    "float32": lambda rng: sphere(rng, K, D).astype(np.float32),
    "duplicates": lambda rng: clusters(rng, 0, 20),
    "many pairs": lambda rng: clusters(rng, 0, K // 2),
    "clusters": lambda rng: clusters(rng, 0.01),
    "loose clusters": lambda rng: clusters(rng, 0.07),
    "clusters and strays": lambda rng: np.r_[clusters(rng, 0.01), sphere(rng, 500, D)],
    "near-ties": lambda rng: clusters(rng, 1e-16, 400),
    "zero rows": lambda rng: sphere(rng, K, D) * (rng.random((K, 1)) < 0.5),
    "one arm": lambda rng: sphere(rng, 1, D),
    "one arm repeated": lambda rng: clusters(rng, 0, 1),
    "rank two": lambda rng: sphere(rng, K, 2) @ sphere(rng, 2, D),
    "badly scaled": lambda rng: sphere(rng, K, D) * np.logspace(-6, 6, D),
    "timestamps": lambda rng: np.c_[sphere(rng, K, D - 1), 1.7e9 + 60 * np.arange(K)],
    "binary": lambda rng: rng.integers(2, size=(K, D)).astype(float),
    "tiny": lambda rng: sphere(rng, K, D) * 1e-160,
}
REWARDS = {
    "linear": lambda rng, x, t: np.tanh(x[0]) + 0.1 * rng.normal(),
    "noisy": lambda rng, x, t: np.tanh(x[0]) + rng.normal(),
    "erratic": lambda rng, x, t: (
        np.sin(t // 20) * (x[t // 50 % D] > 0) + rng.standard_cauchy() / 20
    ),
}


def full_scan(policy, arms, k, available=None, exclude=()):
    scores = policy.ucb(arms)
    allowed = np.ones(len(arms), bool) if available is None else available.copy()
    allowed[list(exclude)] = False
    if allowed.sum() > k:
        allowed &= scores >= np.partition(scores[allowed], -k)[-k]
    rows = np.flatnonzero(allowed)
    return rows[np.argsort(-scores[rows], kind="stable")[:k]]


@pytest.mark.parametrize("catalogue", CATALOGUES)
@pytest.mark.parametrize("reward", REWARDS)
def test_select_over_a_run(rng, catalogue, reward):
    arms = CATALOGUES[catalogue](rng)
    arm_set, policy = ArmSet(arms), LinUCB(D, noise=0.2)
    for t in range(700):
        i = policy.select(arm_set)
        assert i == policy.ucb(arms).argmax(), t
        policy.update(arms[i], REWARDS[reward](rng, arms[i], t))


@pytest.mark.parametrize("catalogue", CATALOGUES)
def test_top_k_with_everything_changing(rng, catalogue):
    arms = CATALOGUES[catalogue](rng)
    arm_set, policy, shown = ArmSet(arms), LinUCB(D, alpha=0.5), []
    for t in range(600):
        k = rng.choice([1, 2, 10, 60])
        share = rng.choice([0.002, 0.5, 0.99])
        options = {"available": rng.random(len(arms)) < share} if t % 3 == 0 else {}
        best = policy.top_k(arm_set, k, exclude=shown[-200:], **options)
        assert_array_equal(best, full_scan(policy, arms, k, exclude=shown[-200:], **options))
        shown += best[:2].tolist()
        policy.update(arms[best], [REWARDS["linear"](rng, x, t) for x in arms[best]])
        if t % 40 == 0:
            policy.alpha = rng.choice([0, 0.1, 1, 5])
        if t % 70 == 0:
            foreign = rng.normal(size=(rng.choice([1, 100]), D))
            policy.update(foreign, foreign[:, 1], weight=rng.random())
        if t == 300:
            policy.forget(0.01)
        if t == 400:
            other = LinUCB(D)
            other.update(np.eye(D), 50 * rng.normal(size=D), weight=100)
            policy.merge(other)
        if t == 500:
            policy.reset()


@pytest.mark.parametrize("catalogue", ["duplicates", "many pairs", "binary", "zero rows"])
def test_random_ties_fall_as_on_the_plain_array(rng, catalogue):
    arms = CATALOGUES[catalogue](rng)
    arm_set, policy = ArmSet(arms), LinUCB(D, ties="random", seed=1)
    plain = policy.copy()
    for t in range(300):
        best = policy.top_k(arm_set, 1 + t % 4)
        assert_array_equal(best, plain.top_k(arms, 1 + t % 4))
        for each in (policy, plain):
            each.update(arms[best[0]], arms[best[0], 0])
    assert state(policy) == state(plain)


@pytest.mark.parametrize("weight", [1e-165, 1e-20, 1e20])
def test_a_row_of_extreme_weight_is_noticed(rng, weight):
    arms = rng.normal(size=(K, D))
    arm_set, policy = ArmSet(arms), LinUCB(D, alpha=0)
    policy.update(arms[0], 1e-9)
    for _ in range(20):
        policy.select(arm_set)
    policy.update(arms[0], -1e-8 / min(1, weight), weight=weight)
    assert policy.select(arm_set) == policy.ucb(arms).argmax()


@pytest.mark.parametrize("count", [3, 11])
def test_policies_share_sets_and_alternate_between_them(rng, count):
    sets = [ArmSet(sphere(rng, 2000, D)) for _ in range(count)]
    policies = [LinUCB(D, noise=0.1), LinUCB(D, alpha=0.2)]
    for t in range(900):
        policy, arm_set = policies[t % 2], sets[rng.integers(count)]
        i = policy.select(arm_set)
        assert i == policy.ucb(arm_set).argmax()
        policy.update(arm_set[i], arm_set[i][t % 2] + 0.1 * rng.normal())
        if t % 100 == 0:  # a new set, perhaps at the address of the old
            sets[0] = arm_set = None
            sets[0] = ArmSet(sphere(rng, 2000, D))
        if t == 700:
            policy.clear_cache()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_it_is_an_immutable_copy(rng, dtype):
    arms = sphere(rng, 10, 3).astype(dtype)
    arm_set, original = ArmSet(arms), arms.copy()
    arms[:] = 0
    for same in (arm_set, pickle.loads(pickle.dumps(arm_set)), copy.deepcopy(arm_set)):
        assert (len(same), same.shape, same[0].dtype) == (10, (10, 3), dtype)
        assert_array_equal(same[[4, -1]], original[[4, -1]])
        assert_array_equal(np.asarray(same), original)
    row = ArmSet(original)[2]
    assert_array_equal(row, original[2])
    with pytest.raises(ValueError, match="read-only"):
        row[0] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        row.flags.writeable = True
    with pytest.raises(ValueError, match="arms must have 4 features, got 3"):
        LinUCB(4).select(arm_set)
    with pytest.raises(ValueError, match="no arm is left"):
        LinUCB(3).select(ArmSet(original[:0]))


VIEWS = {
    "asarray": np.asarray,
    "__array__": lambda arms: arms.__array__(),
    "no copy": lambda arms: arms.__array__(np.float64, copy=False),
    "ellipsis": lambda arms: arms[...],
    "row": lambda arms: arms[0],
    "iteration": lambda arms: next(iter(arms)),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize(
    "change",
    [
        lambda array: setattr(array, "shape", (1, -1)),
        lambda array: setattr(array, "dtype", np.int64),
        lambda array: (array.setflags(write=True), array.fill(0)),
    ],
    ids=["shape", "dtype", "writeable"],
)
def test_no_view_changes_it(rng, view, change):
    arms = sphere(rng, 4, 3)
    arm_set = ArmSet(arms)
    array = view(arm_set)
    while isinstance(array, np.ndarray):
        with contextlib.suppress(ValueError):
            change(array)
        array = array.base
    assert arm_set.shape == (4, 3)
    assert_array_equal(np.asarray(arm_set), arms, strict=True)


def test_another_dtype_needs_a_copy():
    arm_set = ArmSet(np.eye(2))
    assert np.asarray(arm_set, np.float32).dtype == np.float32
    with pytest.raises(ValueError, match="needs a copy to be float32"):
        arm_set.__array__(np.float32, copy=False)


class Shop(ArmSet):
    def __init__(self, tags, *, features):
        super().__init__(features)
        self.tags, self.owner = tags, self


class SlottedShop(ArmSet):
    __slots__ = ("owner", "tags", "unset")

    def __init__(self, tags, *, features):
        super().__init__(features)
        self.tags, self.owner = tags, self


class Market(LinearBandit):
    def __init__(self, tags, *, features):
        super().__init__(features, [1, 2])
        self.tags, self.owner = tags, self


class SlottedMarket(LinearBandit):
    __slots__ = ("owner", "tags", "unset")

    def __init__(self, tags, *, features):
        super().__init__(features, [1, 2])
        self.tags, self.owner = tags, self


def pickled(protocol):
    return lambda value: pickle.loads(pickle.dumps(value, protocol))


@pytest.mark.parametrize("cls", [Shop, SlottedShop, Market, SlottedMarket])
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickled(0), pickled(5)])
def test_a_subclass_keeps_its_attributes(cls, duplicate):
    frame, policy = pd.DataFrame(np.eye(2), columns=["u", "v"]), LinUCB(2)
    original = cls(["new"], features=frame)
    twin, shallow = duplicate(original), duplicate is copy.copy
    assert (type(twin), twin.tags, twin.tags is original.tags) == (cls, ["new"], shallow)
    assert twin.owner is (original if shallow else twin)
    assert not hasattr(twin, "unset")
    arms = getattr(twin, "arms", twin)
    assert_array_equal(arms, frame)
    policy.update(frame[["v", "u"]], [1, 0])
    with pytest.raises(ValueError, match="columns"):
        policy.select(arms)
