"""ε, `probabilities` and `choose`, on every policy."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import linucb
from linucb import ArmSet, Crossed, DisjointLinUCB, LinearBandit, LinTS, LinUCB, VectorLinUCB
from support import KINDS, close, counted, sphere, state, trained_pair

K, D = 6, 3
ROWS = np.sin(np.arange(K * D) ** 2).reshape(K, D)[[0, 1, 0, 2, 0, 1]]  # with ties
X, SHARED = ROWS[0], ROWS[:, :2]
FILTERS = {
    "all": {},
    "masked": {"available": np.array([False, True, True, True, True, True])},
    "both": {"available": np.array([True, True, True, False, True, False]), "exclude": [2, 3, 2]},
}
SIZES = {"VectorLinUCB": [2], "DisjointLinUCB": [K], "DisjointLinTS": [K], "HybridLinUCB": [2, K]}
OFFERS = {"DisjointLinUCB": [X], "DisjointLinTS": [X], "HybridLinUCB": [X, SHARED]}
WAYS = [
    (kind, ties)
    for kind in KINDS
    for ties in ([None] if kind.endswith("TS") else ["first", "random"])
]


def trained(kind, ties, module=linucb, **settings):
    """A policy to which arms 0, 2 and 4 are the best, and equal."""
    settings |= {"ties": ties} if ties else {}
    policy = getattr(module, kind)(D, *SIZES.get(kind, []), seed=2, **settings)
    if kind == "HybridLinUCB":
        policy.update([1, 3, 5], [X] * 3, SHARED[1::2], [-3] * 3)
    elif kind in OFFERS:
        policy.update([1, 3, 5], [X] * 3, [-1] * 3)
    else:
        policy.update([X, X], [2, 2])
    return policy


def call(kind, policy, name, *more, **options):
    members = {"members": 1} if kind == "VectorLinUCB" else {}
    return getattr(policy, name)(*OFFERS.get(kind, [ROWS]), *more, **members, **options)


def fits(choices, chances):
    counts, possible = np.bincount(choices, minlength=len(chances)), chances > 0
    if counts[~possible].any() or possible.sum() == 1:
        return not counts[~possible].any()
    return stats.chisquare(counts[possible], len(choices) * chances[possible]).pvalue > 1e-4


@pytest.mark.parametrize("epsilon", [0, 0.3, 1])
@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize(("kind", "ties"), WAYS)
def test_select_has_the_frequencies_of_probabilities(kind, ties, name, epsilon):
    policy, options = trained(kind, ties, epsilon=epsilon), FILTERS[name]
    chances = call(kind, policy, "probabilities", **options, **{} if ties else {"draws": 300_000})
    close(chances.sum(), 1)
    if ties == "random" and not epsilon:
        assert np.count_nonzero(chances) == (3 if name == "all" else 2)
    assert fits([call(kind, policy, "select", **options) for _ in range(10_000)], chances)


@pytest.mark.parametrize("epsilon", [0, 0.4])
@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize(("kind", "ties"), WAYS)
def test_they_equal_the_reference_draw_for_draw(kind, ties, name, epsilon):
    pair = [trained(kind, ties, module, epsilon=epsilon) for module in (linucb, linucb.reference)]
    options, draws = FILTERS[name], {} if ties else {"draws": 7}
    for _ in range(10):
        close(*(call(kind, p, "probabilities", **options, **draws) for p in pair), 1e-15)
        close(*(call(kind, p, "choose", **options, **draws) for p in pair), 1e-15)
        assert_array_equal(*(call(kind, p, "top_k", 4, **options) for p in pair))


@pytest.mark.parametrize(("kind", "ties"), WAYS)
def test_choose_is_select_with_the_chance_that_probabilities_gave(kind, ties):
    policy, twin = (trained(kind, ties, epsilon=0.5) for _ in range(2))
    for _ in range(30):
        chances = call(kind, policy, "probabilities", **FILTERS["both"])
        assert state(policy) == state(twin)
        arm, chance = call(kind, policy, "choose", **FILTERS["both"])
        assert (type(arm), type(chance)) == (int, float)
        assert (arm, chance) == (call(kind, twin, "select", **FILTERS["both"]), chances[arm])


@pytest.mark.parametrize("kind", ["LinTS", "DisjointLinTS"])
def test_a_few_draws_still_give_exact_propensities(kind):
    """If they are exact, 1/propensity on the rows that show an arm averages 1."""
    policy = trained(kind, None, epsilon=0.3)
    arms, chances = np.transpose([call(kind, policy, "choose", draws=2) for _ in range(60_000)])
    close(np.bincount(arms.astype(int), 1 / chances) / len(arms), np.ones(K), 0.06)
    assert set(chances.round(9)) == {0.05, 0.4, 0.75}


def test_epsilon_applies_to_each_place_in_turn():
    policy, arms = LinUCB(1, epsilon=0.6, seed=0), np.array([[3.0], [2], [1]])
    slates = np.array([policy.top_k(arms, 2) for _ in range(20_000)])
    after = np.array([[0, 0.7, 0.3], [0.7, 0, 0.3], [0.7, 0.3, 0]])
    assert fits(slates @ [3, 1], (np.array([[0.6], [0.2], [0.2]]) * after).ravel())


@pytest.mark.parametrize("labels", [[4, 0, 9, 2, 7, 1], list("abcdef"), ["a", 1, 2, 3, 4, 5]])
@pytest.mark.parametrize("kind", ["DisjointLinUCB", "DisjointLinTS"])
def test_a_batch_is_its_decisions_one_by_one(rng, kind, labels):
    policy = getattr(linucb, kind)(D, labels, epsilon=0.5, seed=1)
    policy.update(labels, ROWS, rng.normal(size=K))
    x, masks, twin = rng.normal(size=(300, D)), rng.random((300, K)) < 0.5, policy.copy()
    masks[:, 4] = True
    table = policy.probabilities(x, available=masks)
    arms, chances = policy.choose(x, available=masks)
    for row, mask, *found in zip(x, masks, table, arms, chances, strict=True):
        assert_array_equal(twin.probabilities(row, available=mask), found[0])
        assert twin.choose(row, available=mask) == tuple(found[1:])
    assert state(policy) == state(twin)
    assert policy.probabilities(x[:0]).shape == (0, K)
    assert [part.shape for part in policy.choose(x[:0])] == [(0,), (0,)]


@pytest.mark.parametrize("members", [None, [2, 0, 2]])
@pytest.mark.parametrize("shape", [(K, D), (3, K, D)])
def test_a_vector_equals_the_reference(rng, shape, members):
    modules, arms = (linucb, linucb.reference), rng.normal(size=shape).round()
    pair = [module.VectorLinUCB(D, 3, epsilon=0.5, ties="random", seed=1) for module in modules]
    options = {"available": np.eye(3, K) == 0, "members": members}
    for _ in range(10):
        close(*(policy.probabilities(arms, **options) for policy in pair))
        close(*(policy.choose(arms, **options) for policy in pair))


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


@pytest.mark.parametrize("ties", ["first", "random"])
@pytest.mark.parametrize("listed", [True, False])
def test_choose_keeps_the_fast_search(rng, listed, ties):
    arms = np.tile(sphere(rng, 7000, 16), (3, 1))
    offer, work_done = ArmSet(arms) if listed else arms, []
    policy, _ = trained_pair(rng, 16, 1000, alpha=0.1, epsilon=0.2, ties=ties, seed=0)
    for _ in range(100):
        with counted() as work:
            arm, chance = policy.choose(offer)
        scores = policy.ucb(arms)
        best = np.flatnonzero(scores == scores.max())[: 1 if ties == "first" else None]
        close(chance, 0.8 * (arm in best) / len(best) + 0.2 / len(arms), 1e-15)
        policy.update(arms[arm], arms[arm, 0])
        work_done.append(work.widths + listed * (work.screened + work.coded))
    assert 0 < np.mean(work_done[10:]) < len(arms) / 10


def test_choose_screens_the_models_of_named_arms(rng):
    policy, thetas = DisjointLinUCB(50, 40, alpha=0.05, epsilon=0.1), sphere(rng, 40, 50)
    arms, x = np.arange(8000) % 40, sphere(rng, 8000, 50)
    policy.update(arms, x, np.sum(x * thetas[arms], axis=1))
    with counted() as work:
        arms, chances = np.transpose([policy.choose(context) for context in x[:100]])
    close(chances, 0.9 * (arms == policy.ucb(x[:100]).argmax(axis=1)) + 0.1 / 40)
    assert 100 <= work.widths < 100 * 40 / 5


def test_ties_are_counted_across_threads(threads):
    threads(2)
    policy, arms = (
        LinUCB(8, ties="random"),
        np.tile(np.eye(8) * [2, 2, 1, 1, 1, 1, 1, 1], (50_000, 1)),
    )
    assert policy.choose(arms)[1] == policy.choose(ArmSet(arms))[1] == 1 / 100_000


def test_epsilon_can_be_assigned_and_reset(player):
    policy = player.trained(epsilon=0.25)
    policy.epsilon = 0
    assert (policy.epsilon, "epsilon" in repr(policy)) == (0, False)
    before = state(policy)
    for bad, error in [
        (1.5, ValueError),
        (-0.1, ValueError),
        (np.nan, ValueError),
        ("1", TypeError),
    ]:
        with pytest.raises(error, match="epsilon must be"):
            policy.epsilon = bad
        with pytest.raises(error, match="epsilon must be"):
            player.new(epsilon=bad)
    assert state(policy) == before
    policy.reset()
    assert state(policy) == state(player.new(epsilon=0.25))
    assert player.play(player.new(epsilon=0), 20) == player.play(player.new(), 20)


@pytest.mark.parametrize(
    "make", [lambda: LinUCB(1), lambda: VectorLinUCB(1, 2), lambda: VectorLinUCB(1, 2)[1]]
)
@pytest.mark.parametrize("again", [copy.copy, lambda policy: pickle.loads(pickle.dumps(policy))])
def test_unseeded_policies_explore_differently_after_an_assignment(make, again):
    first = make()
    second = again(first)
    first.epsilon = second.epsilon = 1
    assert not np.array_equal(*(p.top_k(np.ones((50, 1)), 50) for p in (first, second)))


@pytest.mark.parametrize("module", [linucb, linucb.reference])
def test_a_subclass_may_have_an_epsilon_of_its_own(module):
    class Greedy(module.LinUCB):
        def __init__(self, **settings):
            super().__init__(1, **settings)
            self.epsilon = 1

    own, ours = Greedy(), Greedy(epsilon=0)
    assert own.epsilon == ours.epsilon == 1
    close(own.probabilities([[1], [0]]), [1, 0])
    close(ours.copy().probabilities([[1], [0]]), [0.5, 0.5])


@pytest.mark.parametrize("module", [linucb, linucb.reference])
def test_an_epsilon_given_to_the_constructor_replaces_an_earlier_attribute(module):
    class Annealed(module.LinUCB):
        def __init__(self):
            self.epsilon = 0.5
            super().__init__(1, epsilon=0.5)

    policy = Annealed()
    policy.epsilon /= 2
    policy.epsilon /= 2
    assert policy.epsilon == 0.125
    close(policy.probabilities([[1], [0]]), [0.9375, 0.0625])


@pytest.mark.parametrize("name", ["epsilon", "discount"])
def test_a_mixin_or_a_dataclass_may_use_a_new_setting_s_name(name):
    mixed = type("Mixed", (LinUCB, type("Mixin", (), {name: 0.2})), {})
    assert getattr(mixed(1), name) == getattr(mixed, name) == 0.2
    assert mixed(1, epsilon=0.5).epsilon == 0.5
    record = dataclasses.make_dataclass("Record", [name, "title"], bases=(LinUCB,))
    assert getattr(record(0.2, "first"), name) == 0.2


@pytest.mark.parametrize("name", ["choose", "probabilities"])
def test_a_subclass_with_its_own_select_has_no_chances_of_ours(name):
    class Second(LinUCB):
        def select(self, arms):
            return 1

    class Counted(Second):
        pass

    class Complete(LinUCB):
        select = Second.select

        def choose(self, arms):
            return 1, 1.0

        def probabilities(self, arms):
            return super().probabilities(arms)[::-1]

    for cls in Second, Counted:
        with pytest.raises(TypeError, match=f"{cls.__name__} overrides select"):
            getattr(cls(1), name)([[1], [0]])
    assert getattr(Complete(1), name)([[1], [0]])[1] == 1


@pytest.mark.parametrize("cls", [LinUCB, LinTS])
def test_a_simulation_explores_and_has_no_bound(cls):
    bandit = LinearBandit(np.eye(4), [1, 0, 0, 0], noise=0.01)
    result = linucb.simulate(cls(4, noise=0.01, epsilon=0.2), bandit, 1000, runs=16)
    assert result.regret[:, -1].mean() == pytest.approx(1000 * 0.2 * 0.75, rel=0.1)
    assert result.bound is None


@pytest.mark.parametrize("module", [linucb, linucb.reference])
def test_the_ball_has_no_arms_to_explore(module):
    with pytest.raises(ValueError, match="epsilon needs a list of arms"):
        linucb.simulate(module.LinUCB(2, epsilon=0.1), LinearBandit.ball([1, 0]), 5)


@pytest.mark.parametrize("name", ["choose", "probabilities"])
@pytest.mark.parametrize(("kind", "ties"), WAYS)
def test_bad_calls_leave_no_trace(kind, ties, name):
    policy = trained(kind, ties, epsilon=0.5)
    before = state(policy)
    with pytest.raises(ValueError, match="no arm is left"):
        call(kind, policy, name, exclude=range(K))
    with pytest.raises(TypeError if ties else ValueError, match="draws"):
        call(kind, policy, name, draws=0)
    assert state(policy) == before
