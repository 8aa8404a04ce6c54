"""An ArmSet with IDs gives the answers of a plain array of its live items, under their IDs."""

import copy
import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import linucb
from linucb import ArmSet, Crossed, LinTS, LinUCB, VectorLinUCB, _core, reference
from support import close, counted, refused, rewritten, sphere

NAMES = {
    "str": lambda i: f"item-é{i}" if i % 7 == 0 else f"item-{i}",
    "int": lambda i: 5 - 3 * i,
    "uint64": lambda i: 2**64 - 1 - i,
    "mixed": lambda i: i if i % 2 else str(i + 1),
}


def histories(rng, name, dim, size, steps):
    """Yield a set after each change, with a dict of what it should hold."""
    held = {name(i): row for i, row in enumerate(sphere(rng, size, dim).astype("f4"))}
    items = ArmSet(np.array([*held.values()]), ids=list(held))
    for _ in range(steps):
        count = rng.choice([1, 3, size // 10, size // 2])
        if rng.random() < 0.3 and len(held) > size // 2 + 10:
            gone = [list(held)[i] for i in rng.permutation(len(held))[:count]]
            items, held = items.without(gone), {i: held[i] for i in held if i not in {*gone}}
        else:
            ids = [name(i) for i in rng.permutation(2 * size)[:count].tolist()]
            new = dict(
                zip(
                    ids,
                    sphere(rng, 5 * count, dim)[rng.integers(count, size=count)].astype("f4"),
                    strict=True,
                )
            )
            items = items.extended(np.array([*new.values()]), ids=ids)
            held = {i: held[i] for i in held if i not in new} | new
        yield items, held


@pytest.mark.parametrize("name", NAMES.values(), ids=NAMES)
def test_a_set_holds_its_live_items_and_no_older_set_changes(rng, name):
    for items, held in list(histories(rng, name, 3, 60, 80)):
        ids, rows = list(held), np.array([*held.values()])
        assert (items.ids.tolist(), items.shape, len(items)) == (ids, rows.shape, len(ids))
        assert items.retired.size == 0
        for same in (np.asarray(items), items[ids], items[items.ids], items[:], list(items)):
            assert_array_equal(same, rows)
        assert_array_equal(items[ids[5]], rows[5])
        assert_array_equal(items[[[ids[1], ids[1]], ids[2:4]], 1:], rows[[[1, 1], [2, 3]], 1:])
        assert_array_equal(items[rows[:, 0] > 0], rows[rows[:, 0] > 0])
        assert [name(i) in items for i in range(120)] == [name(i) in held for i in range(120)]


@pytest.mark.parametrize("kind", ["LinUCB", "LinTS", "VectorLinUCB", "Crossed", "Crossed batch"])
@pytest.mark.parametrize("settings", [{"ridge": 1}, {"epsilon": 0.3}], ids=["fixed", "tuned"])
@pytest.mark.parametrize(("dim", "size"), [(4, 40), (32, 600)])
def test_every_answer_is_that_of_the_live_rows_draw_for_draw(rng, kind, settings, dim, size):
    cls = {"LinTS": LinTS, "VectorLinUCB": VectorLinUCB}.get(kind, LinUCB)
    policy = cls(dim, *[20] * (cls is VectorLinUCB), seed=3, **settings)
    twin, users = policy.copy(), rng.normal(size=(20, 1) if "batch" in kind else 1)
    draws = {"draws": 3} if cls is LinTS else {}
    for items, held in histories(rng, NAMES["str"], dim, size, 25):
        ids, rows = np.array(list(held)), np.array([*held.values()])
        ours, plain = (
            Crossed(users, each) if "Crossed" in kind else each for each in (items, rows)
        )
        some, offset = (
            rng.permutation(len(ids))[: rng.choice([8, len(ids) // 2])],
            rng.random(len(ids)),
        )
        mask = rng.random(len(ids)) < rng.choice([0.1, 0.9])
        pairs = [
            ({}, {}),
            ({"exclude": [*ids[some], "gone"]}, {"exclude": some}),
            ({"among": ids[some]}, {"among": some}),
            ({"available": mask, "offset": offset},) * 2,
            ({"offset": dict.fromkeys(ids[some], 0.25)}, {"offset": np.isin(ids, ids[some]) / 4}),
        ]
        for by_id, by_row in pairs:
            slate, chances = policy.choose(ours, k=4, **by_id, **draws)
            numbers, expected = twin.choose(plain, k=4, **by_row, **draws)
            assert_array_equal(slate, ids[numbers])
            assert_array_equal(chances, expected)
        assert_array_equal(policy.probabilities(ours, **draws), twin.probabilities(plain, **draws))
        assert_array_equal(policy.width(ours), twin.width(plain))
        members = {"members": rng.integers(8, size=4)} if cls is VectorLinUCB else {}
        for each in (policy, twin):
            each.update(rows[:4], rows[:4, 0], **members)


@pytest.mark.parametrize("name", NAMES.values(), ids=NAMES)
def test_the_reference_knows_ids(rng, name):
    *_, (items, held) = histories(rng, name, 3, 30, 10)
    ids, users = list(held), rng.normal(size=(2, 2))
    options = {"k": 3, "exclude": [[ids[0], name(999)], []], "offset": {ids[3]: 9}, "epsilon": 0.4}
    results = []
    for module in (linucb, reference):
        offer = module.Crossed(users, items)
        slates, chances = module.LinUCB(6, alpha=1, seed=0).choose(offer, **options)
        results += [(slates.tolist(), chances, offer[[0, 1], slates[:, 0]])]
        assert offer.ids.tolist() == ids
    assert results[0][0] == results[1][0]
    close(results[0][1], results[1][1])
    close(results[0][2], results[1][2])


def test_results_have_a_dtype_that_holds_every_id():
    policy, rows = LinUCB(2, alpha=1), np.array([[2.0, 0], [1, 0]])
    for ids, fill, dtype in [
        (["bé", "a"], "", "U2"),
        (["b", "a"], "none", "U4"),
        ([7, -3], -1, "int64"),
        ([2**64 - 1, 0], 1, "uint64"),
        ([2**64 - 1, 0], -1, object),
        (["1", 1], 0, object),
        (["a\0", "a"], "", object),
    ]:
        slate = policy.top_k(ArmSet(rows, ids), 3, fill=fill)
        assert (slate.tolist(), slate.dtype) == ([*ids, fill], dtype)
        assert type(policy.select(ArmSet(rows, ids))) is type(ids[0])
    many = VectorLinUCB(2, 50, alpha=1).top_k(ArmSet(rows, ["b", "a"]), 2)
    assert many.tolist() == [["b", "a"]] * 50


def test_frames_are_read_by_their_ids():
    frame = pd.DataFrame({"u": [3.0, 2, 1], "v": 0.0}, [30, 10, 20])
    items, policy = ArmSet(frame, ids=frame.index), LinUCB(2, alpha=1)
    in_stock = pd.Series({20: True, 30: False, 10: True, 99: True})
    assert policy.top_k(items, 3, available=in_stock).tolist() == [10, 20]
    assert policy.top_k(Crossed([1], items), 3, exclude=frame.index[:1]).tolist() == [10, 20]
    assert policy.select(items, offset=pd.Series({20: 5})) == 20
    assert items[in_stock].tolist() == items[pd.Index([10, 20])].tolist() == [[2, 0], [1, 0]]
    policy.update(items[[10]], [1])
    with pytest.raises(ValueError, match="columns"):
        policy.select(frame[["v", "u"]])
    with pytest.raises(ValueError, match="features and ids must have the same labels"):
        ArmSet(frame, ids=pd.Series(["a", "b", "c"], [10, 20, 30]))
    assert items.extended(ArmSet(frame[:1], ids=[10])).ids.tolist() == [30, 20, 10]


def test_a_default_index_is_not_taken_for_ids():
    frame, policy = pd.DataFrame({"id": [2, 0, 1], "price": [0, 0, 9]}), LinUCB(1, alpha=1)
    with pytest.raises(ValueError, match="must have the same labels in the same order"):
        policy.select(ArmSet(np.ones((3, 1)), frame.id), offset=frame.price)
    assert policy.select(ArmSet(np.ones((3, 1)), frame.id + 10), offset=frame.price) == 11
    by_id = frame.set_index("id").price.sort_index()
    assert policy.select(ArmSet(np.ones((3, 1)), frame.id), offset=by_id) == 1


@pytest.mark.parametrize("ids", [["b", "a"], [7, 5], [2**63, 1]])
@pytest.mark.parametrize(
    "column", ["polars.Series", "pyarrow.array", "pandas.Series", "pandas.Index"]
)
def test_a_column_of_any_library_picks_items(column, ids):
    library, _, name = column.partition(".")
    picks = getattr(pytest.importorskip(library), name)(
        np.array(ids[::-1], "U1" if "a" in ids else "u8")
    )
    assert ArmSet(np.eye(2), ids)[picks].tolist() == [[0, 1], [1, 0]]


def test_an_empty_set_can_grow_and_a_float32_one_widen():
    items = ArmSet(np.empty((0, 2), "f4"), ids=[]).extended(np.eye(2, dtype="f4"), ids=["a", "b"])
    items = items.extended([[0.1, 0.2]], ids=["a"])
    assert (items.ids.tolist(), items["a"].tolist()) == (["b", "a"], [0.1, 0.2])
    assert LinUCB(2).top_k(items.without(["a", "b"]), 2).size == 0
    assert repr(items) == "<ArmSet of 2 arms with IDs, dim=2, float64>"


ITEMS = ArmSet(np.eye(3), ids=["a", "b", 7])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ArmSet(np.eye(2), ids=["a", "a"]), ValueError, "'a' is repeated"),
        (lambda: ArmSet(np.eye(2), ids=["a"]), ValueError, "ids must have 2 IDs"),
        (lambda: ArmSet(np.eye(2), ids={"a", "b"}), TypeError, "in order"),
        (lambda: ArmSet(np.eye(2), ids="ab"), TypeError, "a collection"),
        (lambda: ArmSet(np.eye(2), ids=[1.0, 2.0]), TypeError, "a string or an integer"),
        (lambda: ArmSet(np.eye(2), ids=["a", None]), ValueError, "no missing values"),
        (lambda: ArmSet(ArmSet(np.eye(2)).without([0]), [1, 2]), ValueError, "retired rows"),
        (lambda: ITEMS.extended(np.eye(3), ids=[1, "a", 1]), ValueError, "1 is repeated"),
        (lambda: ITEMS.extended(np.eye(3)), ValueError, "its new rows need ids"),
        (lambda: ITEMS.extended([[np.nan] * 3], ids=["a"]), ValueError, "must be finite"),
        (lambda: ArmSet(np.eye(3)).extended(ITEMS), ValueError, "this set has no IDs"),
        (lambda: ITEMS.without(["a", "z"]), KeyError, "no item with the ID 'z'"),
        (lambda: ITEMS.without(["a", 7, "a"]), ValueError, "'a' is repeated"),
        (lambda: ITEMS.without("a"), TypeError, "a collection"),
        (lambda: ITEMS[0], KeyError, "no item with the ID 0"),
        (lambda: ITEMS[["a", "7"]], KeyError, "no item with the ID '7'"),
        (lambda: ITEMS.without(["a"])["a"], KeyError, "'a'"),
        (lambda: ITEMS[:2], TypeError, "no row numbers"),
        (lambda: Crossed([1], ITEMS)[0], KeyError, "the ID 0"),
        (lambda: ITEMS.ids.__setitem__(0, "c"), ValueError, "read-only"),
        (lambda: LinUCB(3).select([ITEMS, ITEMS]), ValueError, "IDs, which this call would drop"),
        (lambda: linucb.LinearBandit(ITEMS, [1, 0, 0]), ValueError, "have no IDs"),
    ],
)
def test_bad_ids_are_a_clear_error(call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert (ITEMS.ids.tolist(), ITEMS["a"].tolist()) == (["a", "b", 7], [1, 0, 0])


def test_a_decision_with_bad_ids_loses_nothing():
    policy = LinUCB(3, seed=0)
    with refused(policy, KeyError, "no item with the ID 'z'"):
        policy.select(ITEMS, among=["a", "z"])
    with refused(policy, KeyError, "no item with the ID 0"):
        policy.select(ITEMS, offset={0: 1})
    with refused(policy, ValueError, "'b' is repeated"):
        policy.select(ITEMS, among=["b", 7, "b"])


@pytest.mark.parametrize("number", [17, -3, 2**63])
def test_an_excluded_id_of_the_wrong_type_is_not_passed_over(number):
    policy, rows = LinUCB(2, alpha=1), [[2, 0], [1, 0]]
    for own, other in (number, str(number)), (str(number), number):
        items = ArmSet(rows, [own, type(own)(5)])
        with pytest.raises(KeyError, match="give the IDs one type"):
            policy.select(items, exclude=[other])
        assert policy.select(items, exclude=["gone", "17 ", 99]) == own
        assert policy.select(ArmSet(rows, [own, type(other)(5)]), exclude=[other]) == own


@pytest.mark.parametrize("ids", [[17, 5], ["a", "b"]])
def test_lists_written_as_text_are_not_taken_for_unknown_ids(ids):
    users, items = VectorLinUCB(2, 2, alpha=1), ArmSet([[2, 0], [1, 0]], ids)
    seen = [ids[:1], []]
    assert users.select(items, exclude=seen).tolist() == ids[::-1]
    with refused(users, KeyError, "a list written as text"):
        users.select(items, exclude=[str(row) for row in seen])


def test_an_id_in_brackets_can_be_excluded():
    items = ArmSet([[2, 0], [1, 0]], ["[a]", "b"])
    assert LinUCB(2, alpha=1).select(items, exclude=["[a]", ""]) == "b"


def saved(items):
    file = io.BytesIO()
    items.save(file)
    return file


@pytest.mark.parametrize("name", NAMES.values(), ids=NAMES)
def test_files_pickles_and_copies_are_the_same_set(rng, name):
    *_, (items, _) = histories(rng, name, 3, 30, 10)
    for twin in (
        linucb.load(saved(items)),
        pickle.loads(pickle.dumps(items)),
        copy.copy(items),
        ArmSet(items),
    ):
        assert (twin.ids.tolist(), twin[:].dtype) == (items.ids.tolist(), np.float32)
        assert_array_equal(twin, items)


@pytest.mark.parametrize("index", [["x", "y", "z"], [0, 1, 2], [5, 3, 4]])
def test_a_set_without_ids_saves_its_retired_rows_and_its_labels(tmp_path, index):
    frame = pd.DataFrame({"u": [3.0, 2, 1], "v": 0.0}, index)
    ArmSet(frame).without([0]).save(tmp_path / "items")
    items, policy = linucb.load(tmp_path / "items"), LinUCB(2, alpha=1)
    assert (items.ids, items.retired.tolist(), items[0].tolist()) == (None, [0], [3, 0])
    with pytest.raises(ValueError, match="the same labels"):
        policy.select(items, available=pd.Series(True, [index[1], index[0], 77]))
    policy.update(frame[["v", "u"]], [0, 0, 0])
    with pytest.raises(ValueError, match="columns"):
        policy.select(items)


def test_save_refuses_what_it_would_lose():
    class Priced(ArmSet):
        pass

    items = Priced(np.eye(2))
    items.prices = [1, 2]
    with pytest.raises(TypeError, match="would lose its prices; use pickle"):
        saved(items)
    with pytest.raises(TypeError, match="pickle the set"):
        saved(ArmSet(pd.DataFrame(np.eye(2), pd.date_range("2020", periods=2))))


def test_every_cut_and_flipped_byte_of_a_file_is_refused_or_harmless():
    whole = saved(ITEMS).getvalue()
    damaged = [whole[:i] for i in range(0, len(whole), 7)]
    damaged += [whole[:i] + bytes([whole[i] ^ 4]) + whole[i + 1 :] for i in range(len(whole))]
    refusals = 0
    for data in damaged:
        try:
            items = linucb.load(io.BytesIO(data))
        except ValueError:
            refusals += 1
            continue
        assert (items.ids.tolist(), items[:].tolist()) == (["a", "b", 7], np.eye(3).tolist())
    assert refusals > len(damaged) / 2


@pytest.mark.parametrize(
    ("header", "arrays", "message"),
    [
        ({"ids": ["a", "a", 7]}, {}, "'a' is repeated"),
        ({"ids": ["a", 7]}, {}, "ids is not a list of 3"),
        ({"ids": ["a", 1.5, 7]}, {}, "a string or an integer"),
        ({"columns": ["u"]}, {}, "columns is not a list of 3"),
        ({"prices": []}, {}, "unknown key 'prices'"),
        ({}, {"features": np.full((3, 3), np.nan)}, "must be finite"),
        ({}, {"features": np.ones(3)}, "not a matrix of floats"),
        ({}, {"retired": np.array([0])}, "has no retired rows"),
        ({"ids": None}, {"retired": np.array([3])}, "row numbers of this set"),
    ],
)
def test_an_impossible_file_is_refused(tmp_path, header, arrays, message):
    ITEMS.save(path := tmp_path / "items.npz")
    rewritten(path, lambda members: members.update(arrays, header=members["header"] | header))
    with pytest.raises(ValueError, match=f"cannot load .*{message}"):
        linucb.load(path)


def search_state(items, rng):
    """The bytes that a policy keeps for a set, once it is sure to use them."""
    before, policy = _core.cache_bytes(), LinUCB(items.shape[1], alpha=0.3)
    for _ in range(50):
        x = items[policy.select(items)]
        policy.update(x, x[0] + 0.1 * rng.normal())
    return _core.cache_bytes() - before


@pytest.mark.parametrize("has_ids", [True, False])
def test_search_state_follows_the_live_arms(rng, has_ids):
    rows, live = sphere(rng, 2000, 16), np.arange(2000)
    items = ArmSet(rows, ids=live if has_ids else None)
    fresh, before, policy = search_state(items, rng), _core.cache_bytes(), LinUCB(16, alpha=0.3)
    for _ in range(300):
        some = rng.permutation(2000)[:150]
        rows[some] = sphere(rng, 150, 16)
        if has_ids:
            items = items.extended(rows[some], ids=some)
        else:
            gone, live[some] = live[some], len(items) + np.arange(150)
            items = items.extended(rows[some]).without(gone)
        arm = policy.ucb(rows).argmax()
        assert policy.select(items) == live[arm]
        policy.update(rows[arm], rows[arm, 0])
        assert _core.cache_bytes() - before <= 3 * fresh
    assert _core.cache_bytes() - before > fresh / 2
    if has_ids:
        assert len(saved(items).getvalue()) == len(saved(ArmSet(rows, live)).getvalue())


def test_a_thinned_set_still_reads_and_scores_its_retired_rows(rng):
    rows, policy = sphere(rng, 6000, 32), LinUCB(32, alpha=1)
    policy.update(rows[:200], rows[:200, 0])
    live = rng.random(6000) < 0.1
    items = ArmSet(rows[:5000]).extended(rows[5000:]).without(np.flatnonzero(~live))
    assert_array_equal(items, rows)
    assert_array_equal(policy.ucb(items), policy.ucb(rows))
    for options in (
        {"among": range(0, 6000, 30)},
        {"offset": rng.random(6000)},
        {"exclude": np.flatnonzero(live)[::2]},
        {},
    ):
        with counted() as work:
            slate = policy.top_k(items, 5, **options)
        assert_array_equal(slate, policy.top_k(rows, 5, available=live, **options))
        assert work.coded + work.screened <= 2 * live.sum()
    few = rng.random(6000) < 0.05
    assert_array_equal(
        policy.top_k(items, 5, available=few), policy.top_k(rows, 5, available=few & live)
    )


def test_branches_of_a_set_share_one_tidying(rng):
    rows, policy = sphere(rng, 3000, 16), LinUCB(16, alpha=1)
    items = ArmSet(rows, ids=range(3000)).without(range(1400))
    policy.select(items.without([2000]))
    with counted() as work:
        for i in range(2001, 2020):
            assert policy.select(items.without([i])) >= 1400
    assert work.screened + work.coded == 0
