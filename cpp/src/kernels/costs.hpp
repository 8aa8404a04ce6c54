// Rough counts of cycles, for rows of d features. They steer the choice between methods, and never
// change an answer.
#pragma once

#include "kernels/kernels.hpp"

namespace linucb::detail {

// An update costs as much as scoring `update_rows` rows. Reading a model once costs `call_rows`.
constexpr Index update_rows = 8, call_rows = 3;
constexpr double choice_overhead = 200, update_overhead = 150;
constexpr double normal_cost = 10;  // to draw one standard normal

// A row's mean and width.
inline double score_cost(Index d) {
  return static_cast<double>(d * (d + 12) + 60) / 4 * kernels().per_lane;
}
// A row's mean and width under a young model that holds `rank` rows.
inline double young_cost(Index d, Index rank) {
  return static_cast<double>(d * (rank + 16)) / 2 * kernels().per_lane;
}
// A row's width in float32.
inline double rough_cost(Index d) { return score_cost(d) / 2; }
// A row's mean: exactly, from 8-bit codes, and from such codes in panels.
inline double dot_cost(Index d) { return 1.5 + static_cast<double>(d) * kernels().per_lane; }
inline double code_cost(Index d) { return 2 + static_cast<double>(d) / 14; }
inline double panel_cost(Index d) { return static_cast<double>(d + 4) / 16; }
// One linear bound on a row's score, from a matrix product in float32.
inline double ceiling_cost(Index d) { return static_cast<double>(d + 8) / 4 * kernels().per_lane; }
// A row's products with this many gains.
inline double overlap_cost(Index d, Index gains) {
  const int lanes = kernels().lanes;
  return 25 + static_cast<double>(d * (gains + 3 * lanes)) / (3.5 * lanes);
}
// A row's rank-one update.
inline double update_cost(Index d) { return update_rows * score_cost(d) + update_overhead; }

// A scan of this many arms.
inline double choice_cost(Index d, Index arms) {
  return static_cast<double>(arms) * score_cost(d) + choice_overhead;
}

}  // namespace linucb::detail
