"""`evaluate` on slates, pools, members and a model of the user's own; `replay` on given offers."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import linucb
from linucb import ArmSet, Crossed, DisjointLinUCB, LinUCB, LogError, VectorLinUCB, evaluate, replay
from support import close

METHODS = ["dr", "snips", "ips"]
DECAY = np.array([1, 0.7, 0.5])  # of a click's chance with its place


class World:
    """Users of two features see slates of three of twelve items. A slate shares its user's mood."""

    def __init__(self, seed, n=1500, logger="LinUCB", **options):
        self.rng = rng = np.random.default_rng(seed)
        fixed = np.random.default_rng(0)
        self.items = np.c_[np.ones(12), fixed.uniform(-1, 1, (12, 2))]
        self.theta = np.array([0.4, 0.15, 0, 0, 0, 0.2])
        self.users = np.c_[np.ones(n), rng.uniform(-1, 1, n)]
        self.offer = Crossed(self.users, self.items)
        self.means = DECAY[:, None] * (np.asarray(self.offer) @ self.theta)[:, None]
        settings = {"alpha": 0} if logger == "LinUCB" else {"noise": 0.1}
        prior = [0, 0.1, 0.1, 0, 0, 0]
        self.logger = getattr(linucb, logger)(
            6, prior_mean=prior, epsilon=0.5, seed=seed, **settings
        )
        self.candidate = LinUCB(6, alpha=0, prior_mean=self.theta, epsilon=0.1)
        draws = {"draws": 10} if logger == "LinTS" else {}
        self.slates, self.chances = self.logger.choose(self.offer, k=3, **draws, **options)
        means = np.take_along_axis(self.means, self.slates[..., None], 2)[..., 0]
        self.clicks = (rng.random((n, 1)) < means) & (self.chances > 0)

    def judged(self, policy=None, method="dr", **options):
        log = self.users, self.slates, self.clicks, self.chances
        policy = self.candidate if policy is None else policy
        return evaluate(policy, *log, method, **{"arms": self.items} | options)

    def table(self, **options):
        return self.candidate.probabilities(self.offer, k=3, **options)

    def value(self, **options):
        return (self.table(**options) * self.means).sum(axis=(1, 2)).mean()


def figures(result):
    return np.r_[result.value, result.interval, result.logged, result.lift_interval]


def test_ips_and_snips_are_the_sums_of_their_places():
    world = World(1)
    w = np.take_along_axis(world.table(), world.slates[..., None], 2)[..., 0] / world.chances
    ips, snips = world.judged(method="ips"), world.judged(method="snips")
    close(ips.value, (w * world.clicks).sum() / len(w))
    close(snips.value, ((w * world.clicks).sum(axis=0) / w.sum(axis=0)).sum())
    close(ips.logged, world.clicks.sum(axis=1).mean())
    close(ips.effective_rows, w.sum() ** 2 / (w.sum(axis=1) ** 2).sum())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("logger", ["LinUCB", "LinTS"])
@pytest.mark.filterwarnings("ignore::linucb.LogWarning")
def test_intervals_cover_with_position_effects_and_shared_noise(method, logger):
    truth = World(0, 100_000).value()
    results = [World(seed, 600, logger).judged(method=method) for seed in range(100)]
    values, intervals = (
        np.array([r.value for r in results]),
        np.array([r.interval for r in results]),
    )
    assert np.mean((intervals[:, 0] < truth) & (truth < intervals[:, 1])) >= 0.93
    assert abs(values.mean() - truth) < 4 * values.std() / 10
    assert np.diff(intervals).mean() < 1.5 * 2 * 1.96 * values.std()


def test_the_slate_is_the_independent_unit(rng):
    """Three places that always earn the same say as much as one does."""
    clicks, table = rng.random(500) < 0.3, np.tile(np.eye(3), (500, 1, 1))
    slates = np.tile(range(3), (500, 1))
    three = evaluate(table, None, slates, np.c_[clicks, clicks, clicks], 1, "snips")
    one = evaluate(table[:, 0], None, slates[:, 0], clicks, 1, "snips")
    close(figures(three), 3 * figures(one), 1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_a_slate_of_one_is_a_single_choice(method):
    world = World(2)
    columns = world.slates, world.clicks, world.chances
    results = [
        evaluate(
            world.candidate,
            world.users,
            *(c[:, first] for c in columns),
            method=method,
            arms=world.items,
        )
        for first in (0, slice(1))
    ]
    close(*map(figures, results))


@pytest.mark.parametrize("method", METHODS)
def test_every_form_of_one_log_gives_one_answer(rng, method):
    pools = np.array([rng.permutation(12)[:6] for _ in range(1500)])
    mask = (pools[..., None] == np.arange(12)).any(axis=1)
    world, ids = World(3, among=pools), np.array([f"item {i}" for i in range(12)])
    expected = figures(world.judged(method=method, among=pools))
    assert expected[1] < world.value(among=pools) < expected[2]
    for options in (
        {"available": mask},
        {"among": pools.tolist()},
        {"among": sparse.csr_array(mask)},
        {"exclude": [np.flatnonzero(~row) for row in mask]},
        {"policy": world.table(among=pools), "among": pools},
    ):
        close(figures(world.judged(method=method, **options)), expected)

    items = ArmSet(np.ones((2, 3)), ["item 3", "gone"]).extended(world.items, ids).without(["gone"])
    frame = pd.DataFrame(
        {
            "slate": ids[world.slates].tolist(),
            "pool": list(ids[pools]),
            "clicks": list(world.clicks),
        }
    )
    log = world.users, frame.slate, frame.clicks, pd.DataFrame(world.chances), method
    by_id = evaluate(world.candidate, *log, arms=items, among=frame.pool, exclude=["gone"])
    close(figures(by_id), expected)
    for wide in (
        pd.DataFrame(ids[world.slates]),
        pytest.importorskip("polars").DataFrame(ids[world.slates], orient="row"),
    ):
        assert (
            evaluate(world.candidate, log[0], wide, *log[2:], arms=items, among=ids[pools]) == by_id
        )


@pytest.mark.parametrize("name", ["rewards", "propensities"])
def test_tables_with_their_places_in_different_orders_are_refused(name):
    world, places = World(3), ["top", "middle", "bottom"]
    columns = {"actions": world.slates, "rewards": world.clicks, "propensities": world.chances}
    log = {key: pd.DataFrame(column, columns=places) for key, column in columns.items()}
    judge = partial(evaluate, world.candidate, world.users, arms=world.items)
    assert judge(**log) == judge(**log | {name: log[name].add_suffix(name)}) == world.judged()
    with pytest.raises(ValueError, match=f"actions and {name} must have their places in the same"):
        judge(**log | {name: log[name][sorted(places)]})


@pytest.mark.parametrize("ids", [list("abcdefghijkl"), list(range(100, 112))])
def test_padded_exclusions_may_be_ids(rng, ids):
    world, fill = World(3), "" if "a" in ids else -1
    numbers = rng.integers(12, size=(1500, 1))
    padded = [[ids[number], fill] for (number,) in numbers]
    log = world.users, np.array(ids)[world.slates], world.clicks, world.chances
    for exclude in padded, np.array(padded):
        options = {"arms": ArmSet(world.items, ids), "exclude": exclude, "fill": fill}
        result = evaluate(world.candidate, *log, **options)
        close(figures(result), figures(world.judged(exclude=numbers)))


def test_offsets_steer_the_judged_policy():
    world, prices = World(4), np.r_[-1, np.zeros(10), 1]
    expected = figures(world.judged(world.table(offset=prices)))
    close(figures(world.judged(offset=prices)), expected)
    close(
        figures(world.judged(offset={0: -1, 11: 1}, arms=ArmSet(world.items, range(12)))), expected
    )


@pytest.mark.parametrize("method", [*METHODS, "direct"])
def test_padded_places_earn_nothing(rng, method):
    pools = [rng.permutation(12)[: rng.integers(6)] for _ in range(6000)]
    world = World(5, 6000, among=pools, fill=-1)
    assert 0.2 < (world.chances == 0).mean() < 0.5
    result, truth = world.judged(method=method, among=pools), world.value(among=pools, fill=-1)
    assert abs(result.value - truth) < 0.05
    if method != "direct":
        assert truth - 0.1 < result.interval[0] < truth < result.interval[1] < truth + 0.1
        table = world.table(among=pools, fill=-1)
        close(figures(world.judged(table, method, among=pools)), figures(result))
        padded = [[*pool, *[-1] * (5 - len(pool))] for pool in pools]
        assert world.judged(method=method, among=padded, fill=-1) == result
        shorter = [pool[:2] for pool in pools]
        low, high = world.judged(method=method, among=shorter).interval
        assert low < world.value(among=shorter, fill=-1) < high < low + 0.2


def test_a_place_that_is_seldom_filled_refuses_no_log(rng):
    pools = [rng.permutation(12)[: 3 if row == 0 else 2] for row in range(1500)]
    world = World(5, among=pools, fill=-1)
    world.candidate.epsilon = 0
    while world.table(among=pools)[0, 2, world.slates[0, 2]]:
        world.slates[0] = rng.permutation(world.slates[0])
    low, high = world.judged(among=pools).interval
    assert low < world.value(among=pools) < high < low + 0.2


def test_the_noise_of_the_weights_does_not_widen_the_interval_of_rare_clicks(rng):
    items, widths = np.linspace(0, 1, 30)[:, None], []
    for seed in range(6):
        logger = LinUCB(1, alpha=0, prior_mean=[1], epsilon=0.3, seed=seed)
        slates, chances = logger.choose(Crossed(np.ones((8000, 1)), items), k=8)
        logger.epsilon, clicks = 0, rng.random(slates.shape) < 0.01
        result = evaluate(logger, None, slates, clicks, chances, "snips", arms=items)
        widths.append(np.ptp(result.interval))
    assert np.median(widths) < 0.05


def test_a_model_of_the_user_s_own():
    world = World(6)
    close(world.judged(method="direct", predictions=world.means).value, world.value())
    flat = world.means[:, 0]
    close(
        world.judged(method="direct", predictions=flat).value,
        (world.table() * flat[:, None]).sum() / 1500,
    )
    for model in (world.means, 1 - flat):
        low, high = world.judged(predictions=model).interval
        assert low < world.value() < high
    # Rewards without noise leave a true model only the spread of the contexts.
    world.clicks = np.take_along_axis(world.means, world.slates[..., None], 2)[..., 0]
    close(world.judged(predictions=world.means).value, world.value())
    table_only = evaluate(
        world.table(), None, world.slates, world.clicks, world.chances, predictions=world.means
    )
    close(table_only.value, world.value())


@pytest.mark.parametrize("n", [None, 30])
def test_a_vector_is_judged_by_the_member_of_each_row(rng, n):
    items, tastes = ArmSet(rng.normal(size=(8, 3)) / 5), rng.normal(size=(30, 3))
    numbers = rng.integers(30, size=4000)
    members = numbers if n else np.char.add("u", numbers.astype(str))
    slates, chances = VectorLinUCB(3, n, epsilon=1, seed=0).choose(items, k=2, members=members)
    rewards = (
        np.einsum("ikd,id->ik", items[slates], tastes[numbers]) + rng.normal(size=(4000, 1)) / 9
    )
    fitted = VectorLinUCB(3, n, alpha=0)
    fitted.update(
        items[slates[:2000].ravel()], rewards[:2000].ravel(), members=members[:2000].repeat(2)
    )

    def judged(policy, rows, contexts=None, **options):
        return evaluate(policy, contexts, slates[rows], rewards[rows], chances[rows], **options)

    later = slice(2000, None)
    result = judged(fitted, later, arms=items, members=members[later])
    best = np.sort(tastes[numbers[later]] @ np.asarray(items).T)[:, -2:].sum(axis=1).mean()
    assert result.interval[0] < best < result.interval[1]
    assert result.lift_interval[0] > 0
    table = fitted.probabilities(items, k=2, members=members[later])
    close(figures(judged(table, later, arms=items)), figures(result))
    stack = np.broadcast_to(items, (2000, 8, 3))
    close(
        judged(fitted, later, stack, members=members[later], method="ips").value,
        judged(table, later, method="ips").value,
    )
    with pytest.raises(LogError, match="learned from these very rows"):
        judged(fitted, slice(2000), arms=items, members=members[:2000])


def test_members_that_a_file_has_turned_into_text_are_refused():
    users = VectorLinUCB(1, alpha=1)
    users.update([1], 1, members=17)
    with pytest.raises(KeyError, match="17 in another type"):
        evaluate(**GOOD | {"policy": users, "members": ["17", "18"]})


def test_named_arms_and_items_without_users(rng):
    named = DisjointLinUCB(1, list("abcde"), alpha=1, epsilon=0.8, seed=0)
    slates, chances = named.choose(np.ones((3000, 1)), k=2)
    log = slates, (slates == "e") * 1, chances
    assert (
        0.9
        < evaluate(named, np.ones((3000, 1)), *log, offset={"e": 1}, among=["a", "e"]).value
        <= 1.1
    )
    items, shared = ArmSet(np.eye(5), list("abcde")), LinUCB(5, alpha=0, prior_mean=[0, 0, 0, 1, 2])
    close(evaluate(shared, None, *log, "snips", arms=items).value, 1)


def test_false_chances_of_a_later_place_are_refused():
    world = World(7, 5000)
    world.chances = np.take_along_axis(world.logger.probabilities(world.offer), world.slates, 1)
    with pytest.raises(LogError, match="each place has its own chance"):
        world.judged()


def test_a_policy_fitted_on_these_slates_is_refused():
    world, fitted = World(8), LinUCB(6, alpha=0, epsilon=0.1)
    fitted.update(
        world.offer[np.arange(1500).repeat(3), world.slates.ravel()], world.clicks.ravel()
    )
    with pytest.raises(LogError, match="learned from these very rows"):
        world.judged(fitted)


def test_a_pool_that_is_left_out_is_never_a_confident_answer(rng):
    pools = np.array([rng.permutation(12)[:4] for _ in range(5000)])
    world = World(9, 5000, among=pools)
    with pytest.raises(LogError, match="available or among"):
        world.judged()


GOOD = {
    "policy": LinUCB(1, alpha=1, epsilon=1),
    "contexts": None,
    "actions": [["a", "b"], ["c", "a"]],
    "rewards": [[1, 0], [0, 0]],
    "propensities": 1 / 3,
    "arms": ArmSet(np.ones((3, 1)), ["a", "b", "c"]),
}


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"actions": [["a", "b"], ["c"]]}, ValueError, "actions is ragged.* row 1 has 1; pad"),
        ({"rewards": pd.Series([[1, 0], [0]])}, ValueError, "rewards is ragged"),
        ({"rewards": [1, 0]}, ValueError, r"rewards must have shape \(2, 2\)"),
        ({"rewards": [[1, 0], [np.nan, 0]]}, ValueError, "finite, got NaN in row 1"),
        ({"propensities": [0.3, 0.3]}, ValueError, "a value for each place"),
        ({"propensities": [[0, 0.3], [0.3, 0.3]]}, ValueError, r"lie in \(0, 1\], got 0 in row 0"),
        ({"propensities": [[0, 0], [0.3, 0.3]]}, ValueError, "padding.*row 0, place 0"),
        ({"actions": [["a", "b"], ["c", "c"]]}, ValueError, "must not repeat an arm.*row 1"),
        ({"actions": [["a", "b"], ["c", "z"]]}, KeyError, "every item in actions.*'z'; pass a set"),
        ({"actions": [[0, 1], [2, 0]]}, KeyError, "no item with the ID 0"),
        ({"among": [["a", "b"]]}, ValueError, "one for each of 2 rows, got 1"),
        ({"among": [["a", "b"], ["c", "c"]]}, ValueError, "repeats one in row 1"),
        ({"among": ["a", "z"]}, KeyError, "every item in among"),
        ({"offset": {"a": np.nan}}, ValueError, "offset must be finite"),
        ({"offset": [1, 2]}, ValueError, "offset must have shape"),
        ({"members": ["u", "v"]}, ValueError, "only to a VectorLinUCB"),
        ({"policy": VectorLinUCB(1)}, TypeError, "needs members"),
        ({"policy": VectorLinUCB(1), "members": ["u"]}, ValueError, "cover the log's 2 rows"),
        ({"policy": VectorLinUCB(1, 2), "members": [0, 2]}, ValueError, "from 0 to 1, got 2"),
        ({"policy": LinUCB(2)}, ValueError, "arms must have 2 features"),
        ({"policy": np.full((2, 3), 1 / 3)}, ValueError, r"\(n, k, K\), for slates"),
        ({"policy": np.full((2, 1, 3), 1 / 3)}, ValueError, r"must have shape \(2, 2, 3\)"),
        ({"policy": np.full((2, 2, 3), 1 / 3), "offset": [0, 0, 1]}, ValueError, "cannot change"),
        ({"policy": np.full((2, 2, 3), 1 / 3), "among": ["a", "b"]}, ValueError, "not available"),
        ({"policy": np.tile([1, 0, 0], (2, 2, 1))}, ValueError, "more than one place, in row 0"),
        ({"predictions": np.ones((2, 2))}, ValueError, r"predictions must have shape \(2, 3\)"),
        ({"predictions": np.full((2, 3), np.nan)}, ValueError, "predictions must be finite"),
        ({"predictions": np.ones((2, 3)), "method": "ips"}, ValueError, "only to 'dr' and"),
    ],
)
def test_a_bad_log_of_slates_is_a_clear_error(change, error, message):
    with pytest.raises(error, match=message):
        evaluate(**GOOD | change)


@pytest.mark.parametrize("kind", ["named", "stacked", "ids"])
def test_replay_keeps_the_rows_in_which_the_policy_picks_the_logged_arm_on_offer(rng, kind):
    n, prices = 1200, np.array([0, -0.2, 0, 0.1, 0, 0])
    pools = np.array([rng.permutation(6)[:3] for _ in range(n)])
    mask, users = (pools[..., None] == np.arange(6)).any(axis=1), rng.normal(size=(n, 2))
    actions, rewards, items = pools[:, 0], rng.random(n), rng.normal(size=(6, 2))
    offers = np.asarray(Crossed(users, items))
    policy = DisjointLinUCB(2, 6, alpha=1) if kind == "named" else LinUCB(4, alpha=1)
    contexts = offers if kind == "stacked" else users
    arms = {"arms": ArmSet(items, range(6)).extended(items, range(6))} if kind == "ids" else {}

    twin, kept = policy.copy(), []
    for i in range(n):
        offer = users[i] if kind == "named" else offers[i]
        if twin.select(offer, among=pools[i], offset=prices) == actions[i]:
            kept.append(i)
            twin.update(
                *(actions[i], offer) if kind == "named" else [offer[actions[i]]], rewards[i]
            )
    others = [np.flatnonzero(~row) for row in mask]
    for options in ({"available": mask}, {"among": pools}, {"exclude": others}):
        run = replay(policy, contexts, actions, rewards, 1 / 3, offset=prices, **arms, **options)
        assert run.rows.tolist() == kept
    with pytest.raises(LogError, match="pass the arms that were on offer as available or among"):
        replay(policy, contexts, actions, rewards, 1 / 3, **arms)


def test_replay_weighs_offers_of_different_sizes_alike(rng):
    """The rows with one arm on offer always match, and pay more than the others."""
    sizes = rng.choice([1, 4], 8000)
    log = np.ones((8000, 1)), rng.integers(sizes), 1.0 * (sizes == 1), 1 / sizes
    run = replay(DisjointLinUCB(1, 4, alpha=1), *log, among=[range(size) for size in sizes])
    assert run.interval[0] < 0.5 < run.interval[1] < 0.55


def test_replay_refuses_slates_and_empty_offers():
    policy, contexts = DisjointLinUCB(1, 2, alpha=1), np.ones((2, 1))
    with pytest.raises(ValueError, match="replay takes no slates"):
        replay(policy, contexts, [[0, 1], [1, 0]], np.ones((2, 2)), 0.5)
    with pytest.raises(ValueError, match="among leaves no arm to choose in row 1"):
        replay(policy, contexts, [0, 1], [1, 1], 0.5, among=[[0], []])
