#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <utility>
#include <variant>
#include <vector>

#include "linucb/detail/facade.hpp"

namespace linucb {

// The log is shown not to support the answer. The message names the cause and the cure.
struct LogError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// What another policy saw, chose and earned in n rows, with K arms on offer in each.
//
//   Named arms            `contexts` is n × d. The hybrid adds `shared`, (n·K) × shared_dim.
//   One parameter vector  `contexts` is (n·K) × d: each row's arms, one below another.
//   The same, crossed     `contexts` is n × p, and `items` K × q.
struct Log {
  MatrixView contexts;
  Span<const Index> actions;  // positions
  VectorView rewards;
  std::variant<VectorView, double> propensities;  // the chance of each action, or of every one
  // At most the chance of any arm on offer in any row; by default the most that the propensities
  // allow.
  std::optional<double> min_propensity{};
  MatrixView shared{};
  std::optional<Arms> items{};
  Filter offers{};  // the arms that the policy may choose, as for a batch of the n rows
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

// Checks all but the features of a log with this many rows and arms.
void require_outcomes(const Log& log, Index rows, Index arms);

}  // namespace detail

// Rejection sampling, for any policy but a vector. A row is kept, and learned, if the policy picks
// the logged arm and a coin with chance min_propensity/propensity agrees. It throws a LogError if
// no row is kept, or if the propensities or the number of rows kept refute min_propensity.
template <class Policy>
ReplayResult<Policy> replay(Policy policy, const Log& log, std::uint64_t seed = 0) {
  auto [value, low, high, rows] = detail::replay_into(core_of(policy), log, seed);
  return {value, low, high, std::move(rows), std::move(policy)};
}

}  // namespace linucb
