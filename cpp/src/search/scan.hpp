#pragma once

#include "score/per_arm.hpp"
#include "search/objective.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

// Scores every arm. Each other search gives the ranking that this gives. If the scorer has only
// some of the arms, `picks` lists them.
template <class Scorer>
void scan(const Scorer& scorer, Ranking& ranking, const std::uint32_t* picks = nullptr) {
  const int threads = threads_to_score(scorer);
  for_blocks(scorer, threads, [&](Index first, Index count) {
    alignas(64) double scores[block_rows];
    scorer.score(first, count, scores);
    ranking.offer_block(scores, first, count, picks, threads > 1);
  });
}

// A scan of the rows that are on offer, of which there are `count`: see Allowed::list_few.
inline void scan_offered(const RowScorer& scorer, Index count, Ranking& ranking) {
  const Scratch<std::uint32_t> picks(count);
  count = ranking.allowed().list_few(count, picks.data());
  if (count > 0) scan(ListedRowScorer{scorer, {picks.data(), count}}, ranking, picks.data());
}

// A scan in which a row gets a width only if a LinearBound says that it could enter the ranking,
// where that can pay. It returns each thread's cycles.
double screen_rows(const Objective& objective, const MatrixView& arms, Ranking& ranking);

// The same for one context and a model for each arm, with the bound mean + radius·‖W‖₂·‖x‖.
void screen_models(const PerArmScorer& scorer, Span<NormBound> bounds, bool backwards,
                   Ranking& ranking);

}  // namespace linucb::detail
