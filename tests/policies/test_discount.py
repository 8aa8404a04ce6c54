"""`discount`: a policy that calls `forget` by itself."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linucb
from linucb import ArmSet, DisjointLinUCB, HybridLinUCB, LinearBandit, LinUCB, VectorLinUCB
from support import close, counted, prior, sphere, state

D = 6
GAMMAS = [1e-3, 0.9, 0.95, 0.97, 0.99, 0.999]
SIZES = {
    "LinUCB": (D,),
    "LinTS": (D,),
    "DisjointLinUCB": (D, 5),
    "DisjointLinTS": (D, 5),
    "HybridLinUCB": (D, 2, 5),
}


def period(gamma):
    return max(1, math.floor(math.log(0.95) / math.log(gamma)))


def log(rng, kind, n):
    """The arguments of `update`, with the weights last."""
    arms = [rng.integers(4, size=n)] * (len(SIZES[kind]) > 1)
    shared = [sphere(rng, n, 2)] * (kind == "HybridLinUCB")
    return [*arms, sphere(rng, n, D), *shared, rng.normal(size=n), rng.choice([0, 1, 2.5], n)]


def learn(policy, columns, rows):
    *arguments, weight = (column[rows] for column in columns)
    policy.update(*arguments, weight=weight)


def new(kind, module=linucb, **settings):
    if kind != "HybridLinUCB":
        settings |= {"noise": 0.3} | prior(np.random.default_rng(1), D)
    return getattr(module, kind)(*SIZES[kind], seed=0, **settings)


def readings(policy):
    shared = [np.ones((5, 2))] * hasattr(policy, "shared_dim")
    values = [policy.theta, policy.width(np.ones(D), *shared), getattr(policy, "radius", 0)]
    return np.concatenate([np.ravel(value) for value in [*values, policy.rounds]])


@pytest.mark.parametrize("gamma", GAMMAS)
@pytest.mark.parametrize("kind", SIZES)
def test_it_is_forget_at_each_multiple(rng, kind, gamma):
    policy, by_hand, m = new(kind, discount=gamma), new(kind), period(gamma)
    columns = log(rng, kind, 110)
    for i in range(110):
        learn(policy, columns, i)
        learn(by_hand, columns, i)
        if (i + 1) % m == 0:
            by_hand.forget(gamma**m)
        assert_array_equal(readings(policy), readings(by_hand))


@pytest.mark.parametrize("gamma", GAMMAS)
@pytest.mark.parametrize("kind", SIZES)
def test_a_batch_equals_its_rows_and_the_reference(rng, kind, gamma):
    batched, single = new(kind, discount=gamma), new(kind, discount=gamma)
    reference = new(kind, linucb.reference, discount=gamma)
    for n in (3, 40, 0, 7, 500, 51, 2):
        columns = log(rng, kind, n)
        with counted() as work:
            learn(batched, columns, slice(None))
        learn(reference, columns, slice(None))
        for i in range(n):
            learn(single, columns, i)
        if np.sum(single.rounds) <= 50:  # no batch has been long
            assert_array_equal(readings(batched), readings(single))
        if n == 500 and kind != "HybridLinUCB":
            assert work.compressed == n
        close(readings(batched), readings(single))
        close(readings(batched), readings(reference))


def test_each_member_counts_its_own_rows(rng):
    vector = VectorLinUCB(D, 9, discount=0.98, noise=0.2)
    singles = [LinUCB(D, discount=0.98, noise=0.2) for _ in range(9)]
    arms = sphere(rng, 7, D)
    for n in (None, 5, None, None, 300, 20, None):
        members = None if n is None else rng.integers(8, size=n)
        each = range(9) if n is None else members
        assert vector.select(arms).tolist() == [policy.select(arms) for policy in singles]
        x, y = sphere(rng, len(each), D), rng.normal(size=len(each))
        vector.update(x, y, members=members)
        for row, i in enumerate(each):
            singles[i].update(x[row], y[row])
        close(vector.ucb(arms), [policy.ucb(arms) for policy in singles])


@pytest.mark.parametrize("make", [DisjointLinUCB, lambda d, k, **s: HybridLinUCB(d, 1, k, **s)])
def test_the_rows_of_removed_and_merged_arms_count(make):
    """m is 5. Arm 0 learns one row, so its estimate falls only when the policy forgets."""
    policy, other = make(1, 3, discount=0.99), make(1, 3)
    shared = [[0]] * isinstance(policy, HybridLinUCB)
    for arm in (0, 1, 1):
        policy.update(arm, [1], *shared, 1)
    other.update(2, [1], *shared, 1)
    policy.remove_arm(1)
    policy.merge(other)
    policy = pickle.loads(pickle.dumps(policy))
    close(policy.theta[0], [0.5])
    policy.update(2, [1], *shared, 1)
    close(policy.theta[0], [0.99**5 / (1 + 0.99**5)])
    policy.update(2, [1], *shared, 1)
    policy.reset()
    assert state(policy) == state(make(1, 3, discount=0.99))


def test_a_removed_arm_forgets_nothing_into_the_shared_part(rng):
    """Among 20 arms its slot stays vacant, until a call such as reading `arms` closes it."""
    x = rng.normal(size=(35, 2))
    policies = [m.HybridLinUCB(2, 2, 20, discount=0.9) for m in (linucb, linucb, linucb.reference)]
    for policy in policies:
        policy.update(0, x[:30], x[:30] + 0.1, 5 * x[:30, 0])
        policy.remove_arm(0)
    assert len(policies[1].arms) == 19
    for policy in policies:
        policy.update(1, x[30:], x[:5], np.zeros(5))
    assert state(policies[0]) == state(policies[1])
    close(policies[0].shared_theta, policies[2].shared_theta)


def test_bad_rows_lose_nothing(rng):
    for kind in SIZES:
        policy = new(kind, discount=0.9)
        for n in (5, 200):
            columns, before = log(rng, kind, n), state(policy)
            columns[-3][-1, -1] = np.nan
            with pytest.raises(ValueError, match=f"NaN in row {n - 1}"):
                learn(policy, columns, slice(None))
            assert state(policy) == before


def test_its_range(player):
    assert player.new().discount == player.new(discount=1).discount == 1
    assert player.new(discount=0.5).copy().discount == 0.5
    assert state(player.trained(discount=1)) == state(player.trained())
    close(player.trained(discount=1 - 2**-53).theta, player.trained().theta, 0)
    close(player.trained(discount=5e-324).theta, player.new().theta, 1e-15)
    for bad in (0, -0.5, 1.01, np.nan):
        with pytest.raises(ValueError, match="discount must be above 0 and at most 1"):
            player.new(discount=bad)


@pytest.mark.parametrize(("gamma", "noise"), [(0.97, 0.35), (0.6, 0.3)])
def test_a_simulation_discounts_and_checks_coverage(rng, gamma, noise):
    """θ* is near the edge of the prior's ellipsoid, towards which forgetting moves it back."""

    class Stepped(LinUCB):
        def select(self, arms):
            return super().select(arms)

    bandit = LinearBandit(sphere(rng, 10, 3), sphere(rng, 3), noise)
    compiled, stepped = (
        linucb.simulate(cls(3, alpha=1.1, discount=gamma), bandit, 150, runs=40)
        for cls in (LinUCB, Stepped)
    )
    close(compiled.regret, stepped.regret)
    assert_array_equal(compiled.covered, stepped.covered)
    assert 0 < compiled.covered.mean() < 1


@pytest.mark.parametrize("gamma", [0.6, 0.995])
def test_the_searches_stay_exact_and_keep_their_bounds(rng, gamma):
    """The best arm flips, so a bound that ignored forgetting would hide the next one."""
    arms = sphere(rng, 5000, 48)
    policy, arm_set = LinUCB(48, alpha=0.3, discount=gamma), ArmSet(arms)
    per_arm, screened = DisjointLinUCB(48, 12, alpha=0.3, discount=gamma), 0
    policy.update(arms, arms[:, 0])
    for t in range(400):
        best, x = policy.ucb(arms).argmax(), arms[t]
        with counted() as work:
            assert policy.select(arms) == best
        screened += work.screened > 0
        assert policy.select(arm_set) == best
        policy.update(arms[best], arms[best, t // 100])
        assert per_arm.select(x) == per_arm.ucb(x).argmax()
        per_arm.update(t % 12, x, x[t % 12])
    assert screened > 350
