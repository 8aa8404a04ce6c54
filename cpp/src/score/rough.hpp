// Rough widths: upper bounds on widths from sums in float32, which take half the time.
#pragma once

#include <cfloat>
#include <cmath>

#include "base/limits.hpp"

namespace linucb::detail {

// Whether `rough_width` holds for a row of this length, or a W of this norm: no product overflows,
// and what underflows is negligible.
inline bool is_in_rough_range(double size) {
  return size < limit::gain_range && 1 < size * limit::gain_range;
}

// A sum of d products or squares in float32 is off by at most this share of the sum of their sizes.
inline double float32_error(Index d) { return static_cast<double>(d + 4) * FLT_EPSILON; }

// An upper bound on a row's width, from its `rough_squares`. `scale` is at least ‖W‖_F·‖x‖.
inline double rough_width(double square, double scale, Index d) {
  return std::sqrt(square * (1 + float32_error(d)) + FLT_MIN) + float32_error(d) * scale;
}

}  // namespace linucb::detail
