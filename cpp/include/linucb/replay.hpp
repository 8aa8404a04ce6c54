#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "linucb/disjoint_lin_ucb.hpp"

namespace linucb {

// What another policy saw, chose and earned.
struct Log {
  MatrixView contexts;
  Span<const Index> actions;  // positions
  VectorView rewards;
  VectorView propensities{};  // the chance of each action; none if they were uniform
  std::optional<double>
      min_propensity{};  // at most any arm's, anywhere; by default the log's least
};

struct ReplayResult {
  double value;      // the mean reward of the rows kept
  double low, high;  // a normal 95% interval for it
  std::vector<Index> rows;
  DisjointLinUCB policy;  // as trained
};

// Rejection sampling. A row is kept, and learned, if the policy picks the logged
// arm and a coin with chance min_propensity/propensity agrees.
ReplayResult replay(DisjointLinUCB policy, const Log& log, std::uint64_t seed = 0);

}  // namespace linucb
