"""`choose` and `probabilities` with `k` give the chances with which `top_k` fills each place."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

from linucb import ArmSet, Crossed, DisjointLinTS, DisjointLinUCB, LinTS, LinUCB, VectorLinUCB
from policies.table import cases, each
from support import close, counted, sphere, state, trained_pair

SLATES = 100_000
MEANS = np.array([3, 1, 3, 2, 0, 2, 2, 1, 3, 2.5]) / 10
FILTERS = {
    "all": {},
    "filters": {"available": np.arange(10) != 2, "exclude": [4], "among": [9, 0, 2, 3, 4, 5, 6, 7]},
    "offsets": {"offset": np.r_[0, 0.5, 0, 0, 0.6, 0, 0, 0.5, -1, 0]},
}


def batch_of(kind, epsilon):
    """A policy whose ten arms have MEANS, and the keywords of one decision and of SLATES."""
    settings = {"epsilon": epsilon, "seed": 1, "ridge": 1}
    settings |= {"noise": 0.2} if kind.endswith("TS") else {"alpha": 0, "ties": "random"}
    if kind.startswith("Disjoint"):
        policy = (DisjointLinTS if kind.endswith("TS") else DisjointLinUCB)(1, 10, **settings)
        policy.update(range(10), np.ones((10, 1)), 2 * MEANS)
        return policy, {"context": [1]}, {"context": np.ones((SLATES, 1))}
    arms, prior = ArmSet(np.eye(10)), {"prior_mean": MEANS}
    if kind == "VectorLinUCB":
        one = {"arms": arms, "members": "a"}
        return VectorLinUCB(10, **settings, **prior), one, one | {"members": ["a"] * SLATES}
    policy = (LinTS if kind == "LinTS" else LinUCB)(10, **settings, **prior)
    return policy, {"arms": arms}, {"arms": Crossed(np.ones((SLATES, 1)), arms)}


@pytest.mark.parametrize(
    "kind", ["LinUCB", "LinTS", "VectorLinUCB", "DisjointLinUCB", "DisjointLinTS"]
)
@pytest.mark.parametrize("epsilon", [0, 0.3])
@pytest.mark.parametrize("narrowed", FILTERS.values(), ids=FILTERS)
def test_each_place_has_its_stated_frequencies(kind, epsilon, narrowed):
    policy, one, many = batch_of(kind, epsilon)
    draws = 4 * SLATES if kind.endswith("TS") else math.inf
    table = policy.probabilities(
        **one, **narrowed, k=5, **{"draws": draws} if draws < math.inf else {}
    )
    close(table.sum(axis=1), np.ones(5))
    for chances, shown in zip(table, policy.top_k(**many, **narrowed, k=5).T, strict=True):
        counts, expected = np.bincount(shown, minlength=10), SLATES * chances
        is_possible = chances > 0
        assert not counts[~is_possible].any()
        # Thompson sampling's stated chances have a variance of their own.
        chi_square = ((counts - expected)[is_possible] ** 2 / expected[is_possible]).sum()
        assert stats.chi2.sf(chi_square / (1 + SLATES / draws), 9) > 1e-4


@pytest.mark.parametrize("kind", ["LinTS", "DisjointLinTS"])
def test_a_few_draws_still_give_exact_propensities(kind):
    """If they are exact, 1/propensity on the rows that show an arm in a place averages 1."""
    policy, _, many = batch_of(kind, 0.7)
    slates, chances = policy.choose(**many, k=2, draws=3)
    for shown, p in zip(slates.T, chances.T, strict=True):
        close(np.bincount(shown, 1 / p) / SLATES, np.ones(10), 0.05)


def enumerated(scores, k, epsilon):
    """The table of chances, summed over every order of the ties and every slate."""
    arms, table = range(len(scores)), np.zeros((k, len(scores)))
    orders = [o for o in itertools.permutations(arms) if (np.diff(scores[list(o)]) <= 0).all()]
    for order, slate in itertools.product(orders, itertools.permutations(arms, k)):
        left, chance = list(order), 1 / len(orders)
        for arm in slate:
            chance *= epsilon / len(left) + (1 - epsilon) * (arm == left[0])
            left.remove(arm)
        table[range(k), slate] += chance
    return table


@pytest.mark.parametrize("epsilon", [0, 1e-3, 0.4, 1])
@pytest.mark.parametrize("scores", [[1], [5, 4, 3, 2, 1], [2, 2, 2, 2], [1, 3, 2, 2, 3, 2]])
def test_the_chances_are_those_of_every_slate_added_up(scores, epsilon):
    policy = LinUCB(1, alpha=0, prior_mean=[1], ties="random", epsilon=epsilon)
    scores = np.array(scores, float)
    for k in range(1, len(scores) + 1):
        close(policy.probabilities(scores[:, None], k=k), enumerated(scores, k, epsilon), 1e-13)


@each(cases(rows=["epsilon + random ties"], count=8))
def test_choose_is_top_k_with_the_chances_that_probabilities_gave(rng, case):
    policy, twin = case.trained(), case.trained()
    for narrowed in case.filters(rng):
        options = case.offer(rng, distinct=3) | narrowed | {"k": 3}
        table = policy.probabilities(**options, **case.draws)
        assert state(policy) == state(twin)
        slates, chances = policy.choose(**options, **case.draws)
        assert_array_equal(slates, twin.top_k(**options))
        assert table.shape == (*case.decisions, 3, 8)
        if not (case.decisions and case.draws) and "members" not in options:
            assert_array_equal(chances, np.take_along_axis(table, slates[..., None], -1)[..., 0])


def test_a_short_slate_has_no_chances_in_the_places_that_it_lacks(rng):
    policy, arms = VectorLinUCB(2, 3, alpha=1, epsilon=0.5), rng.normal(size=(6, 2))
    assert [part.shape for part in policy.choose(arms, k=9, exclude=[1, 2])] == [(3, 4)] * 2
    table = policy.probabilities(arms, k=9, exclude=[[], range(6), [1, 2]])
    close(table.sum(axis=2), 1.0 * (np.arange(9) < [[6], [0], [4]]))
    close(table.sum(axis=1)[2], [1, 0, 0, 1, 1, 1])


@pytest.mark.parametrize("k", [1, 7, 60])
def test_the_search_finds_every_arm_that_ties_with_the_last(rng, k):
    policy, reference = trained_pair(rng, 32, 500, alpha=0.1, ties="random", epsilon=0.2, seed=0)
    arms = ArmSet(sphere(rng, 800, 32)[rng.integers(800, size=4000)])
    for _ in range(6):
        with counted() as work:
            slate, chances = policy.choose(arms, k=k)
        close((slate, chances), tuple(reference.choose(arms, k=k)), 1e-14)
    assert work.widths < 800


def test_a_ranking_without_epsilon_needs_no_table(rng):
    slate, chances = LinUCB(3, alpha=1).choose(rng.normal(size=(200_000, 3)), k=200_000)
    assert (len(set(slate)), set(chances)) == (200_000, {1})


def test_a_long_slate_has_chances_that_add_up(rng):
    table = LinUCB(3, alpha=1, epsilon=0.05).probabilities(rng.normal(size=(700, 3)), k=700)
    close([table.sum(axis=0), table.sum(axis=1)], np.ones((2, 700)), 1e-11)
