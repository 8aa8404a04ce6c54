"""A batch gives what its decisions, or its rows, give one by one."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import linucb
from policies.table import (
    DISCOUNTS,
    EVERYTHING,
    FIXED,
    FOR_MEMBERS,
    LINEAR,
    NAMED,
    RULES,
    VECTOR,
    cases,
    each,
    policies,
    row_of,
)
from support import close, counted, refused, state

VECTOR_EDGES = [(1, 1, 1), (3, 2, 5), (9, 27, 7), (16, 300, 70)]  # dim, arms, members
DENSE_OR_SET = ["array", "stack", "ArmSet"]
LABELS = [(4, 0, 9, 2, 7, 1), tuple("abcdef"), ("a", 1, 2, 3, 4, 5)]


def batches(*arguments, **sizes):
    return [case for case in cases(*arguments, **sizes) if case.decisions]


def part_of(argument, index):
    """The argument of some decisions of a batch. A Crossed stays one."""
    if isinstance(argument, linucb.Crossed):
        users, items = argument._linucb
        return linucb.Crossed(users[index], items)
    return argument[index]


def one_by_one(case, twins, options):
    """Yield the policy and the keywords of each decision. A vector's twins are LinUCBs."""
    options = dict(options)
    members = options.pop("members", range(case.batch)) if case.kind in VECTOR else [0] * case.batch
    own = ["context", "shared"] + ["arms"] * ("stack" in case.form)
    own += ["available"] * (np.ndim(options.get("available")) == 2)
    for i, member in enumerate(members):
        yield twins[member], {k: part_of(v, i) if k in own else v for k, v in options.items()}


def as_lin_ucbs(vector):
    """A seeded vector's members, each of which goes on with that member's random stream."""
    streams, twins = vector._take_snapshot()["state"]["streams"], [one.copy() for one in vector]
    for twin, stream in zip(twins, streams.reshape(-1, 2), strict=True):
        saved = twin._take_snapshot()
        saved["settings"]["seed"], saved["state"]["streams"] = vector.seed, stream
        twin._restore_snapshot(saved)
    return twins


def assert_same_decisions(rng, case, passes=1):
    policy, k = case.trained(), min(3, case.count)
    twins = as_lin_ucbs(policy) if case.kind in VECTOR else [policy.copy()]
    for t, narrowed in enumerate(case.filters(rng) * passes):
        if t % 3 == 0:  # an ArmSet's search state lasts only while the set does
            offer = case.offer(rng)
        for name in case.scores:
            scores = [getattr(twin, name)(**one) for twin, one in one_by_one(case, twins, offer)]
            assert_array_equal(getattr(policy, name)(**offer), scores, strict=True)

        options = offer | narrowed
        singles = list(one_by_one(case, twins, options))
        best = policy.select(**options)
        assert best.tolist() == [twin.select(**one) for twin, one in singles]
        assert best.dtype == np.int64 or case.labels
        slates = [twin.top_k(**one, k=k) for twin, one in singles]
        assert_array_equal(policy.top_k(**options, k=k), slates, strict=True)

        table = policy.probabilities(**options, **case.draws)
        chosen = zip(*policy.choose(**options, **case.draws), strict=True)
        for (twin, one), chances, choice in zip(singles, table, chosen, strict=True):
            assert_array_equal(twin.probabilities(**one, **case.draws), chances, strict=True)
            assert twin.choose(**one, **case.draws) == choice

        if case.kind in VECTOR and "members" not in offer:  # one row for each member, in one call
            rows = case.rows(rng, case.batch)
            del rows["members"]
            policy.update(**rows)
            for i, twin in enumerate(twins):
                twin.update(**row_of(rows, i))
        else:
            for row in (row_of(case.rows(rng, 1), 0) for _ in range(5)):
                policy.update(**row)
                twins[row.pop("members", 0)].update(**row)
    ours = as_lin_ucbs(policy) if case.kind in VECTOR else [policy]
    assert [*map(state, ours)] == [*map(state, twins)]


@each(batches())
def test_decisions(rng, case):
    assert_same_decisions(rng, case)


@each(
    batches(rows=["epsilon + random ties"], dim=10, count=17, batch=25),
    batches(["DisjointLinUCB", "HybridLinUCB"], ["noise"], dim=33, count=5, batch=100),
    batches(["DisjointLinUCB", "HybridLinUCB"], ["noise"], dim=70, count=60, batch=7),
    batches(LINEAR, ["noise", EVERYTHING], dim=33, count=50, batch=1),
    *(cases(NAMED, ["epsilon"], ["contexts"], batch=300, labels=labels) for labels in LABELS),
)
def test_decisions_at_the_edges(rng, threads, case):
    threads(4)
    assert_same_decisions(rng, case)


@each(
    batches(LINEAR + VECTOR, ["noise + prior matrix", EVERYTHING], count=3000, batch=12),
    *(batches(VECTOR, RULES, DENSE_OR_SET, dim=d, count=k, batch=m) for d, k, m in VECTOR_EDGES),
)
def test_decisions_over_a_run(rng, threads, case):
    threads(4)
    assert_same_decisions(rng, case, passes=3)


@each(batches(LINEAR + NAMED, [EVERYTHING]), batches(VECTOR, [EVERYTHING], FOR_MEMBERS))
def test_no_decisions(rng, case):
    offer = case.offer(rng)
    own = ["context", "shared", "members"] + ["arms"] * ("stack" in case.form)
    offer = {
        name: part_of(value, slice(0)) if name in own else value for name, value in offer.items()
    }
    before = state(case.trained())
    for policy in (pair := case.pair(20)):
        assert policy.select(**offer).shape == (0,)
        assert policy.top_k(**offer, k=2).shape == (0, 2)
        assert [part.shape for part in policy.choose(**offer)] == [(0,), (0,)]
        for name in [*case.scores, "probabilities"]:
            assert getattr(policy, name)(**offer).shape == (0, case.count)
    assert state(pair[0]) == before


@each(policies(LINEAR + VECTOR, [EVERYTHING]))
def test_no_arms(case):
    policy, arms = case.trained(), np.empty((0, case.dim))
    for name in case.scores:
        assert getattr(policy, name)(arms).shape == (*case.decisions, 0)
    assert policy.top_k(arms, 3).shape == (*case.decisions, 0)


@each(policies(rows=[EVERYTHING]))
def test_no_rows(rng, case):
    rows, before = case.rows(rng, 0), state(case.trained())
    for policy in (pair := case.pair(20)):
        policy.update(**rows)
        policy.update(**{name: [] for name in rows if name != "weight"})
    assert state(pair[0]) == before
    close(*map(case.readings, pair))


@each(
    policies(rows=FIXED, dim=6),
    policies(rows=[f"noise + prior matrix + discount {gamma}" for gamma in DISCOUNTS], dim=6),
)
def test_rows(rng, case):
    """Short batches give the same bits. A long one is a block update, and agrees to rounding."""
    batched, single, reference = case.new(), case.new(), case.new(linucb.reference)
    for n in (3, 30, 0, 7, 500, 51, 2):
        rows = case.rows(rng, n)
        with counted() as work:
            batched.update(**rows)
        reference.update(**rows)
        for i in range(n):
            single.update(**row_of(rows, i))
        if n == 500 and case.kind != "HybridLinUCB":
            assert work.block_updates > 0
        close(case.readings(batched), case.readings(single), 1e-10 * (np.sum(single.rounds) > 50))
        close(case.readings(batched), case.readings(reference))


@each(policies(rows=["noise + discount 0.99"]))
@pytest.mark.parametrize(("weight", "value"), [(None, 1.0), (2, 2.0)])
def test_one_weight_holds_for_every_row(rng, case, weight, value):
    policy, twin, rows = case.new(), case.new(), case.rows(rng, 5)
    policy.update(**rows | {"weight": weight})
    twin.update(**rows | {"weight": np.full(5, value)})
    assert state(policy) == state(twin)


@each(policies(NAMED, [EVERYTHING]))
@pytest.mark.parametrize("module", [linucb, linucb.reference])
@pytest.mark.parametrize("held_as", [np.asarray, np.ndarray.tolist, pd.Series])
@pytest.mark.parametrize("n", [0, 1, 4, 200])
def test_a_slate_s_rows_may_share_one_context(rng, case, module, held_as, n):
    rows, context = case.rows(rng, n), rng.normal(size=case.dim)
    policy, expected = case.trained(module), case.trained(module)
    policy.update(**rows | {"context": held_as(context)})
    expected.update(**rows | {"context": np.tile(context, (n, 1))})
    close(case.readings(policy), case.readings(expected), 0)


@pytest.mark.parametrize(
    ("arm", "context", "reward", "message"),
    [
        ([0, 1], [1, 2], [1, 2, 3], "reward"),
        (0, [1, 2], [1, 2], "reward"),
        ([0, 1], [1, 2, 3], [1, 2], "context"),
        ([0, 1], [1, np.nan], [1, 2], "context"),
    ],
)
def test_a_slate_needs_a_reward_for_each_arm_and_a_sound_context(arm, context, reward, message):
    policy = linucb.DisjointLinUCB(2, 2)
    with refused(policy, ValueError, message):
        policy.update(arm, context, reward)
