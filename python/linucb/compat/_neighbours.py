"""Which trained arm a cold arm starts from."""

from __future__ import annotations

import numpy as np

from .._types import Bools, Floats

_TIE = 1e-12  # distances that differ by less are equal, so that rounding decides nothing


def nearest_trained(
    features: Floats, trained: Bools, cold: Bools, quantile: float
) -> tuple[list[int], list[int]]:
    """Return positions (sources, targets): the nearest trained arm for each cold arm in reach.

    Distance is 1 − cosine, and the reach is that quantile of all arms' distances to their nearest
    other arm. The first of equally near arms is taken. An arm whose features are all 0 has no
    neighbour.
    """
    lengths = np.linalg.norm(features, axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        distances = 1 - np.clip(features @ features.T / np.outer(lengths, lengths), -1, 1)
    distances[np.isnan(distances)] = np.inf
    np.fill_diagonal(distances, np.inf)
    nearest = distances.min(axis=1)
    if np.isinf(nearest).all():
        return [], []
    reach = np.quantile(nearest[np.isfinite(nearest)], quantile)
    distances[:, ~trained] = np.inf
    least = distances.min(axis=1)
    targets = np.flatnonzero(cold & (least <= reach + _TIE))
    are_nearest = distances[targets] <= least[targets, None] + _TIE
    return are_nearest.argmax(axis=1).tolist(), targets.tolist()
