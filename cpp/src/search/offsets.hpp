#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "linucb/view.hpp"

namespace linucb::detail {

// Known numbers that one decision adds to its scores. A search bounds the scores without them,
// and compares its bounds with a threshold that is `lowered` by the largest. PROOF.md has the
// rounding.
struct Offsets {
  Span<const double> values{};  // for each position, or else for each of `arms`; empty for none
  Span<const Index> arms{};     // sorted; an arm that is not among them has 0
  double largest = 0;           // at least the offset of any arm on offer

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
  // A bound on one arm's score, lowered by the gap from its offset to the largest. If the result is
  // below lowered(total), the arm does not reach `total` with its offset.
  double ceiling(double bound, Index arm) const {
    const double shortfall = largest - (*this)[arm];
    return bound - shortfall + 4 * DBL_EPSILON * (std::abs(bound) + std::abs(shortfall));
  }
};

}  // namespace linucb::detail
