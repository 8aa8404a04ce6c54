"""`merge` never counts a row twice, and what it keeps to see to that is bounded."""

import io
import pickle

import numpy as np
import pytest

import linucb
from linucb import LinUCB, VectorLinUCB
from policies.table import each, policies
from support import ROOT, close, posix_only, refused, run_python

MAX_RUNS = 4096


def reloaded(policy):
    policy.save(buffer := io.BytesIO())
    return linucb.load(buffer)


def shard():
    policy = LinUCB(1, alpha=1)
    policy.update([1], 1)
    return policy


@each(policies(rows=["ridge", "discount 0.99"]))
@pytest.mark.parametrize(
    "way", [lambda p: p.copy(), lambda p: pickle.loads(pickle.dumps(p)), reloaded]
)
def test_a_policy_that_shares_rows_is_refused(rng, case, way):
    central, merged, relay = case.trained(), case.trained(), case.new()
    worker = way(central)
    worker.update(**case.rows(rng, 3))
    worker.forget(0.5)
    central.merge(merged)
    relay.merge(merged)
    central = way(central)
    for other in (central, worker, merged, way(merged), relay):
        with refused(central, ValueError, "shares rows.*new or reset policy"):
            central.merge(other)


@each(policies(rows=["ridge"]))
@pytest.mark.parametrize("module", [linucb, linucb.reference])
def test_copies_of_a_blank_policy_and_a_reset_one_share_nothing(case, module):
    rows, blank = case.rows(np.random.default_rng(20), 20), case.new(module)
    central, worker, whole = blank.copy(), blank.copy(), blank.copy()
    for _ in range(3):
        for policy in (worker, whole):
            policy.update(**rows)
        central.merge(worker)
        with pytest.raises(ValueError, match="shares rows"):
            central.merge(worker)
        worker.reset()
    central.merge(blank)
    close(case.readings(central), case.readings(whole))


def test_a_refused_update_leaves_a_policy_blank():
    blank = LinUCB(1)
    with refused(blank, ValueError):
        blank.update([np.nan], 1)


def test_the_members_of_a_vector_merge_once_each():
    vector, pooled = VectorLinUCB(1, 3, alpha=1), LinUCB(1, alpha=1)
    vector.update(np.ones((3, 1)), [1, 2, 5])
    for member in vector:
        pooled.merge(member)
    close(pooled.theta, [2])
    with refused(pooled, ValueError, "shares rows"):
        pooled.merge(vector[1])
    shard()  # so that the two vectors' origins are not one run
    central = VectorLinUCB(1, 3, alpha=1)
    central.update(np.ones((3, 1)), np.ones(3))
    central.merge(vector)
    with refused(pooled, ValueError, "shares rows"):
        pooled.merge(central[1])
    with pytest.raises(ValueError, match="shares rows"):
        central[0].copy().merge(vector[0])


@posix_only("fork")
def test_forked_workers_share_just_the_rows_from_before_the_fork():
    code = """
        import multiprocessing, pytest, linucb
        blank, trained = linucb.LinUCB(1), linucb.LinUCB(1)
        trained.update([1], 1)
        def work(_):
            for policy in blank, trained:
                policy.update([1], 1)
            return blank, trained
        with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
            for news, whole in pool.map(work, range(3), chunksize=1):
                trained.merge(news)
                pytest.raises(ValueError, trained.merge, whole)
        print(trained.rounds)
    """
    assert run_python(code).strip() == "4"


@pytest.mark.parametrize("path", sorted((ROOT / "tests" / "saved").glob("format-*/LinUCB.npz")))
def test_a_released_file_is_merged_once(path):
    first, total = linucb.load(path), linucb.load(path)
    total.reset()
    total.merge(first)
    with refused(total, ValueError, "shares rows"):
        total.merge(linucb.load(path))


def test_the_shards_of_one_process_take_no_room_in_any_order(rng):
    shards, central = [shard() for _ in range(2 * MAX_RUNS)], LinUCB(1, alpha=1)
    for i in rng.permutation(len(shards)):
        central.merge(shards[i])
    assert central.rounds == len(shards)
    assert len(pickle.dumps(central)) < len(pickle.dumps(shards[0])) + 10
    for other in shards[::1000]:
        with refused(central, ValueError, "shares rows"):
            central.merge(other)


def test_past_its_bound_it_still_takes_new_shards_and_no_old_one():
    central, merged, sizes = LinUCB(1, alpha=1), [], []
    for count in (MAX_RUNS + 10, 100):
        for _ in range(count):
            shard()  # so that no two that are merged have consecutive origins
            merged.append(shard())
            central.merge(merged[-1])
        sizes.append(len(pickle.dumps(central)))
    assert sizes[0] == sizes[1] < 100_000
    central = reloaded(central)
    for other, message in [(merged[0], "may share rows"), (merged[-1], "shares rows")]:
        with refused(central, ValueError, message):
            central.merge(other)
        with refused(other, ValueError, message):
            other.merge(central)
