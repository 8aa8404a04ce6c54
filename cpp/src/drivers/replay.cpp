#include "linucb/replay.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "errors.hpp"
#include "memory.hpp"

namespace linucb {

using namespace detail;

namespace {

// Checks every row, kept or not, and returns p_min.
double require_log(const Log& log, const DisjointLinUCB& policy) {
  const Index n = log.contexts.rows;
  require_size("contexts", log.contexts.cols, policy.dim(), "features");
  require_size("actions", log.actions.size, n, "values, one for each context");
  require_size("rewards", log.rewards.size, n, "values, one for each context");
  require_finite("contexts", log.contexts);
  for (Index i = 0; i < n; ++i) {
    require_between<Index>("an action's position", log.actions[i], 0, policy.arms().size() - 1);
    if (!std::isfinite(log.rewards[i])) {
      fail("rewards must be finite, got ", Shown{log.rewards[i]}, " in row ", i);
    }
  }
  if (log.propensities.values.data == nullptr) {
    if (log.min_propensity) fail("min_propensity applies only together with propensities");
    return 1;
  }
  require_size("propensities", log.propensities.size, n, "values, one for each context");
  double least = 1;
  for (Index i = 0; i < n; ++i) {
    const double p = log.propensities[i];
    if (!(p > 0 && p <= 1)) fail("propensities must lie in (0, 1], got ", Shown{p}, " in row ", i);
    least = std::min(least, p);
  }
  const double given = log.min_propensity.value_or(least);
  if (!(given > 0 && given <= least * (1 + 1e-6))) {  // room for propensities stored as float32
    fail("min_propensity must be above 0 and at most the log's least, ", least, ", got ", given);
  }
  return given;
}

}  // namespace

ReplayResult replay(DisjointLinUCB policy, const Log& log, std::uint64_t seed) {
  const double least = require_log(log, policy);
  const bool uniform = log.propensities.values.data == nullptr;
  const Random coins = Random::seeded(seed).branch(0);  // unrelated to a policy of the same seed
  std::vector<Index> rows;
  double sum = 0;
  for (Index i = 0; i < log.contexts.rows; ++i) {
    const double coin = static_cast<double>(coins.at(i) >> 11U) * 0x1p-53;
    if (!uniform && coin * log.propensities[i] >= least) continue;
    if (policy.select(log.contexts.row(i)) != log.actions[i]) continue;
    policy.update(log.actions[i], log.contexts.row(i), log.rewards[i]);
    rows.push_back(i);
    sum += log.rewards[i];
  }
  if (rows.empty()) {
    fail("no row was kept: in none of the ", log.contexts.rows,
         " rows was the logged action both chosen by the policy and sampled");
  }

  const auto n = static_cast<double>(rows.size());
  const double mean = sum / n;
  double squares = 0;
  for (const Index i : rows) squares += (log.rewards[i] - mean) * (log.rewards[i] - mean);
  const double half = n > 1 ? 1.959963984540054 * std::sqrt(squares / (n - 1) / n)
                            : std::numeric_limits<double>::infinity();
  return {mean, mean - half, mean + half, std::move(rows), std::move(policy)};
}

}  // namespace linucb
