// The searches that keep no state: the scan, which scores every arm, and the screens, which first
// rule out most arms by a cheap upper bound. All give the same ranking.
#pragma once

#include "arms/segment.hpp"
#include "score/per_arm.hpp"
#include "search/objective.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

// Scores a range of a scorer's arms, and offers them. If the ranking is `shared`, other threads
// offer to it too.
template <class Scorer>
void scan_range(const Scorer& scorer, Range arms, Ranking& ranking, bool shared) {
  alignas(64) double scores[block_rows];
  for (Index first = arms.begin; first < arms.end; first += block_rows) {
    const Index count = std::min(block_rows, arms.end - first);
    scorer.score(first, count, scores);
    ranking.offer_block(scores, first, count, scorer.picks(), shared);
  }
}

// Scores and offers all of a scorer's arms, on as many threads as pay.
template <class Scorer>
void scan(const Scorer& scorer, Ranking& ranking) {
  const int threads = threads_to_score(scorer);
  parallel_ranges(scorer.size(), Scorer::grain, threads, [&](Index first, Index count) {
    scan_range(scorer, {first, first + count}, ranking, threads > 1);
  });
}

// Scans only the rows that the ranking's `among` or mask offers. There are at most `count`.
inline void scan_offered(const RowScorer& scorer, Index count, Ranking& ranking) {
  const Scratch<std::uint32_t> picks(count);
  count = ranking.allowed().list_few(count, picks.data());
  scan(scorer.only({picks.data(), count}), ranking);
}

// Each screen falls back on a scan where its bound would not pay.

// Screens the rows of a matrix by a RowBound, and returns the cycles that each thread spent.
double screen_rows(const Objective& objective, const MatrixView& arms, Ranking& ranking);
// Screens a segment, by its codes if it has them, and returns the cycles that each thread spent.
double screen_segment(const Objective& objective, const Segment& segment, Ranking& ranking);
// Screens named arms for one context, by the bound mean + radius·‖W‖₂·‖x‖. `bounds` has each
// model's ‖W‖₂, and `backwards` is the order in which to visit the models.
void screen_models(const PerArmScorer& scorer, Span<NormBound> bounds, bool backwards,
                   Ranking& ranking);

}  // namespace linucb::detail
