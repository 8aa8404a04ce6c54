"""Memory.

Resident memory on Linux, with each case in a new process. Policies keep their search state within
one budget for the process. A set without IDs keeps every row that was ever added. A model is
padded for the CPU's vectors, so a small one is larger than its part of the file.
"""

import contextlib
import ctypes
import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from data import Data, describe, generated
from harness import Array, Rng, Row, Run, duration
from linucb import ArmSet, DisjointLinUCB, LinUCB, VectorLinUCB, _core, get_cache_budget, load

Finding = tuple[str, str]  # a case, and what it takes


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.{0 if count >= 1e7 else 1}f} MB"


def resident(field: str = "VmRSS") -> int:
    """Bytes now, or with "VmHWM" at the peak."""
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def peak_growth(work: Run) -> int:
    """The most bytes that the work adds at any time."""
    before = resident()
    Path("/proc/self/clear_refs").write_text("5")  # which resets the peak
    work()
    return resident("VmHWM") - before


def catalogue(n: int, d: int, dtype: str, rounds: int = 300) -> Finding:
    arms = np.random.default_rng(0).standard_normal((n, d), dtype)
    arms /= np.sqrt(d)
    arms[1] = arms[0]  # a duplicate costs another index
    policy = LinUCB(d, noise=0.1)
    policy.select(arms)
    marks = [resident()]
    arm_set = ArmSet(arms)
    marks.append(resident())
    for _ in range(rounds):
        x = arms[policy.select(arm_set)]
        policy.update(x, x[0])
    marks.append(resident())
    assert policy.select(arm_set) == policy.ucb(arms).argmax()
    built, state = np.diff(marks)
    return (
        f"An `ArmSet` of {describe(arms)}, {dtype}",
        f"The set takes {built / arms.nbytes:.2f} times its features, and a policy's search state "
        f"{state / n:.0f} bytes an arm.",
    )


def many_users(users: int = 2000, n: int = 100_000, d: int = 64, rounds: int = 3) -> Finding:
    rng = np.random.default_rng(0)
    arm_set = ArmSet(generated(rng, n, d))
    before, start = resident(), time.perf_counter()
    policies = [LinUCB(d, alpha=0.5) for _ in range(users)]
    for policy in policies * rounds:
        policy.update(arm_set[policy.select(arm_set)], rng.random() < 0.3)
    each = (time.perf_counter() - start) / (users * rounds)
    return (
        f"{users:,} policies on one `ArmSet` of {n:,} arms, d = {d}",
        f"They take {megabytes(resident() - before)} with their models, on a budget of "
        f"{megabytes(get_cache_budget())}. Each of their first {rounds} rounds takes "
        f"{duration(each)}.",
    )


def young_members(users: int = 20_000, history: int = 20, d: int = 384) -> Finding:
    """Trains, serves, saves and loads, and still holds the first vector while it loads."""
    rng = np.random.default_rng(0)
    arms, vector = generated(rng, 40_000, d), VectorLinUCB(d, users, alpha=0.5)
    items = ArmSet(arms)
    for some in np.array_split(np.arange(users), 20):
        members = np.repeat(some, history)
        shown = arms[rng.integers(len(arms), size=len(members))]
        vector.update(shown, rng.random(len(members)) < 0.2, members=members)
    slates, held = vector.top_k(items, 10), resident()
    with tempfile.TemporaryDirectory() as folder:
        vector.save(path := Path(folder, "vector.npz"))
        loaded = load(path)
    assert (loaded.top_k(items, 10, members=range(500)) == slates[:500]).all()
    return (
        f"{users:,} members of {history} rows each, d = {d}",
        f"The process holds {megabytes(held)} once they are trained and served. It peaks at "
        f"{megabytes(resident('VmHWM'))} to save them and load a copy.",
    )


def replacements(count: int = 200_000, live: int = 10_000, d: int = 32) -> Finding:
    """Items are replaced one by one, at random, with a round after every tenth."""
    rng = np.random.default_rng(0)
    items, names = generated(rng, 10 * live, d), [f"item-{i}" for i in range(live)]
    places = rng.integers(live, size=count).tolist()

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
    play(ArmSet(items[:live], names))  # so that the code and the working memory are resident
    policy.reset()
    before, arms = resident(), ArmSet(items[:live], names)
    play(arms)
    fresh = most = sizes(arms)
    for t, i in enumerate(places):
        arms = arms.extended(items[t % len(items), None], [names[i]])
        if t % 10 == 0:
            play(arms)
        if (t + 1) % 997 == 0:
            most = np.maximum(most, sizes(arms))
    whole, state, file = most / fresh
    return (
        f"{count:,} single replacements among {live:,} IDs, d = {d}",
        f"At its largest the set takes {whole:.1f} times as much as a fresh one, a policy's search "
        f"state {state:.1f} times, and the file {file:.1f} times.",
    )


def batch(n: int = 2_000_000, d: int = 16) -> Finding:
    x, policy = np.random.default_rng(0).normal(size=(n, d)), LinUCB(d, alpha=1)
    growth = peak_growth(lambda: policy.update(x, x[:, 0]))
    return (
        f"A batch of {n:,} rows, d = {d}",
        f"Learning takes {megabytes(growth)} beyond the input.",
    )


def sparse_batch(n: int = 500_000, d: int = 512, arms: int = 10) -> Finding:
    rng, policy = np.random.default_rng(0), DisjointLinUCB(d, arms, alpha=1)
    entries = np.ones(8 * n), rng.integers(d, size=8 * n), np.arange(n + 1) * 8
    x, labels, rewards = (
        sparse.csr_array(entries, (n, d)),
        rng.integers(arms, size=n),
        rng.random(n),
    )
    learning = peak_growth(partial(policy.update, labels, x, rewards))
    choosing = peak_growth(partial(policy.select, x))
    return (
        f"A sparse batch of {n:,} rows, d = {d}, which is {megabytes(8 * n * d)} if dense",
        f"Learning takes {megabytes(learning)}, and choosing {megabytes(choosing)}.",
    )


def life_cycle(
    case: str, build: Callable[[], DisjointLinUCB | VectorLinUCB], count: int
) -> Finding:
    """The peaks while a policy of so many models is built, saved and loaded."""
    kept = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "policy.npz")
        built = peak_growth(lambda: kept.append(build()))
        saved = peak_growth(lambda: kept[0].save(path))
        loaded = peak_growth(lambda: load(path))
        size = path.stat().st_size
    return (
        case,
        f"Each takes {built / count:,.0f} bytes, and {size / count:,.0f} in the file. `save` peaks "
        f"at {saved / size:.2f} times the file, and `load` at {loaded / size:.2f} with the new "
        "policy.",
    )


def many_members(n: int = 10**6, d: int = 16) -> Finding:
    build = partial(VectorLinUCB, d, n, prior_mean=np.ones(d), prior_precision=np.eye(d) + 1)
    return life_cycle(f"{n:,} members with a prior, d = {d}", build, n)


def many_arms(k: int, d: int) -> Finding:
    return life_cycle(f"{k:,} named arms, d = {d}", partial(DisjointLinUCB, d, k, alpha=1), k)


def rows(rng: Rng, data: Data) -> Iterator[Row]:
    jobs = [
        partial(catalogue, 10**6, 24, "float32"),  # the narrowest rows that get an 8-bit copy
        partial(catalogue, 10**6, 32, "float64"),
        replacements,
        many_users,
        young_members,
        many_members,
        partial(many_arms, 10_000, 64),
        partial(many_arms, 500_000, 4),
        batch,
        sparse_batch,
    ]
    for job in jobs:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            case, measured = process.submit(job).result()
        yield {"Case": case, "Measured": measured}
