"""`discount`: a policy that calls `forget` by itself."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linucb
from linucb import DisjointLinUCB, HybridLinUCB, LinearBandit, LinUCB, VectorLinUCB
from policies.table import DISCOUNTS, LINEAR, NAMED, each, policies, row_of
from support import close, sphere, state

D = 6


def period(gamma):
    return max(1, math.floor(math.log(0.95) / math.log(gamma)))


@pytest.mark.parametrize("gamma", DISCOUNTS)
@each(policies(LINEAR + NAMED, ["noise + prior matrix"], dim=D))
def test_it_is_forget_at_each_multiple(rng, case, gamma):
    policy, by_hand, m = case.new(discount=gamma), case.new(), period(gamma)
    rows = case.rows(rng, 110)
    for i in range(110):
        policy.update(**row_of(rows, i))
        by_hand.update(**row_of(rows, i))
        if (i + 1) % m == 0:
            by_hand.forget(gamma**m)
        close(case.readings(policy), case.readings(by_hand), 0)


def test_each_member_counts_its_own_rows(rng):
    vector = VectorLinUCB(D, 9, discount=0.98, noise=0.2, theta_bound=1)
    singles = [LinUCB(D, discount=0.98, noise=0.2, theta_bound=1) for _ in range(9)]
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
    policy, other = make(1, 3, discount=0.99, alpha=1), make(1, 3, alpha=1)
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
    assert state(policy) == state(make(1, 3, discount=0.99, alpha=1))


@each(policies(rows=["noise + prior matrix + discount 0.99"], batch=1))
def test_merged_rows_count_as_the_newest(rng, case):
    """m is 5, so shards of a multiple of 5 rows forget at the same rows as one policy does."""
    central, whole = case.new(), case.new()
    for n in (20, 5, 300, 0, 35):
        news, rows = case.new(), case.rows(rng, n)
        for policy in (news, whole):
            policy.update(**rows)
        central.merge(news)
        close(case.readings(central), case.readings(whole))


@pytest.mark.parametrize("kind", ["DisjointLinUCB", "HybridLinUCB"])
def test_a_merge_ages_the_arms_that_it_does_not_name(kind):
    shared = [[0]] * (kind == "HybridLinUCB")
    central, news = (
        getattr(linucb, kind)(1, *[1] * len(shared), [a], discount=0.5, alpha=1) for a in "ab"
    )
    central.update("a", [1], *shared, 9)
    for _ in range(2):
        news.update("b", [1], *shared, 7)
    central.merge(news)
    close(central.theta, [[9 * 0.125 / 1.125], [7 * 0.75 / 1.75]])


@each(policies(rows=["discount 0.9"]))
@pytest.mark.parametrize("theirs", [1, 0.99, 0.5])
def test_a_shard_with_another_discount_is_merged_as_the_reference_does(case, theirs):
    pair = case.pair(30)
    for policy, module in zip(pair, (linucb, linucb.reference), strict=True):
        policy.merge(case.trained(module, 53, discount=theirs))
    close(*map(case.readings, pair))


@pytest.mark.parametrize("theirs", [0.99, 1])
def test_a_policy_that_is_fed_by_merges_remembers_as_many_rows_as_it_promises(theirs):
    central, direct = LinUCB(1, discount=0.99, alpha=1), LinUCB(1, discount=0.99, alpha=1)
    for reward in (0, 0, 1):
        news = LinUCB(1, discount=theirs, alpha=1)
        for policy in (news, direct):
            policy.update(np.ones((1000, 1)), np.full(1000, reward))
        central.merge(news)
    close(central.gram, direct.gram)
    close(central.theta, direct.theta)
    assert 95 < central.gram[0, 0] < 100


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


def test_the_ends_of_its_range(player):
    assert state(player.trained(discount=1)) == state(player.trained())
    close(player.trained(discount=1 - 2**-53).theta, player.trained().theta, 0)
    close(player.trained(discount=5e-324).theta, player.new().theta, 1e-15)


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
