"""A theta_bound that was left out starts at 1, and rises by a power of two when the data refute it.

The bound 2ᵏ has a share δₖ = δ/(k(k + 1)) of δ, and a mixture of likelihoods over θ ~ N(μ, 4ᵏ/d·I).
The present bound S is refuted once some mixture is 1/δₖ times as likely as every θ within S.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ._model import Model


def surcharge_for(doublings: Any) -> Any:
    """Return what the share 1/(k(k + 1)) of δ adds to 2 log(1/δ), after k doublings."""
    return 2 * np.log(np.maximum(1, doublings * (doublings + 1)))


def is_test_due(before: int, after: int) -> bool:
    """Return whether a model's count of rows has just reached one of 1, 2, 3, 4, 6, 8, 12, ..."""
    low_bits = max(0, after.bit_length() - 2)
    return before >> low_bits != after >> low_bits


def doublings_for(model: Model, noise: float, delta: float, before: int) -> int:
    """Return how often the bound must have doubled. The model had `before` rows."""
    dim, doublings = len(model.b), model.prior.doublings
    bound, threshold = 2.0**doublings, -2 * math.log(delta)
    variance = max(noise**2, 2.0**-40 * model.squares)
    # The whole test takes O(d³). It runs if a cheaper one passes, and at large powers of two.
    is_routine = model.rounds.bit_length() > before.bit_length() and model.rounds >= 64 * dim
    if not is_routine and _gain_from_stretching(model, bound) <= threshold * variance:
        return doublings
    if not model.centred_b.any() or not variance:
        return doublings

    values, vectors = np.linalg.eigh(model.moments)
    is_spanned = values > 1e-14 * values[-1]
    values, along = values[is_spanned, None], (model.centred_b @ vectors)[is_spanned, None]

    # The squared errors that the best θ within the bound explains: by Lagrange duality, the least
    # over all ridges λ of what the ridge regression explains, plus λS².
    ridges = np.linalg.norm(model.centred_b) / bound * 2 ** (-np.arange(80) / 2)
    within = np.min((along**2 / (values + ridges)).sum(axis=0) + ridges * bound**2)

    # The evidence for each larger bound: 2 log of its likelihood ratio, less its surcharge. The new
    # bound is twice the likeliest, since that is as often below ‖θ* − μ‖ as above it.
    k = np.arange(doublings + 1, min(doublings + 61, 160))
    ridges = dim * variance / 4.0**k
    gains = ((along**2 / (values + ridges)).sum(axis=0) - within) / variance
    evidence = gains - np.log1p(values / ridges).sum(axis=0) - surcharge_for(k)
    return int(k[evidence.argmax()]) + 1 if (evidence > threshold).any() else doublings


def _gain_from_stretching(model: Model, bound: float) -> float:
    """Return by how much the squares fall as θ̂ − μ is stretched from the bound to its best."""
    u = model.theta - model.prior.mean
    curvature = u @ model.moments @ u
    if curvature <= 0:
        return 0
    return float(
        curvature * max(0, u @ model.centred_b / curvature - bound / np.linalg.norm(u)) ** 2
    )
