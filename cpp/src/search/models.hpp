#pragma once

#include "linucb/detail/norm_bound.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

// Whether `rank_models` could pay on this context, and no score could overflow.
bool worth_screening(Index models, const VectorView& x);

// Ranks models on one context x. Model a gets a width only if mean + radius·bound·‖x‖ could enter
// the ranking.
void rank_models(Span<const Estimator> models, Span<const double> radii, Span<NormBound> bounds,
                 const VectorView& x, Ranking& ranking);

}  // namespace linucb::detail
