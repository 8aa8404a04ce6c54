// A scorer stands between the models and a search. For one decision it turns a block of arms into a
// score for each, and it knows nothing of how one is chosen. Every scorer has
//
//   size()                     the number of arms
//   picks()                    which arms those are, or null if they are 0, ..., size() − 1
//   cost()                     roughly the cycles to score one arm
//   grain                      threads share the arms in multiples of this
//   score(first, count, out)   for count ≤ block_rows arms; it throws unless all are finite
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/threads.hpp"
#include "kernels/costs.hpp"

namespace linucb::detail {

// With at most this many arms, a Ranking takes their scores one by one, and a PerArmScorer takes
// more decisions in a block.
constexpr Index few_arms = 16;

// What a score is. The upper bound is mean + radius·width.
enum class Quantity : std::uint8_t { mean, width, ucb };

template <class Scorer>
int threads_to_score(const Scorer& scorer) {
  return threads_for(static_cast<double>(scorer.size()) * scorer.cost());
}

// Calls body(first, count) on blocks that cover a scorer's arms, on up to this many threads.
template <class Scorer, class Body>
void for_blocks(const Scorer& scorer, int threads, const Body& body) {
  parallel_ranges(scorer.size(), Scorer::grain, threads, [&](Index begin, Index size) {
    for (Index first = begin; first < begin + size; first += block_rows) {
      body(first, std::min(block_rows, begin + size - first));
    }
  });
}

template <class Scorer>
void score_all(const Scorer& scorer, double* out) {
  for_blocks(scorer, threads_to_score(scorer),
             [&](Index first, Index count) { scorer.score(first, count, out + first); });
}

}  // namespace linucb::detail
