#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "linucb/detail/facade.hpp"

namespace linucb {

// What another policy saw, chose and earned in n rows, with K arms on offer in each.
//
//   Named arms            `contexts` is n × d. The hybrid adds `shared`, (n·K) × shared_dim.
//   One parameter vector  `contexts` is (n·K) × d: each row's arms, one below another.
//   The same, crossed     `contexts` is n × p, and `items` K × q.
struct Log {
  MatrixView contexts;
  Span<const Index> actions;  // positions
  VectorView rewards;
  VectorView propensities{};  // the chance of each action; none if they were uniform
  // At most any arm's chance in any row; by default the log's least.
  std::optional<double> min_propensity{};
  MatrixView shared{};
  std::optional<Arms> items{};
};

template <class Policy>
struct ReplayResult {
  double value;      // the mean reward of the rows kept
  double low, high;  // a 95% interval for it, which for clicks is Clopper and Pearson's
  std::vector<Index> rows;
  Policy policy;  // as trained
};

namespace detail {

// A ReplayResult without its policy.
struct Replayed {
  double value, low, high;
  std::vector<Index> rows;
};
// Trains the policy in place, and leaves it half trained if it throws.
Replayed replay_into(Policy& policy, const Log& log, std::uint64_t seed);

// Checks all but the features of a log with this many rows and arms, and returns p_min.
double require_outcomes(const Log& log, Index rows, Index arms);

}  // namespace detail

// Rejection sampling, for any policy but a vector. A row is kept, and learned, if the policy picks
// the logged arm and a coin with chance min_propensity/propensity agrees.
template <class Policy>
ReplayResult<Policy> replay(Policy policy, const Log& log, std::uint64_t seed = 0) {
  auto [value, low, high, rows] = detail::replay_into(core_of(policy), log, seed);
  return {value, low, high, std::move(rows), std::move(policy)};
}

}  // namespace linucb
