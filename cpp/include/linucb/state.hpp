#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "linucb/labels.hpp"

namespace linucb {

// All that a policy has learned, verbatim. Its models follow one another in each array.
struct State {
  std::vector<double> factors;         // the lower triangle of W, row by row
  std::vector<double> thetas;          // θ̂
  std::vector<double> totals;          // rows, Σc, Σc‖x‖², Σcy², max ‖x‖²
  std::vector<double> couplings;       // the hybrid model's Bᵀ
  std::vector<std::uint64_t> streams;  // a random stream's key and position

  // What `reset` returns to.
  std::optional<double> first_alpha;
  std::vector<Label> first_arms;
};

}  // namespace linucb
