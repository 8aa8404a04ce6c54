"""Resident memory, on Linux. Each case runs in a new process."""

import contextlib
import ctypes
import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from embeddings import generated
from harness import Array, Rng, duration, timed
from linucb import (
    ArmSet,
    DisjointLinUCB,
    LinearBandit,
    LinUCB,
    VectorLinUCB,
    _core,
    get_cache_budget,
    load,
    simulate,
)


def resident(field: str = "VmRSS") -> int:
    """Bytes now, or with "VmHWM" at the peak."""
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def peak_growth(work: Callable[[], object]) -> int:
    """The most bytes that the work adds at any time."""
    before = resident()
    Path("/proc/self/clear_refs").write_text("5")  # which resets the peak
    work()
    return resident("VmHWM") - before


def catalogue(n: int, d: int, dtype: str, rounds: int = 300) -> str:
    arms = np.random.default_rng(0).standard_normal((n, d), dtype)
    arms /= np.sqrt(d)
    arms[1] = arms[0]  # a duplicate costs another index
    policy = LinUCB(d, noise=0.1)
    policy.select(arms)
    marks = [resident()]
    start = time.perf_counter()
    arm_set = ArmSet(arms)
    marks.append(resident())
    for _ in range(rounds):
        x = arms[policy.select(arm_set)]
        policy.update(x, x[0])
    marks.append(resident())
    seconds = time.perf_counter() - start
    assert policy.select(arm_set) == policy.ucb(arms).argmax()
    built, state = np.diff(marks)
    return (
        f"ArmSet, {n:,} x {d} {dtype}: {built / arms.nbytes:.2f} of its features; search state "
        f"{state / n:.0f} bytes an arm after {rounds} rounds ({duration(seconds)} in all)"
    )


def many_users(users: int = 10_000, n: int = 100_000, d: int = 64, rounds: int = 3) -> str:
    rng = np.random.default_rng(0)
    arm_set = ArmSet(generated(rng, n, d))
    before, start = resident(), time.perf_counter()
    policies = [LinUCB(d, alpha=0.5) for _ in range(users)]
    for policy in policies * rounds:
        policy.update(arm_set[policy.select(arm_set)], rng.random() < 0.3)
    each = (time.perf_counter() - start) / (users * rounds)
    return (
        f"{users:,} policies on {n:,} x {d}: {(resident() - before) / 1e6:,.0f} MB with their "
        f"models, on a budget of {get_cache_budget() / 1e6:,.0f} MB; {duration(each)} a round"
    )


def young_members(users: int = 100_000, history: int = 20, d: int = 384) -> str:
    """Trains, serves, saves and loads, and still holds the first vector while it loads."""
    rng = np.random.default_rng(0)
    arms, vector = generated(rng, 40_000, d), VectorLinUCB(d, users, alpha=0.5)
    items, times = ArmSet(arms), [time.perf_counter()]
    for some in np.array_split(np.arange(users), 20):
        members = np.repeat(some, history)
        shown = arms[rng.integers(len(arms), size=len(members))]
        vector.update(shown, rng.random(len(members)) < 0.2, members=members)
    times.append(time.perf_counter())
    slates, held = vector.top_k(items, 10), resident()
    times.append(time.perf_counter())
    with tempfile.TemporaryDirectory() as folder:
        vector.save(path := Path(folder, "vector.npz"))
        times.append(time.perf_counter())
        loaded = load(path)
        times.append(time.perf_counter())
    assert (loaded.top_k(items, 10, members=range(500)) == slates[:500]).all()
    return (
        f"{users:,} members of {history} rows, d = {d}: the process holds {held / 1e9:.1f} GB, and "
        f"peaks at {resident('VmHWM') / 1e9:.1f}; to train, serve, save and load takes "
        + ", ".join(map(duration, np.diff(times)))
    )


def replacements(has_ids: bool, count: int = 10**6, live: int = 10_000, d: int = 32) -> str:
    """Items are replaced one by one, at random, with a round after every tenth."""
    rng = np.random.default_rng(0)
    rows, names = generated(rng, 10 * live, d), [f"item-{i}" for i in range(live)]
    places, numbers = rng.integers(live, size=count).tolist(), np.arange(live)

    def play(arms: ArmSet) -> None:
        x = arms[policy.select(arms)]
        policy.update(x, x[0] + rng.normal(0, 0.1))

    def sizes(arms: ArmSet) -> Array:
        """Bytes: of the set, of the policy's search state, and of the file."""
        in_all, state = resident() - before, _core.cache_bytes()
        with tempfile.TemporaryFile() as file:
            arms.save(file)
            return np.array([in_all - state, state, file.tell()])

    policy = LinUCB(d, noise=0.1)
    play(ArmSet(rows[:live], names))  # so that the code and the working memory are resident
    policy.reset()
    before, arms = resident(), ArmSet(rows[:live], names if has_ids else None)
    play(arms)
    fresh = most = sizes(arms)
    start = time.perf_counter()
    for t, i in enumerate(places):
        row = rows[t % len(rows), None]
        if has_ids:
            arms = arms.extended(row, [names[i]])
        else:
            arms, numbers[i] = arms.extended(row).without([numbers[i]]), live + t
        if t % 10 == 0:
            play(arms)
        if (t + 1) % (997 if has_ids else 49_999) == 0:
            most = np.maximum(most, sizes(arms))
    ratios = ", ".join(f"{ratio:.2f}" for ratio in most / fresh)
    return (
        f"{count:,} replacements among {live:,} {'IDs' if has_ids else 'rows'}: at their largest, "
        f"the set, its search state and its file take {ratios} "
        f"of fresh ones ({duration(time.perf_counter() - start)} in all)"
    )


def batch(n: int = 2_000_000, d: int = 16) -> str:
    rows, policy = np.random.default_rng(0).normal(size=(n, d)), LinUCB(d, alpha=1)
    growth = peak_growth(lambda: policy.update(rows, rows[:, 0]))
    return f"a batch of {n:,} x {d}: the peak grew by {growth / 1e6:.1f} MB"


def sparse_batch(n: int, d: int = 512, arms: int = 10) -> str:
    rng, policy = np.random.default_rng(0), DisjointLinUCB(d, arms, alpha=1)
    rows = sparse.csr_array(
        (np.ones(8 * n), rng.integers(d, size=8 * n), np.arange(n + 1) * 8), (n, d)
    )
    labels, rewards = rng.integers(arms, size=n), rng.random(n)
    calls = partial(policy.update, labels, rows, rewards), partial(policy.select, rows)
    learning, choosing = (peak_growth(call) / 1e6 for call in calls)
    return (
        f"a sparse batch of {n:,} x {d}, {8 * n * d / 1e6:,.0f} MB if dense: the peak grew by "
        f"{learning:.0f} MB to learn, and {choosing:.0f} MB to choose"
    )


def many_members(n: int, d: int = 16) -> str:
    kept, prior = [], {"prior_mean": np.ones(d), "prior_precision": np.eye(d) + 1}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "users.npz")
        start = time.perf_counter()
        built = peak_growth(lambda: kept.append(VectorLinUCB(d, n, **prior)))
        peaks = built, peak_growth(lambda: kept[0].save(path)), peak_growth(lambda: load(path))
        seconds, size = time.perf_counter() - start, path.stat().st_size
    return (
        f"VectorLinUCB({d}, {n:,}) with a prior, in bytes a member: {size / n:,.0f} in the file; "
        f"{', '.join(f'{peak / n:,.0f}' for peak in peaks)} to build, save and load "
        f"({duration(seconds)} in all)"
    )


def saving(k: int, d: int) -> str:
    policy = DisjointLinUCB(d, k, alpha=1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "policy.npz")
        peaks = [peak_growth(lambda: policy.save(path)), peak_growth(lambda: load(path))]
        written, read = np.divide(peaks, path.stat().st_size)
    return (
        f"DisjointLinUCB({d}, {k:,}): save peaks at {written:.2f} of the file, and load at "
        f"{read:.2f}, the new policy included"
    )


def working_memory(k: int = 500_000, d: int = 4) -> str:
    policy, contexts = DisjointLinUCB(d, k, alpha=1), np.random.default_rng(0).normal(size=(100, d))
    before = resident()
    policy.top_k(contexts, 5)
    return f"a batch of decisions on {k:,} arms: {(resident() - before) / 1e6:.1f} MB is kept"


def many_arms(k: int, d: int) -> str:
    before, kept = resident(), []
    seconds = timed(lambda: kept.append(DisjointLinUCB(d, k, alpha=1)))
    each = (resident() - before) / (k * d * d)
    return (
        f"DisjointLinUCB({d}, {k:,}): built in {duration(seconds)}, {each:.1f} bytes for each Kd²"
    )


def long_run(rounds: int = 10**8) -> str:
    seconds = timed(lambda: simulate(LinUCB(5, alpha=1), LinearBandit.random(10, 5), rounds))
    peak = resident("VmHWM") / 1e6
    return f"one run of {rounds:,} rounds: {duration(seconds)}, the process peaks at {peak:.0f} MB"


def many_calls(calls: int = 10**7) -> str:
    policy, per_arm, arms = LinUCB(4, alpha=1), DisjointLinUCB(4, ["a", "b"], alpha=1), np.eye(4)
    good = [
        lambda: policy.update(arms[policy.select(arms, exclude=[0])], 1),
        lambda: per_arm.update(per_arm.select(arms[0]), arms[0], 1),
        partial(policy.top_k, arms, 2),
        partial(policy.ucb, arms.tolist()),
        partial(per_arm.select, arms),
    ]
    bad = [partial(policy.update, arms[0], np.nan), partial(per_arm.remove_arm, "z")]
    bad.append(partial(policy.select, arms, available=[1, 0, 0, 0]))
    marks = []
    for passes in (10_000, calls // 10):  # ten calls a pass
        for _ in range(passes):
            for call in good:
                call()
            for call in bad:
                with contextlib.suppress(ValueError, KeyError, TypeError):
                    call()
        marks.append(resident())
    return f"{calls:,} calls, 3 in 10 failing: memory grew by {np.diff(marks)[0] / 1e6:.2f} MB"


def forgetting(rounds: int = 10**6, d: int = 8) -> str:
    policy, rows = DisjointLinUCB(d, 3, alpha=1), np.random.default_rng(0).normal(size=(1000, d))
    policy.update([0, 1], rows[:2], [1, 1])
    rows[:, -1] = 0

    def play() -> None:
        for x in rows:
            policy.forget(0.9)
            policy.update(0, x, 1.0)

    early, *_, late = np.median(
        np.reshape([timed(play) for _ in range(rounds // 1000)], (-1, 5)), 1
    )
    assert np.isfinite(policy.theta).all()
    return f"{rounds:,} rounds of forget(0.9): the last take {late / early:.2f} of the first"


def cases(rng: Rng) -> Iterator[str]:
    jobs: list[Callable[[], str]] = [
        partial(catalogue, 10**6, 16, "float32"),
        partial(catalogue, 10**6, 24, "float32"),
        partial(catalogue, 200_000, 128, "float32"),
        partial(catalogue, 10**6, 32, "float64"),
        partial(catalogue, 10**7, 32, "float64"),
        many_users,
        young_members,
        partial(replacements, has_ids=True),
        partial(replacements, has_ids=False),
        batch,
        partial(sparse_batch, 50_000),
        partial(sparse_batch, 500_000),
        partial(many_members, 10**5),
        partial(many_members, 10**6),
        partial(many_arms, 100_000, 16),
        partial(many_arms, 10_000, 64),
        partial(saving, 10_000, 64),
        partial(saving, 100_000, 16),
        partial(saving, 200_000, 8),
        partial(saving, 500_000, 4),
        working_memory,
        long_run,
        many_calls,
        forgetting,
    ]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for job in jobs:
            yield pool.apply(job)
