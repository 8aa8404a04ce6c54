// What the search needs, to carry its bounds from one state of a model to a later one.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <limits>

#include "linucb/view.hpp"

namespace linucb::detail {

// How far an estimator has moved. The search compares two snapshots of this, and it is never saved.
// `path` and `surprise` count rank-one updates alone. A block update, a merge or a forgetting
// changes `growth` or `kept`, which tells the search to bound every mean afresh.
struct Movement {
  std::int64_t steps = 0;  // rank-one updates
  double path = 0;         // Σ ‖θ̂ after − θ̂ before‖, each in the norm of V before
  double surprise = 0;     // Σ c·error²/(1 + c·width²), the squared innovations
  double kept = 1;         // the product of the factors by which V has been scaled
  double growth = 1;       // the most by which rounding in blocks and merges has multiplied a width
  bool is_from_rebuild = false;         // whether the counts began when W was the prior's
  std::uint64_t origin = new_origin();  // snapshots with different origins cannot be compared

  static std::uint64_t new_origin() {
    static std::atomic<std::uint64_t> count{0};
    return count.fetch_add(1, std::memory_order_relaxed);
  }
};

// η of search/PROOF.md. After this many updates no computed width exceeds an earlier one
// of the same arm by more than η‖x‖/√λ.
inline double rounding_allowance(Index dim, std::int64_t steps) {
  const auto d = static_cast<double>(dim + 4);
  return 4 * std::numeric_limits<double>::epsilon() * d * std::sqrt(d) *
         static_cast<double>(steps + 2);
}

// Bound 3 of search/PROOF.md: the most that a width can be after forget(keep), if it was at most
// `old` before, and is at most `widest` under the prior.
inline double width_after_forgetting(double old, double widest, double keep) {
  const double share = std::min(1.0, old * (1 / widest));
  return old / std::sqrt(keep + (1 - keep) * share * share);
}

}  // namespace linucb::detail
