#pragma once

#include "score/scorer.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

// Scores every arm. Each other search gives the ranking that this gives.
template <class Scorer>
void scan(const Scorer& scorer, Ranking& ranking) {
  const int threads = threads_to_score(scorer);
  for_blocks(scorer, threads, [&](Index first, Index count) {
    alignas(64) double scores[block_rows];
    scorer.score(first, count, scores);
    ranking.offer_block(scores, first, count, nullptr, threads > 1);
  });
}

}  // namespace linucb::detail
