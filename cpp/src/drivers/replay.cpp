#include "linucb/replay.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "drivers/play.hpp"

namespace linucb {

using namespace detail;

namespace {

// Checks every row, kept or not, and returns p_min.
double require_log(const Log& log, const Policy& policy) {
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
  if (!(given > 0 && given <= least * (1 + limit::float32_slack))) {
    fail("min_propensity must be above 0 and at most the log's least, ", least, ", got ", given);
  }
  return given;
}

// Branch n of a policy's stream breaks the ties of its decision n. So if the policy draws from this
// very seed, the coins take a branch that no decision reaches.
Random coins_for(const Policy& policy, std::uint64_t seed) {
  const Random source = Random::seeded(seed);
  return source.branch(policy.draws_from(source) ? std::uint64_t{1} << 62U : 0);
}

// The rows that a coin with chance p_min/propensity lets through, as an environment of `play`.
class SampledLog {
 public:
  SampledLog(const Log& log, double least, const Random& coins) : log_(log) {
    const bool uniform = log.propensities.values.data == nullptr;
    for (Index i = 0; i < log.contexts.rows; ++i) {
      const double coin = static_cast<double>(coins.at(i) >> 11U) * 0x1p-53;
      if (uniform || coin * log.propensities[i] < least) sampled_.push_back(i);
    }
  }

  Index size() const { return length(sampled_); }
  Contexts offer() const { return {log_.contexts.slice(sampled_[next_], 1)}; }
  Span<Index> action() { return {&arm_, 1}; }
  bool respond() {
    poll(choice_overhead);
    return arm_ == log_.actions[sampled_[next_++]];
  }
  void teach(Policy& policy) {
    const Index i = kept.emplace_back(sampled_[next_ - 1]);
    const double reward = log_.rewards[i];
    policy.models().learn(arm_, {{log_.contexts.slice(i, 1), {&reward, 1}}, "context"});
  }

  std::vector<Index> kept;

 private:
  const Log& log_;
  std::vector<Index> sampled_;
  Index next_ = 0, arm_ = 0;
};

}  // namespace

Replayed detail::replay(Policy& policy, const Log& log, std::uint64_t seed) {
  SampledLog environment(log, require_log(log, policy), coins_for(policy, seed));
  play(policy, environment, environment.size());
  std::vector<Index>& rows = environment.kept;
  if (rows.empty()) {
    fail("no row was kept: in none of the ", log.contexts.rows,
         " rows was the logged action both chosen by the policy and sampled");
  }

  const auto n = static_cast<double>(rows.size());
  double sum = 0;
  for (const Index i : rows) sum += log.rewards[i];
  const double mean = sum / n;
  double squares = 0;
  for (const Index i : rows) squares += (log.rewards[i] - mean) * (log.rewards[i] - mean);
  const double half = n > 1 ? 1.959963984540054 * std::sqrt(squares / (n - 1) / n)
                            : std::numeric_limits<double>::infinity();
  return {mean, mean - half, mean + half, std::move(rows)};
}

ReplayResult replay(DisjointLinUCB policy, const Log& log, std::uint64_t seed) {
  auto [value, low, high, rows] = replay(core_of(policy), log, seed);
  return {value, low, high, std::move(rows), std::move(policy)};
}

}  // namespace linucb
