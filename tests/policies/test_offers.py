"""`among`, a list of exclusions for each decision, `offset`, `epsilon` and `fill`."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import linucb
from linucb import ArmSet, Crossed, DisjointLinUCB, LinUCB, VectorLinUCB
from policies.table import EVERYTHING, NAMED, cases, each
from support import close, counted, refused, sphere, state

ROWS = ["alpha", "epsilon + random ties", "self-tuned"]


def random_options(rng, case):
    """Any mixture of the keywords, in any of their forms."""
    m, k = case.batch, case.count
    has_each = lambda: bool(case.decisions) and rng.random() < 0.6  # noqa: E731
    some = lambda: [case.arms[i] for i in rng.permutation(k)[: rng.integers(k + 1)]]  # noqa: E731
    options = {"fill": -1}
    for name in ("among", "exclude"):
        forms = [
            [some() for _ in range(m)],
            np.array([rng.permutation(case.arms)[: k // 2] for _ in range(m)]),
            sparse.csr_array(rng.random((m, k)) < 0.5),
        ]
        options[name] = forms[rng.integers(3)] if has_each() else some()
    options["available"] = rng.random((m, k) if has_each() else k) < 0.8
    options["offset"] = rng.choice([0, 0, 0.3, -2], (m, k) if has_each() else k)
    if case.kind in NAMED and rng.random() < 0.5:
        options["offset"] = {arm: rng.choice([0.3, -2]) for arm in some()}
    options["epsilon"] = rng.choice([0, 0.3, 1])
    return {name: value for name, value in options.items() if name == "fill" or rng.random() < 0.5}


@each(cases(rows=[*ROWS, EVERYTHING], count=9), cases(rows=ROWS[:2], count=70, dim=34, batch=9))
def test_every_mixture_gives_the_answers_of_the_reference(rng, case):
    pair = case.pair(20)
    for k in [None, 1, 3, 3, 12, None][: 6 if case.count < 20 else 3]:
        options = case.offer(rng, distinct=4) | random_options(rng, case)
        if k is None:
            assert_array_equal(*(policy.select(**options) for policy in pair))
        else:
            assert_array_equal(*(policy.top_k(**options, k=k) for policy in pair))
        options |= case.draws | {"k": k}
        close(*(policy.probabilities(**options) for policy in pair), 1e-14)
        arms, chances = zip(*(policy.choose(**options) for policy in pair), strict=True)
        assert_array_equal(*arms)
        close(*chances, 1e-14)


@each(cases(rows=["epsilon + random ties"], count=40))
def test_among_is_its_mask_draw_for_draw(rng, case):
    policy, twin = case.trained(), case.trained()
    for size in (3, 30):
        offer, among = case.offer(rng, distinct=5), rng.permutation(np.r_[2:40])[:size]
        mask = np.isin(range(40), among)
        slates = policy.top_k(**offer, k=3, among=among), twin.top_k(**offer, k=3, available=mask)
        assert_array_equal(*slates)


@each(cases(rows=["alpha"]))
def test_an_epsilon_holds_for_its_call_alone(rng, case):
    policy, explorer, offer = case.trained(), case.trained(epsilon=0.7), case.offer(rng)
    for _ in range(5):
        assert_array_equal(policy.top_k(**offer, k=3, epsilon=0.7), explorer.top_k(**offer, k=3))
    assert_array_equal(explorer.top_k(**offer, k=3, epsilon=0), policy.top_k(**offer, k=3))
    assert (policy.epsilon, explorer.epsilon) == (0, 0.7)


@each(cases(rows=["epsilon"]))
def test_fill_pads_with_the_chance_0(rng, case):
    policy, offer = case.trained(), case.offer(rng) | {"among": [5, 0], "fill": -7}
    slates, chances = policy.choose(**offer, k=8)
    assert (np.sort(slates) == [-7] * 6 + [0, 5]).all()
    assert_array_equal(chances > 0, slates != -7)
    close(policy.probabilities(**offer, k=8).sum(axis=-1), 1.0 * (slates != -7))
    arm, chance = policy.choose(**offer | {"among": []})
    assert (np.unique(arm).tolist(), np.unique(chance).tolist()) == ([-7], [0])


@each(cases(rows=["epsilon"]))
def test_a_padded_slate_is_a_list_of_its_arms(rng, case):
    offer = case.offer(rng) | {"fill": -1}
    for policy in case.pair(20):
        pool = policy.top_k(**offer, k=4, among=[0, 2, 5])
        assert (np.sort(policy.top_k(**offer, k=3, among=pool)) == [0, 2, 5]).all()
        assert (policy.select(**offer, among=[0, 2, 3], exclude=pool) == np.int64(3)).all()


@each(cases(rows=["epsilon"]))
@pytest.mark.parametrize("name", ["select", "top_k", "choose", "probabilities"])
def test_bad_options_lose_nothing(rng, case, name):
    policy, offer = case.trained(), case.offer(rng) | ({"k": 2} if name == "top_k" else {})
    unknown = (KeyError, "no arm 6") if case.kind in NAMED else (ValueError, "0 to 5, got 6")
    rows = [
        ({"among": [0, 6]}, *unknown),
        ({"among": [4, 0, 4]}, ValueError, "among must list each arm once, but 4 is repeated"),
        ({"among": [True, False]}, TypeError, "among"),
        ({"among": 3}, TypeError, "among must be a collection"),
        ({"among": {0: [1]}}, TypeError, "a dict of lists"),
        ({"exclude": sparse.csr_array((3, 5))}, ValueError, "a column for each arm"),
        (
            {"offset": [0, 0, np.nan, 0, 0, 0]},
            ValueError,
            "offset must be finite.*NaN at position 2",
        ),
        ({"offset": [0, 0, -np.inf, 0, 0, 0], "among": [2]}, ValueError, "-inf.*use exclude"),
        ({"offset": np.full(6, 1e200)}, ValueError, "offset must be finite, and at most"),
        ({"offset": np.zeros(5)}, ValueError, "offset must (have|cover all) 6"),
        ({"offset": 1.0}, ValueError, "offset must have shape"),
        ({"offset": list("abcdef")}, TypeError, "offset must be real numbers"),
        ({"epsilon": 1.5}, ValueError, "epsilon must be between 0 and 1"),
        ({"epsilon": np.nan}, ValueError, "epsilon must be between 0 and 1, got NaN"),
        ({"fill": 0.5}, TypeError, "fill"),
    ]
    if case.kind in NAMED:
        rows += [
            ({"offset": {"z": 1}}, KeyError, "no arm 'z'"),
            ({"offset": {2: np.nan}}, ValueError, "got NaN for 2"),
            ({"offset": pd.Series([1, 2], [3, 3])}, ValueError, "its index repeats one"),
        ]
    else:
        rows += [
            ({"offset": {0: 1.0}}, TypeError, "these arms have no labels or IDs"),
            ({"fill": "none"}, TypeError, "fill must be an integer"),
        ]
    if case.decisions:
        rows += [
            ({"among": [[0], [2]]}, ValueError, "or 3 lists, one for each decision; got 2"),
            ({"exclude": [[0], 2, [3]]}, TypeError, "each list of exclude must be a collection"),
            ({"among": [[0, 2], [], [0, 2]]}, ValueError, "row 1 of the batch has 0 arms left"),
            ({"offset": np.zeros((2, 6))}, ValueError, "offset must have 3 rows"),
        ]
    else:
        rows += [
            ({"among": [[0], [2]]}, TypeError, "among"),
            ({"exclude": sparse.csr_array((3, 6))}, ValueError, "this call is one decision"),
            ({"offset": np.zeros((1, 6))}, ValueError, "offset must have shape"),
        ]
    for options, error, message in rows:
        with refused(policy, error, message):
            getattr(policy, name)(**offer, **options)


def test_lists_as_users_hold_them(rng):
    policy, arms = VectorLinUCB(3, 3, alpha=1), rng.normal(size=(6, 3))
    lists = [[0, 3], [], [1, 2, 5]]
    mask = np.array([~np.isin(range(6), own) for own in lists])
    expected = policy.top_k(arms, 3, available=mask)
    stored_zero = sparse.coo_array(([1, 1, 0, 1, 2, 1], ([0, 0, 1, 2, 2, 2], [0, 3, 4, 1, 2, 5])))
    forms = [
        [{*own} for own in lists],
        (np.array(own, np.int32) for own in lists),
        pd.Series(lists),
        np.array(lists, object),
        pytest.importorskip("pyarrow").array(lists),
        sparse.csr_matrix(~mask),
        stored_zero,
    ]
    for form in forms:
        assert_array_equal(policy.top_k(arms, 3, exclude=form), expected)
    assert stored_zero.nnz == 6
    one = policy.top_k(arms, 3, exclude=sparse.csr_matrix(~mask)[2], members=2)
    assert_array_equal(one, expected[2])
    with pytest.raises(ValueError, match="members and exclude must have the same labels"):
        policy.select(arms, exclude=pd.Series(lists, [2, 1, 0]), members=pd.Series([0, 1, 2]))


@pytest.mark.parametrize("name", ["among", "exclude"])
def test_a_column_with_an_arm_for_each_decision_is_not_taken_as_one_list(name):
    column, x = pd.Series([0, 1, 0]), np.ones((3, 1))
    calls = [
        functools.partial(DisjointLinUCB(1, 3, alpha=1).select, x),
        functools.partial(LinUCB(1, alpha=1).select, np.ones((3, 3, 1))),
        functools.partial(VectorLinUCB(1, 3, alpha=1).select, x),
        functools.partial(VectorLinUCB(1, alpha=1).select, x, members=[*"uvw"]),
    ]
    for select in calls:
        with pytest.raises(ValueError, match=f"{name} is one list for all the decisions"):
            select(**{name: column})
        each = select(**{name: np.asarray(column)[:, None]})
        assert each.tolist() == ([0, 1, 0] if name == "among" else [1, 0, 1])
        assert select(exclude=pd.Series([0, 1, 0, 0])).tolist() == [2, 2, 2]
    for given in (column, column.to_numpy(), column.tolist()):
        with pytest.raises(ValueError, match=f"{name} is one list for all the decisions"):
            linucb.evaluate(DisjointLinUCB(1, 3), x, [2, 2, 2], [1, 0, 1], 1 / 3, **{name: given})


def test_offsets_that_vary_by_decision_need_a_table():
    policy, prices = DisjointLinUCB(1, ["a", "b"], alpha=1), {"b": [1, -1], "a": [0, 0]}
    with pytest.raises(TypeError, match="offset must be a DataFrame, to vary by decision"):
        policy.select(np.ones((2, 1)), offset=prices)
    assert policy.select(np.ones((2, 1)), offset=pd.DataFrame(prices)).tolist() == ["b", "a"]


def test_labelled_offsets_are_read_by_their_labels():
    policy = DisjointLinUCB(1, ["large", "small", "tiny"], alpha=0)
    for prices in ({"tiny": 2, "small": 1}, pd.Series({"tiny": 2.0, "small": 1})):
        assert policy.top_k([1], 3, offset=prices).tolist() == ["tiny", "small", "large"]
    assert policy.select([1], offset={"large": -1, "small": -1}) == "tiny"
    assert policy.select([1], offset={}) == "large"
    table = pd.DataFrame({"tiny": [1, 0], "large": [0, 0], "small": [0, 1]})
    assert policy.select([[1], [1]], offset=table).tolist() == ["tiny", "small"]
    frame = pd.DataFrame(np.zeros((3, 1)), ["a", "b", "c"])
    assert LinUCB(1).select(frame, offset=pd.Series({"c": 1, "b": 0, "a": 0})) == 2


def best(scores, k):
    return np.argsort(-scores, axis=-1, kind="stable")[..., :k]


def trained(rng, policy, rows=300, **members):
    x = sphere(rng, rows, policy.dim)
    policy.update(x, x[:, 0] + 0.1 * rng.normal(size=rows), **members)
    return policy


@pytest.mark.parametrize("scale", [1e-12, 0.01, 0.3, 1e9])
@pytest.mark.parametrize(("as_set", "dim"), [(True, 32), (False, 32), (True, 128), (False, 128)])
def test_a_search_with_offsets_is_the_full_scan_with_few_scores(rng, as_set, dim, scale):
    rows = sphere(rng, 4000, dim).astype("f4")[rng.integers(4000, size=6000)]
    arms, policy = ArmSet(rows) if as_set else rows, trained(rng, LinUCB(dim, alpha=0.2), 3000)
    offset = scale * (rng.random(6000) - 50)
    for _ in range(30):
        with counted() as work:
            slate = policy.top_k(arms, 5, offset=offset)
        assert_array_equal(slate, best(policy.ucb(rows) + offset, 5))
        policy.update(rows[slate], rows[slate, 0])
    assert work.widths < 1500


@pytest.mark.parametrize("ties", ["first", "random"])
def test_a_few_large_offsets_leave_the_search_as_it_was(rng, ties):
    rows = sphere(rng, 2000, 32)[rng.integers(2000, size=6000)]
    items = ArmSet(rows, range(6000)).without([7])
    policy = trained(rng, LinUCB(32, alpha=0.2, ties=ties, epsilon=0.2, seed=0), 3000)
    twin, leaders = policy.copy(), policy.copy().top_k(items, 3, epsilon=0).tolist()
    pinned = {5: 1e3, 9: 1e3, leaders[0]: -1e3, leaders[2]: 0}
    dense = np.array([pinned.get(i, 0) for i in items.ids.tolist()])
    for k in (1, 2, 5, 5, 5, 5):
        with counted() as work:
            chosen = policy.choose(items, k=k, offset=pinned, exclude=[9])
        assert_array_equal(chosen, twin.choose(items, k=k, offset=dense, exclude=[9]))
    assert work.widths + work.means + work.coded < 200


def test_an_offset_that_rounds_scores_together_leaves_a_tie(rng):
    arms, policy = ArmSet(sphere(rng, 3000, 32)), trained(rng, LinUCB(32, alpha=0.2))
    for size in (1e13, 1e15, 1e17, -1e15):
        offset = np.full(3000, size)
        assert_array_equal(policy.top_k(arms, 5, offset=offset), best(policy.ucb(arms) + size, 5))


@pytest.mark.parametrize("kind", ["members", "crossed", "named"])
def test_a_block_with_lists_and_offsets_is_the_full_scan(rng, kind):
    m, n, items = 40, 2000, sphere(rng, 2000, 16)
    if kind == "named":
        policy, offer = DisjointLinUCB(16, n, alpha=0.05), sphere(rng, m, 16)
        policy.update(np.arange(4 * n) % n, sphere(rng, 4 * n, 16), rng.normal(size=4 * n))
    elif kind == "crossed":
        policy, offer = trained(rng, LinUCB(32, alpha=0.2)), Crossed(sphere(rng, m, 2), items)
    else:
        policy, offer = VectorLinUCB(16, m, alpha=0.2), ArmSet(items)
        trained(rng, policy, 100 * m, members=np.arange(100 * m) % m)
    offset = 0.03 * rng.normal(size=(m, n)) + rng.normal(size=(m, 1))
    scores = policy.ucb(offer) + offset
    seen = [own[: i % 4] for i, own in enumerate(best(scores, 3))]
    for own, gone in zip(scores, seen, strict=True):
        own[gone] = -np.inf
    with counted() as work:
        assert_array_equal(policy.top_k(offer, 5, exclude=seen, offset=offset), best(scores, 5))
    assert work.ceilings >= m * n > 4 * work.widths


@pytest.mark.parametrize("kind", ["array", "ArmSet", "crossed", "named", "thompson", "members"])
def test_among_visits_its_own_arms_alone(rng, kind):
    n, among = 50_000, rng.permutation(50_000)[:200]
    rows, policy = sphere(rng, n, 8), trained(rng, LinUCB(8, alpha=1))
    offer = {"array": rows, "crossed": Crossed([1.0], ArmSet(rows))}.get(kind, ArmSet(rows))
    if kind == "named":
        policy, offer = DisjointLinUCB(8, n, alpha=1), rows[0]
    elif kind == "thompson":
        policy = trained(rng, linucb.LinTS(8, noise=0, ridge=1))
    elif kind == "members":
        policy = trained(rng, VectorLinUCB(8, 1, alpha=1), members=0)
    scores = (policy.mean if kind == "thompson" else policy.ucb)(offer)
    with counted() as work:
        slate = policy.top_k(offer, 10, among=among)
    assert_array_equal(slate, best(np.where(np.isin(range(n), among), scores, -np.inf), 10))
    assert work.widths + work.means == 200
    assert work.screened + work.coded + work.ceilings == 0


def test_no_answer_follows_the_number_of_threads(rng, threads):
    rows, offset = sphere(rng, 30_000, 24), rng.normal(size=30_000).round(1)
    policy, answers = LinUCB(24, alpha=0, ties="random", epsilon=0.2, seed=0), []
    for count in (1, 4):
        threads(count)
        twin = policy.copy()
        answers += [(np.r_[twin.choose(rows, k=50, offset=offset)].tolist(), state(twin))]
    assert answers[0] == answers[1]
