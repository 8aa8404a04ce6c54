// Scans in which an arm gets a width only if an O(d) bound says that it could enter the ranking.
#pragma once

#include "score/per_arm.hpp"
#include "score/rows.hpp"
#include "search/norm_bound.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

// `max_width` ≥ ‖W‖₂. Where that is infinite or screening cannot pay, this is a plain scan. It
// returns the cycles spent, over all threads.
double screen_rows(const RowScorer& scorer, double max_width, Ranking& ranking);

// The same for one context and a model for each arm, with the bound mean + radius·‖W‖₂·‖x‖.
void screen_models(const PerArmScorer& scorer, Span<NormBound> bounds, bool backwards,
                   Ranking& ranking);

}  // namespace linucb::detail
