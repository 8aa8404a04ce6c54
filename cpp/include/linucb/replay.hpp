#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <utility>
#include <variant>
#include <vector>

#include "linucb/detail/facade.hpp"

namespace linucb {

// The error that a log cannot support the answer. The message names the cause and the cure.
struct LogError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// What a logging policy saw, chose and earned in n rows, with K arms in each. The form of the
// features follows the policy that is to be replayed:
//
//   Named arms            `contexts` is n × d. The hybrid adds `shared`, (n·K) × shared_dim.
//   One parameter vector  `contexts` is (n·K) × d: each row's arms, one below another.
//   The same, crossed     `contexts` is n × p, and `items` K × q.
struct Log {
  MatrixView contexts;
  Span<const Index> actions;  // the position of the arm that was played in each row
  VectorView rewards;
  std::variant<VectorView, double> propensities;  // each action's chance, or one for all
  // A lower bound on the chance that any arm on offer had in any row. By default it is the largest
  // value that the propensities allow.
  std::optional<double> min_propensity{};
  MatrixView shared{};
  std::optional<Arms> items{};
  Filter offers{};  // the arms that the policy may choose, as for a batch of the n rows
};

template <class Policy>
struct ReplayResult {
  double value;             // the mean reward of the rows kept
  double low, high;         // a 95% interval for it, which for clicks is Clopper and Pearson's
  std::vector<Index> rows;  // the numbers of the rows kept
  Policy policy;            // the policy after it has learned those rows
};

namespace detail {

// A ReplayResult without its policy.
struct Replayed {
  double value, low, high;
  std::vector<Index> rows;
};
// Trains the policy in place, and leaves it half trained if it throws.
Replayed replay_into(Policy& policy, const Log& log, std::uint64_t seed);

// Checks the actions, rewards and propensities of a log with this many rows and arms.
void require_outcomes(const Log& log, Index rows, Index arms);

}  // namespace detail

// Estimates a learning policy's mean reward from a log, by rejection sampling. It takes any policy
// but a VectorLinUCB. A row is kept, and learned, if the policy picks the logged arm and a coin
// with the chance min_propensity/propensity agrees. `seed` is for those coins. Throws a LogError if
// no row is kept, or if the propensities or the number of rows kept refute min_propensity.
template <class Policy>
ReplayResult<Policy> replay(Policy policy, const Log& log, std::uint64_t seed = 0) {
  auto [value, low, high, rows] = detail::replay_into(core_of(policy), log, seed);
  return {value, low, high, std::move(rows), std::move(policy)};
}

}  // namespace linucb
