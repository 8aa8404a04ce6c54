#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "linucb/view.hpp"

namespace linucb::detail {

// Known numbers that one decision adds to its scores. A search knows nothing of them but `lowered`
// and `ceiling`, which treat each arm as if it had the largest. PROOF.md has the rounding.
struct Offsets {
  Span<const double> values{};  // for each position, or else for each of `arms`; empty for none
  Span<const Index> arms{};     // sorted; an arm that is not among them has 0
  double largest = 0;           // at least that of any arm on offer

  explicit operator bool() const { return values.size > 0; }

  double operator[](Index arm) const {
    if (arms.size == 0) return values[arm];
    const Index i = std::lower_bound(arms.begin(), arms.end(), arm) - arms.begin();
    return i < arms.size && arms[i] == arm ? values[i] : 0;
  }

  // No arm whose score is below this reaches `total` with its offset.
  double lowered(double total) const {
    return total - largest - 4 * DBL_EPSILON * (std::abs(total) + std::abs(largest));
  }
  // If an arm whose score is at most `bound` reaches a total, this reaches lowered(total).
  double ceiling(double bound, Index arm) const {
    const double shortfall = largest - (*this)[arm];
    return bound - shortfall + 4 * DBL_EPSILON * (std::abs(bound) + std::abs(shortfall));
  }
};

}  // namespace linucb::detail
