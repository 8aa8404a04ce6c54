// Rough counts of cycles. They steer the choice between methods, and never change an answer.
#pragma once

#include "kernels/kernels.hpp"

namespace linucb::detail {

// An update costs as much as scoring `update_rows` rows. Reading a model once costs `call_rows`.
constexpr Index update_rows = 8, call_rows = 3;
constexpr double choice_overhead = 200, update_overhead = 150;
constexpr double normal_cost = 10;  // to draw one standard normal

// Each of these is for one row of d features.
inline double score_cost(Index d) {
  return static_cast<double>(d * (d + 12) + 60) / 4 * kernels().per_lane;
}
inline double young_cost(Index d, Index rank) {  // in place of that, for a young model
  return static_cast<double>(d * (rank + 16)) / 2 * kernels().per_lane;
}
inline double rough_cost(Index d) { return score_cost(d) / 2; }  // a width in float32
inline double dot_cost(Index d) { return 1.5 + static_cast<double>(d) * kernels().per_lane; }
inline double code_cost(Index d) { return 2 + static_cast<double>(d) / 14; }   // a mean in 8 bits
inline double panel_cost(Index d) { return static_cast<double>(d + 4) / 16; }  // in panels
inline double ceiling_cost(Index d) {  // a bound from a matrix product in float32
  return static_cast<double>(d + 8) / 4 * kernels().per_lane;
}
inline double overlap_cost(Index d, Index gains) {
  const int lanes = kernels().lanes;
  return 25 + static_cast<double>(d * (gains + 3 * lanes)) / (3.5 * lanes);
}
inline double update_cost(Index d) { return update_rows * score_cost(d) + update_overhead; }

// Recovering a model's rows, fitting a prior to them, and building the model again.
inline double refit_cost(Index d) { return static_cast<double>(4 * d + 100) * update_cost(d); }

// A scan of this many arms.
inline double choice_cost(Index d, Index arms) {
  return static_cast<double>(arms) * score_cost(d) + choice_overhead;
}

}  // namespace linucb::detail
