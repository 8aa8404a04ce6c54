"""What only a VectorLinUCB has: members that are separate policies, their layout, and `grow`."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import linucb
from linucb import LinUCB, VectorLinUCB
from support import RADII, counted, prior, sphere, state, textbook

N, D = 12, 4


def trained(rng, **settings):
    vector = VectorLinUCB(D, N, **textbook(settings))
    vector.update(sphere(rng, N, D), rng.normal(size=N))
    return vector


@pytest.mark.parametrize("settings", RADII)
@pytest.mark.parametrize("d", [1, 3, 8, 9, 20])
def test_small_policies_on_common_arms_equal_separate_ones(rng, settings, d):
    vector, singles = VectorLinUCB(d, 19, **settings), [LinUCB(d, **settings) for _ in range(19)]
    for t in range(1, 40):
        arms = np.tile(sphere(rng, t, d), (2, 1)).astype("fd"[t % 2])
        chosen, y = vector.select(arms), rng.normal(size=19)
        assert chosen.tolist() == [policy.select(arms) for policy in singles]
        with pytest.raises(ValueError, match="NaN in row 18"):
            vector.update(arms[chosen], np.r_[y[1:], np.nan])
        vector.update(arms[chosen], y)
        for i, policy in enumerate(singles):
            policy.update(arms[chosen[i]], y[i])
        assert_array_equal(vector.ucb(arms), [policy.ucb(arms) for policy in singles])
        if t % 10 == 0:
            vector = pickle.loads(pickle.dumps(vector))
        if t % 10 == 5:
            shard = VectorLinUCB(d, 19, **settings)
            shard.update(arms[chosen], y)
            for policy, other in zip((vector, *singles), (shard, *shard), strict=True):
                policy.merge(other)
                policy.forget(0.5)
    for name in ("theta", "radius", "rounds"):
        assert_array_equal(getattr(vector, name), [getattr(policy, name) for policy in singles])
    with pytest.raises(ValueError, match="NaN in row 1"):
        vector.select(np.full((2, d), [[0], [np.nan]]))
    vector.select(arms)
    vector.reset()
    assert state(vector) == state(VectorLinUCB(d, 19, **settings))


@pytest.mark.parametrize("module", [linucb, linucb.reference])
def test_a_change_to_a_member_s_copy_is_refused_since_it_would_be_lost(module):
    vector = module.VectorLinUCB(1, 2, alpha=1)
    vector.update([1], 3, members=0)
    changes = {
        "update": ([1], 1),
        "merge": (module.LinUCB(1, alpha=1),),
        "forget": (0.5,),
        "reset": (),
    }
    for name, arguments in changes.items():
        with pytest.raises(ValueError, match="read-only copy"):
            getattr(vector[0], name)(*arguments)
    for own in (vector[0].copy(), pickle.loads(pickle.dumps(vector[0]))):
        own.update([1], 3)
        assert (type(own), own.rounds, own.theta[0]) == (module.LinUCB, 2, pytest.approx(2))
    assert vector.rounds.tolist() == [1, 0]


@pytest.mark.parametrize("name", ["alpha", "epsilon"])
def test_a_setting_of_a_member_s_copy_cannot_be_assigned(name):
    with pytest.raises(ValueError, match="read-only copy"):
        setattr(VectorLinUCB(1, 2)[0], name, 0.5)


def test_each_copy_of_a_member_draws_anew_and_a_seed_repeats_them_all():
    def choices(module, seed):
        vector = module.VectorLinUCB(1, 3, ties="random", seed=seed)
        vector.update([1], 1, members=1)
        return [vector[1].select(np.ones((5, 1))) for _ in range(200)]

    assert choices(linucb, 2) == choices(linucb, 2) == choices(linucb.reference, 2)
    for module in (linucb, linucb.reference):
        assert set(choices(module, 2)) == set(choices(module, None)) == set(range(5))


@pytest.mark.parametrize("module", [linucb, linucb.reference])
def test_the_draws_of_copied_members_go_on_in_a_copy_and_start_again_after_reset(module):
    def choices(vector):
        return [vector[1].select(np.ones((50, 1))) for _ in range(9)]

    vector = module.VectorLinUCB(1, 2, ties="random", seed=1)
    first = choices(vector)
    assert choices(vector.copy()) == choices(vector) != first
    vector.reset()
    assert choices(vector) == first


@pytest.mark.parametrize("member", [3, np.int32(3), np.array(3)])
def test_one_number_gives_the_call_of_a_lin_ucb(rng, member):
    vector, arms = trained(rng), sphere(rng, 50, D)
    single, out = vector[3].copy(), np.empty(50)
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
    singles = [member.copy() for member in vector]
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
    vector, arms = (
        VectorLinUCB(D, 100_000, discount=0.9, ties="random", alpha=1),
        sphere(rng, 10, D),
    )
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


def test_members_as_users_hold_them(rng):
    vector, arms = trained(rng), sphere(rng, 9, D)
    expected = vector.ucb(arms)[[1, 2, 3]]
    for members in ((1, 2, 3), range(1, 4), np.arange(1, 4, dtype="u1"), pd.Series([1, 2, 3])):
        assert_array_equal(vector.ucb(arms, members=members), expected)
    for members in (True, 1.0, "1", [1.5], [[0]], [True, False], np.ones(N, bool), {1, 2}):
        with pytest.raises(TypeError, match="members"):
            vector.select(arms, members=members)
    with pytest.raises(ValueError, match="members must have no missing values"):
        vector.select(arms, members=[None])
    with pytest.raises(ValueError, match="same labels"):
        vector.update(arms[:2], pd.Series([1, 2]), members=pd.Series([1, 2])[::-1])
