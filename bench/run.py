"""Times linucb beside tuned NumPy in one run, on one thread, and checks the answers it times."""

import argparse
from collections.abc import Iterator
from types import ModuleType

import harness  # isort: split

import numpy as np

import bandits
import batches
import catalogues
import dense
import embeddings
import ids
import logs
import memory
import personal
import studies
import sweep


def beside_numba(rng: harness.Rng) -> Iterator[harness.Row]:
    import compiled  # here, since the other groups need no Numba

    return compiled.cases(rng)


GROUPS = {
    "batches": batches.cases,
    "dense": dense.cases,
    "catalogues": catalogues.cases,
    "embeddings": embeddings.cases,
    "studies": studies.cases,
    "bandits": bandits.cases,
    "compiled": beside_numba,
    "personal": personal.cases,
    "ids": ids.cases,
    "logs": logs.cases,
    "hostile": catalogues.hostile,
    "widths": embeddings.widths,
    "memory": memory.cases,
    "sweep": sweep.cases,
}


def own_size(rng: harness.Rng, n: int, d: int) -> Iterator[harness.Row]:
    yield dense.score(rng, n, d)
    yield dense.learn(rng, d)
    yield dense.online_round(rng, n, d)
    yield dense.fresh_arms(rng, n, d, "float64")
    yield catalogues.run(rng, "ArmSet", harness.sphere(rng, n, d), 0.1, 3000)


def own_features(rng: harness.Rng, path: str, group: ModuleType) -> Iterator[harness.Row]:
    arms = np.load(path)
    if arms.dtype.itemsize <= 4:  # which NumPy's users would not widen
        yield from group.on_features(rng, embeddings.unit(arms.astype(np.float32)))
        return
    arms = arms.astype(float)
    for noise in (0.1, 1):
        yield catalogues.run(rng, "ArmSet", arms / np.linalg.norm(arms, axis=1).max(), noise, 3000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"of {', '.join(GROUPS)} (the first five)")
    parser.add_argument("--size", type=int, nargs=2, metavar=("K", "D"), help="time your own size")
    parser.add_argument(
        "--features",
        metavar="FILE",
        help="time your own (K, d) .npy catalogue; if not 64-bit, as float32 embeddings in the "
        "group embeddings, or in batches if that is named",
    )
    parser.add_argument("--plot", metavar="FILE", help="draw the time for a round against K")
    args = parser.parse_args()
    if not set(args.groups) <= set(GROUPS) or min(args.size or [1]) < 1:
        parser.error(f"the groups are {', '.join(GROUPS)}, and K and D are at least 1")

    def rng() -> harness.Rng:
        return np.random.default_rng(0)

    reports = [own_size(rng(), *args.size)] if args.size else []
    if args.features:
        group = batches if "batches" in args.groups else embeddings
        reports.append(own_features(rng(), args.features, group))
        args.groups = [name for name in args.groups if name != group.__name__]
    reports += [catalogues.plot(rng(), args.plot)] if args.plot else []
    reports += [GROUPS[name](rng()) for name in args.groups or ([] if reports else [*GROUPS][:5])]
    with harness.threads(1):
        harness.describe_machine()
        print(f"\n{'':46} {'linucb':>10} {'rival':>10} {'ratio':>9}")
        for report in reports:
            for line in report:
                print(line, flush=True)


if __name__ == "__main__":
    main()
