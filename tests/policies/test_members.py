"""A vector as a model for each user: `members`, slates, masks and `grow`."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import linucb
from linucb import ArmSet, LinUCB, VectorLinUCB
from support import close, counted, prior, sphere, state

N, D = 12, 4


def trained(rng, module=linucb, **settings):
    vector = module.VectorLinUCB(D, N, **settings)
    vector.update(sphere(rng, N, D), rng.normal(size=N))
    return vector


@pytest.mark.parametrize("ties", ["first", "random"])
@pytest.mark.parametrize("count", [6, 3000])
def test_each_row_is_its_members_own_call(rng, threads, ties, count):
    threads(4)
    vector = trained(rng, noise=0.2, ties=ties, seed=1, **prior(rng, D))
    singles, common = list(vector), np.tile(sphere(rng, count // 2, D), (2, 1))
    arm_set = ArmSet(common).without([1])
    for t in range(36):
        members = rng.integers(N, size=rng.integers(1, 30)) if t % 4 else None
        each = range(N) if members is None else members
        arms = [common, arm_set, sphere(rng, len(each), count, D)][t % 3]
        own = arms if t % 3 == 2 else [arms] * len(each)
        masks = (rng.random((len(each), count)) < 0.5) | (np.arange(count) > count - 4)
        for available in (None, masks[0], masks):
            flags = masks if available is masks else [available] * len(each)
            rows = [(singles[i], x, f) for i, x, f in zip(each, own, flags, strict=True)]
            options = {"available": available, "exclude": [0], "members": members}
            best = [policy.select(x, available=f, exclude=[0]) for policy, x, f in rows]
            assert_array_equal(vector.select(arms, **options), np.int64(best), strict=True)
            slates = [policy.top_k(x, 3, available=f, exclude=[0]) for policy, x, f in rows]
            assert_array_equal(vector.top_k(arms, 3, **options), slates, strict=True)
        for name in ("ucb", "mean", "width"):
            scores = [getattr(policy, name)(x) for policy, x, _ in rows]
            assert_array_equal(getattr(vector, name)(arms, members=members), scores, strict=True)
        x, y = sphere(rng, len(each), D), rng.normal(size=len(each))
        vector.update(x, y, weight=2, members=members)
        for row, i in enumerate(each):
            singles[i].update(x[row], y[row], weight=2)


@pytest.mark.parametrize("member", [3, np.int32(3), np.array(3)])
def test_one_number_gives_the_call_of_a_lin_ucb(rng, member):
    vector, arms = trained(rng), sphere(rng, 50, D)
    single, out = vector[3], np.empty(50)
    for x, y in ((arms[0], 1.0), (arms[1].tolist(), 2), (arms, arms[:, 0])):
        vector.update(x, y, members=member)
        single.update(x, y)
    best = vector.select(arms, exclude={4}, members=member)
    assert type(best) is int
    assert best == single.select(arms, exclude={4})
    assert_array_equal(vector.top_k(arms[:2], 5, members=member), single.top_k(arms[:2], 5))
    assert vector.width(arms[0], members=member) == single.width(arms[0])
    assert vector.ucb(arms, members=member, out=out) is out
    assert_array_equal(out, single.ucb(arms))
    assert vector.rounds.tolist() == [53 if i == 3 else 1 for i in range(N)]


def test_interleaved_members_learn_without_being_separated(rng):
    vector, arms = trained(rng), sphere(rng, 9, D)
    singles = list(vector)
    for members in ([5, 5, 11], [0] * 60, 7):
        vector.select(arms)
        x = sphere(rng, np.size(members), D)
        vector.update(x, x[:, 0], members=members)
        for i in np.unique(members):
            singles[i].update(x[np.ravel(members) == i], x[np.ravel(members) == i, 0])
        with counted() as work:
            vector.update(np.zeros((N, D)), np.zeros(N))
        assert work.interleaved_updates > 0
        assert_array_equal(vector.ucb(arms), [policy.ucb(arms) for policy in singles])


def test_a_call_touches_only_its_members(rng):
    vector, arms = VectorLinUCB(D, 100_000, discount=0.9, ties="random"), sphere(rng, 10, D)
    with counted() as first:
        vector.select(arms, members=0)
    assert first.gil_releases == 1  # it sizes the search's state
    for members in (5, [5, 99_999]):
        with counted() as work:
            best = vector.select(arms, members=members)
            vector.update(arms[best], np.ones(np.shape(best))[()], members=members)
            vector.ucb(arms, members=members)
        assert work.widths + work.means == 20 * np.size(members)
        assert work.gil_releases == 0


def test_the_layout_stops_changing_once_some_members_choose_alone(rng):
    vector, arms, interleaved = trained(rng), sphere(rng, 9, D), []
    for members in (None, 3, None):
        with counted() as work:
            vector.select(arms, members=members)
        interleaved.append(work.interleaved_choices > 0)
    assert interleaved == [True, False, False]


@pytest.mark.parametrize("module", [linucb, linucb.reference])
def test_short_and_empty_results(rng, module):
    vector, arms = trained(rng, module), sphere(rng, 4, D)
    assert_array_equal(
        vector.top_k(arms, 9, exclude=[1]), [p.top_k(arms, 9, exclude=[1]) for p in vector]
    )
    assert vector.top_k(arms, 2, available=[False] * 4).shape == (N, 0)
    for given in (arms, np.empty((0, 4, D))):
        assert vector.select(given, members=[]).shape == (0,)
        assert vector.top_k(given, 2, members=[]).shape == (0, 2)
        assert vector.ucb(given, members=[]).shape == (0, 4)
    vector.update([], [], members=[])
    assert vector.rounds.sum() == N


@pytest.mark.parametrize("seed", [None, 4])
def test_grow(rng, seed):
    settings = {"ties": "random", "seed": seed} | prior(rng, D)
    vector, ties = trained(rng, **settings), np.ones((1000, D))
    first, twin = vector.copy(), pickle.loads(pickle.dumps(vector))
    for count in (0, 1, 29):
        vector.grow(count)
    twin.grow(30)
    assert state(vector) == state(twin)
    assert vector.n == len(vector) == N + 30
    assert_array_equal(vector.theta, [*first.theta, *[settings["prior_mean"]] * 30])
    chosen = vector.select(ties)
    assert len(set(chosen)) > N + 25
    if seed is not None:
        assert_array_equal(chosen, VectorLinUCB(D, N + 30, **settings).select(ties))
    vector = pickle.loads(pickle.dumps(vector))
    for policy in (vector, first):
        policy.reset()
    assert state(vector) == state(first)


def test_it_grows_while_other_threads_use_it(rng):
    vector, arms = trained(rng), sphere(rng, 9, D)
    sizes, done = set(), threading.Event()

    def grow():
        while not done.wait(1e-4):
            vector.grow(3)

    with ThreadPoolExecutor() as pool:
        grower = pool.submit(grow)
        try:
            while len(sizes) < 50 and not grower.done():
                sizes |= {len(vector.select(arms)), len(vector.ucb(arms))}
                sizes.add(len(pickle.loads(pickle.dumps(vector))))
        finally:
            done.set()
    grower.result()
    assert {size % 3 for size in sizes} == {0}


def test_the_reference_has_the_same_streams():
    pair = [
        trained(np.random.default_rng(0), m, ties="random", seed=2)
        for m in (linucb, linucb.reference)
    ]
    ties, members = np.ones((50, D)), [3, 13, 3]
    for _ in range(2):
        for vector in pair:
            vector.grow(2)
        assert_array_equal(*(vector.top_k(ties, 2, members=members) for vector in pair))
        close(*(vector.ucb(ties, members=3) for vector in pair))
        pair = [vector.copy(seed=8) for vector in pair]


def test_a_table_of_masks_is_compared_with_the_items():
    items = pd.DataFrame(np.eye(3), index=list("abc"))
    masks, vector = pd.DataFrame([[True, False, False]], columns=list("cba")), VectorLinUCB(3, 1)
    assert vector.select(items, available=masks[list("abc")]) == [2]
    for arms in (items, ArmSet(items)):
        for given in (masks, [masks.iloc[0]]):
            with pytest.warns(UserWarning, match="different orders"):
                vector.select(arms, available=given)


def test_members_as_users_hold_them(rng):
    vector, arms = trained(rng), sphere(rng, 9, D)
    expected = vector.ucb(arms)[[1, 2, 3]]
    for members in ((1, 2, 3), range(1, 4), np.arange(1, 4, dtype="u1"), pd.Series([1, 2, 3])):
        assert_array_equal(vector.ucb(arms, members=members), expected)
    for members in (True, 1.0, "1", [1.5], [True, False], np.ones(N, bool), {1, 2}, [None]):
        with pytest.raises(TypeError, match="members"):
            vector.select(arms, members=members)
    with pytest.warns(UserWarning, match="different orders"):
        vector.update(arms[:2], pd.Series([1, 2]), members=pd.Series([1, 2])[::-1])


def test_errors_lose_nothing(rng):
    vector, arms = trained(rng, ties="random", seed=0), sphere(rng, 3, D)
    before, masks = state(vector), np.array([[True] * 3, [True, False, False]])
    for call, message in [
        (lambda: vector.select(arms, members=N), "from 0 to 11, got 12"),
        (lambda: vector.ucb(arms, members=[0, -1]), "from 0 to 11, got -1"),
        (lambda: vector.update(arms[0], 1, members=N), "from 0 to 11, got 12"),
        (lambda: vector.update(arms, [1] * 3, members=[0, 1, N]), "from 0 to 11, got 12"),
        (lambda: vector.update(arms, [1] * 3, members=[0, 1]), "x must have 2 rows"),
        (lambda: vector.update(arms, [1, 1, np.nan], members=[0, 1, 1]), "NaN in row 2"),
        (lambda: vector.update(arms[0], 1.0), r"x must have shape \(m, d\)"),
        (lambda: vector.select(arms, members=[[0]]), "members"),
        (lambda: vector.select(np.ones((3, 2, D)), members=[0, 1]), r"\(2, K, d\)"),
        (lambda: vector.select(arms, available=masks), "available must have 12 rows"),
        (lambda: vector.select(arms, available=masks.ravel(), members=[0, 1]), "3 flags"),
        (lambda: vector.select(arms, available=masks, members=0), r"shape \(K,\)"),
        (lambda: vector.select(arms, available=masks, exclude=[0], members=[0, 1]), "row 1"),
        (lambda: vector.top_k(arms, 2, available=masks, members=[0, 0]), "row 1 .* 1 arms"),
        (lambda: vector.top_k(arms, 2, available=masks[1:], members=[0]), "row 0 .* 1 arms"),
        (lambda: vector.select(arms, exclude=range(3)), "no arm is left"),
        (lambda: vector.ucb(arms, out=np.empty(3)), "out applies only"),
        (lambda: vector.ucb(np.broadcast_to(arms[0], (2**57, D))), "memory"),
        (lambda: vector.grow(-1), "count must be between 0"),
        (lambda: vector.grow(2**50), "memory"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            call()
    assert state(vector) == before
    with pytest.raises(TypeError, match="members"):
        LinUCB(D).select(arms, members=0)
