#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "linucb/view.hpp"

namespace linucb::detail {

// η of PROOF.md. After this many updates no computed width exceeds an earlier one of the same arm
// by more than η‖x‖/√λ.
inline double rounding_allowance(Index dim, std::int64_t steps) {
  const auto d = static_cast<double>(dim + 4);
  return 4 * std::numeric_limits<double>::epsilon() * d * std::sqrt(d) *
         static_cast<double>(steps + 2);
}

}  // namespace linucb::detail
