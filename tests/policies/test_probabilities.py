"""`probabilities` and `choose` give the chances with which `select` plays, ε and ties included."""

import numpy as np
import pytest
from scipy import stats

from linucb import ArmSet, Crossed, LinUCB
from policies.table import NAMED, VECTOR, cases, each
from support import close, sphere, state, trained_pair

SINGLE = [case for case in cases(rows=["alpha", "random ties"]) if not case.decisions]
PLAIN = [case for case in SINGLE if case.form in ("array", "array for one member", "context")]
FILTERS = [
    {},
    {"available": np.array([False, True, True, True, True, True])},
    {"available": np.array([True, True, True, False, True, False]), "exclude": [2, 3, 2]},
]


def with_three_best(case, **settings):
    """A policy, and an offer on which arms 0, 2 and 4 are the best, and equal."""
    policy, x = case.new(**settings), np.full(case.dim, 0.5)
    if case.kind == "HybridLinUCB":
        policy.update([1, 3, 5], [x] * 3, np.zeros((3, case.shared_dim)), [-1] * 3)
        return policy, {"context": x, "shared": np.ones((6, case.shared_dim))}
    if case.kind in NAMED:
        policy.update([1, 3, 5], [x] * 3, [-1] * 3)
        return policy, {"context": x}
    members = {"members": 1} if case.kind in VECTOR else {}
    policy.update([x, x], [2, 2], **members)
    return policy, {"arms": np.r_[[x], np.eye(case.dim) - 0.5][[0, 1, 0, 2, 0, 1]]} | members


def fits(choices, chances):
    counts, possible = np.bincount(choices, minlength=len(chances)), chances > 0
    if counts[~possible].any() or possible.sum() == 1:
        return not counts[~possible].any()
    return stats.chisquare(counts[possible], len(choices) * chances[possible]).pvalue > 1e-4


@each(PLAIN)
@pytest.mark.parametrize("epsilon", [0, 0.3, 1])
@pytest.mark.parametrize("narrowed", FILTERS, ids=["all", "masked", "both"])
def test_select_has_the_frequencies_of_probabilities(case, narrowed, epsilon):
    policy, offer = with_three_best(case, epsilon=epsilon)
    chances = policy.probabilities(**offer, **narrowed, **dict.fromkeys(case.draws, 300_000))
    close(chances.sum(), 1)
    if "random ties" in case.row and not epsilon:
        assert np.count_nonzero(chances) == (2 if narrowed else 3)
    assert fits([policy.select(**offer, **narrowed) for _ in range(10_000)], chances)


@each(case for case in PLAIN if case.draws)
def test_a_few_draws_still_give_exact_propensities(case):
    """If they are exact, 1/propensity on the rows that show an arm averages 1."""
    policy, offer = with_three_best(case, epsilon=0.3)
    arms, chances = np.transpose([policy.choose(**offer, draws=2) for _ in range(60_000)])
    close(np.bincount(arms.astype(int), 1 / chances) / len(arms), np.ones(case.count), 0.06)
    assert set(chances.round(9)) == {0.05, 0.4, 0.75}


@each(SINGLE)
def test_choose_is_select_with_the_chance_that_probabilities_gave(rng, case):
    policy, twin = case.trained(epsilon=0.5), case.trained(epsilon=0.5)
    for _ in range(10):
        options = case.offer(rng, distinct=3) | case.filters(rng)[-1]
        chances = policy.probabilities(**options)
        assert state(policy) == state(twin)
        arm, chance = policy.choose(**options)
        assert (type(arm), type(chance)) == (int, float)
        assert (arm, chance) == (twin.select(**options), chances[arm])


def test_epsilon_applies_to_each_place_in_turn():
    policy, arms = LinUCB(1, epsilon=0.6, seed=0, alpha=1), np.array([[3.0], [2], [1]])
    slates = np.array([policy.top_k(arms, 2) for _ in range(20_000)])
    after = np.array([[0, 0.7, 0.3], [0.7, 0, 0.3], [0.7, 0.3, 0]])
    assert fits(slates @ [3, 1], (np.array([[0.6], [0.2], [0.2]]) * after).ravel())


@pytest.mark.parametrize("left", [1, 3, 2000])
def test_only_arms_on_offer_are_explored(rng, left):
    """With few left, rejection goes on among a list of them."""
    policy, reference = trained_pair(rng, 4, epsilon=0.9, seed=0)
    items = sphere(rng, 3000, 4)
    gone, hidden, excluded = np.array_split(rng.permutation(3000)[left:], 3)
    arms = ArmSet(items[:2900]).extended(items[2900:]).without(gone)
    mask = ~np.isin(np.arange(3000), [*hidden, *gone[:5]])
    options = {"available": mask, "exclude": [*excluded, *hidden[:5], *gone[3:9]]}
    for offer in (arms, Crossed([1], arms)):
        chances = policy.probabilities(offer, **options)
        assert np.count_nonzero(chances) == left
        close(chances, reference.probabilities(offer, **options), 1e-15)
        for _ in range(10):
            close(policy.choose(offer, **options), reference.choose(offer, **options), 1e-15)


def test_random_ties_are_uniform_and_only_exact():
    policy, arms = (
        LinUCB(1, ties="random", seed=0, alpha=1),
        np.array([[1], [1 - 1e-15], [1], [1.0]]),
    )
    counts = np.bincount([policy.select(arms) for _ in range(6000)])
    assert counts[1] == 0
    assert np.abs(counts[[0, 2, 3]] - 2000).max() < 150
