"""Top-10 slates from a million item embeddings, never showing an item twice."""

import time

import numpy as np

from linucb import ArmSet, LinUCB

ITEMS, DIM, SLATES = 1_000_000, 32, 500

rng = np.random.default_rng(0)
embeddings = rng.standard_normal((ITEMS, DIM), np.float32)
embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
taste = embeddings[0]  # what this user likes, which the policy must find out

catalogue = ArmSet(embeddings)  # one for all users
policy = LinUCB(DIM, noise=0.1)  # one for each user; each item of a slate has its own noise
shown = np.empty(0, np.int64)

for stretch in range(1, 6):
    start = time.perf_counter()
    for _ in range(SLATES // 5):
        slate = policy.top_k(catalogue, 10, exclude=shown)
        items = catalogue[slate]
        policy.update(items, items @ taste + 0.1 * rng.normal(size=10))
        shown = np.concatenate([shown, slate])
    each = (time.perf_counter() - start) / (SLATES // 5)
    rating = (catalogue[shown[-10 * SLATES // 5 :]] @ taste).mean()
    print(f"{stretch * SLATES // 5} slates: mean rating {rating:.2f}, {each * 1e6:,.0f} µs a slate")

print(f"{len(set(shown.tolist())):,} distinct items in {len(shown):,} places")
