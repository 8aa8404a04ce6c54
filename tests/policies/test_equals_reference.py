"""Every policy learns, scores and decides as its NumPy reference does, draw for draw."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from policies.table import EVERYTHING, LINEAR, NAMED, PRIORS, RULES, cases, each, policies, row_of
from support import RADII, close, trained_pair

RULES_WITH_PRIORS = [" + ".join(names) for names in itertools.product(RULES, PRIORS)]
# These sizes (dim, arms, decisions) cross the edges of lanes, tiles and blocks.
EDGES = [(1, 1, 1), (3, 4, 2), (9, 17, 25), (33, 5, 100), (16, 60, 7), (70, 9, 3)]


def sized(kinds, rows, sizes, forms=None):
    return [c for d, k, m in sizes for c in cases(kinds, rows, forms, dim=d, count=k, batch=m)]


def both(pair, name, **keywords):
    return [getattr(policy, name)(**keywords) for policy in pair]


def assert_same_slates(pair, **keywords):
    ours, theirs = both(pair, "top_k", **keywords)
    assert (ours.dtype, ours.tolist()) == (np.int64, theirs.tolist())


def assert_same_choices(case, pair, offer, narrowed):
    for name in case.scores:
        close(*both(pair, name, **offer))
    assert_array_equal(*both(pair, "select", **offer, **narrowed))
    assert_same_slates(pair, **offer, **narrowed, k=min(3, case.count))


def assert_same_decisions(case, pair, offer, narrowed):
    assert_same_choices(case, pair, offer, narrowed)
    options = offer | narrowed | case.draws
    close(*both(pair, "probabilities", **options), 1e-15)
    arms, chances = zip(*both(pair, "choose", **options), strict=True)
    assert_array_equal(*arms)
    close(*chances, 1e-15)


def stages(rng, case):
    """Yield a pair, an offer and a filter after no rows, after one row, and after a batch."""
    pair = case.pair()
    batches = case.rows(rng, 0), row_of(case.rows(rng, 1), 0), case.rows(rng, 60)
    for rows, narrowed in zip(batches, rng.permutation(case.filters(rng)), strict=True):
        both(pair, "update", **rows)
        yield pair, case.offer(rng), narrowed


@each(
    cases(),
    sized(["LinTS"], ["noise"], [(1, 5, 1), (7, 30, 1), (20, 2000, 1)], ["array", "ArmSet"]),
    sized(["DisjointLinTS"], [EVERYTHING], [(1, 2, 5), (7, 9, 5), (3, 300, 5)]),
)
def test_scores_choices_and_chances(rng, case):
    for stage in stages(rng, case):
        assert_same_decisions(case, *stage)


@each(
    sized(["DisjointLinUCB"], [*RULES, "random ties"], EDGES, ["contexts", "per_arm stack"]),
    sized(["DisjointLinUCB"], ["random ties"], EDGES, ["context", "per_arm"]),
    sized(["HybridLinUCB"], ["alpha + ridge"], EDGES),
    sized(LINEAR, [EVERYTHING], EDGES, ["stack"]),
)
def test_scores_and_choices_at_the_edges(rng, case):
    for stage in stages(rng, case):
        assert_same_choices(case, *stage)


@each(
    cases(rows=["alpha", "epsilon + random ties"]),
    sized(["LinUCB"], ["alpha", "random ties"], [(12, k, 1) for k in (1, 9, 700)], ["array"]),
)
def test_long_slates_among_many_ties(rng, case):
    """A slate comes up short if too few arms are left, and named arms can pad it instead."""
    pair = case.pair(30)
    for k in (1, 2, 5, 200, 10**12):
        offer = case.offer(rng, distinct=6)
        nothing = {"available": np.zeros(case.count, bool)}
        for narrowed in [*case.filters(rng), nothing]:
            if case.kind in NAMED:
                assert_same_slates(pair, **offer, **narrowed, k=min(k, 9), fill=-1)
            needs_full_rows = case.kind in NAMED or np.ndim(narrowed.get("available")) == 2
            if not (case.decisions and needs_full_rows):
                assert_same_slates(pair, **offer, **narrowed, k=k)
    for narrowed in case.filters(rng):
        assert_same_decisions(case, pair, case.offer(rng, distinct=2), narrowed)


@each(
    policies(),
    *(policies(["LinUCB"], RULES, dim=dim) for dim in (1, 9, 40)),
    *(policies(["LinUCB"], RULES_WITH_PRIORS, dim=dim) for dim in (1, 3, 9, 33)),
    sized(["DisjointLinUCB", "HybridLinUCB"], [*RULES, "ridge"], EDGES, ["context"]),
)
def test_learning_merging_and_forgetting(rng, case):
    pair = case.pair()
    for n in (0, 3, 20):
        both(pair, "update", **case.rows(rng, n))
        close(*map(case.readings, pair))
    for keep in (1, 0.3, 1e-3, 1e-300, 0):
        others = case.pair(700 if case.kind in NAMED else 400)
        close(*map(case.readings, others))
        for policy, other in zip(pair, others, strict=True):
            policy.merge(other)
        close(*map(case.readings, pair), 1e-9)
        both(pair, "forget", keep=keep)
        close(*map(case.readings, pair), 1e-9)


@each(*(policies(["LinTS"], dim=dim) for dim in (1, 7, 20)))
def test_samples(case):
    pair = case.pair(2)
    for _ in range(5):
        close(*both(pair, "sample"))
        assert case.play(pair[0], 1) == case.play(pair[1], 1)


@each(cases(NAMED, [EVERYTHING], count=9))
def test_decisions_after_a_removal(rng, case):
    pair = case.pair(30)
    both(pair, "add_arm", label=9)
    both(pair, "remove_arm", label=1)
    assert_same_decisions(case, pair, case.offer(rng), {"exclude": [0]})


@each(cases(["VectorLinUCB"], ["random ties"], ["array"], count=50))
def test_the_streams_of_new_and_reseeded_members(rng, case):
    pair, offer = case.pair(10), case.offer(rng, distinct=1)
    for _ in range(2):
        both(pair, "grow", count=2)
        assert_same_decisions(case, pair, offer | {"members": [1, 4, 1]}, {})
        pair = both(pair, "copy", seed=8)


@pytest.mark.parametrize("settings", RADII)
def test_the_ellipsoid(rng, settings):
    policy, reference = trained_pair(rng, 11, **settings)
    close([policy.radius, policy.beta], [reference.radius, reference.beta])
    for x in [*rng.normal(size=(20, 11)), np.zeros(11)]:
        point = policy.optimistic_theta(x)
        close(point, reference.optimistic_theta(x))
        assert policy.contains(point)
        assert policy.contains(point + 1e-6 * (point - policy.theta)) == (not x.any())
