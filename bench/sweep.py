"""`ucb` against NumPy over all sizes, types and orders, to find where it loses or jumps."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import baselines
from dense import trained
from harness import Array, Rng, Run, race, threads
from linucb import LinUCB

COUNTS = (2, 7, 31, 1001, 100_003, 10**7)
DIMS = (1, 2, 3, 8, 13, 33, 50, 100, 257, 1024)


def speed_up(policy: LinUCB, arms: Array) -> float:
    rivals = baselines.scorers(policy, arms)
    tolerance = 1e-9 if arms.dtype == float else 1e-3
    np.testing.assert_allclose(policy.ucb(arms), rivals[1](), rtol=tolerance, atol=tolerance)
    calls = max(1, 10**5 // (arms.size * arms.shape[1] + 1000))

    def repeated(run: Run) -> None:
        for _ in range(calls):
            run()

    runs = (partial(repeated, run) for run in (partial(policy.ucb, arms), *rivals))
    ours, theirs = race(*runs, repeats=3 if arms.size > 10**6 else 7)
    return theirs / ours


def cases(rng: Rng) -> Iterator[str]:
    policies, pool = [trained(rng, d) for d in DIMS], rng.uniform(-1, 1, 3 * 10**7)
    for count, dtype, order in itertools.product((1, 2), ("float64", "float32"), "CF"):
        yield f"\n{dtype}, order {order}, {count} thread(s) each; K down, d across"
        yield " " * 10 + "".join(f"{d:>7}" for d in DIMS)
        values = pool.astype(dtype)
        with threads(count), threadpool_limits(count, "blas"):
            for n in COUNTS:
                cells = [
                    f"{speed_up(p, values[: n * p.dim].reshape(n, p.dim, order=order)):7.1f}"
                    for p in policies
                    if n * p.dim <= len(values)
                ]
                yield f"{n:>10,}" + "".join(cells)
