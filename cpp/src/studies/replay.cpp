#include "linucb/replay.hpp"

#include <algorithm>
#include <cmath>

#include "arms/catalogue.hpp"
#include "base/sparse.hpp"
#include "linucb/crossed.hpp"
#include "studies/interval.hpp"
#include "studies/play.hpp"

namespace linucb {

using namespace detail;

namespace {

constexpr double false_alarms = 1e-7;  // of the test on the number of rows kept
constexpr double rounding = 1.01;      // by which a given min_propensity may exceed (1 − p)/(K − 1)

VectorView propensities_of(const Log& log) {
  const double* one = std::get_if<double>(&log.propensities);
  if (one != nullptr) return {one, log.actions.size, 0};
  return std::get<VectorView>(log.propensities);
}

// Checks a log's features against a policy. The log is a batch with one decision for each row.
Extent require_features(const Log& log, const Policy& policy) {
  if (policy.shape().members) fail("policy must not be a vector; replay one of its members");
  if (policy.shape().arms && log.items) fail("a policy with named arms takes no items");
  const bool stacked = !policy.shape().arms && !log.items;
  const Index rows = stacked ? log.actions.size : log.contexts.rows;
  Index arms = log.items ? log.items->matrix.rows : policy.size();
  if (stacked) {
    arms = log.contexts.rows / std::max<Index>(1, rows);
    require_size("contexts", log.contexts.rows, rows * arms, "rows, K for each action");
  }
  const Index dim = log.contexts.cols * (log.items ? log.items->dim() : 1);
  require_size(log.items ? "contexts crossed with arms" : "contexts", dim, policy.dim(),
               "features");
  require_size("shared", log.shared.cols, policy.models().shared_dim(), "features");
  if (policy.models().coupling()) {
    require_size("shared", log.shared.rows, rows * arms, "rows, K for each context");
  }
  require_finite("contexts", log.contexts, stacked ? arms : 0);
  require_finite("shared", log.shared, arms);
  return {rows, arms, true};
}

// Returns p_min, the least chance that the logger gave any arm on offer, after checking the offers.
// It is at most each propensity p. It is also at most 1 − p over the number of the row's other arms
// on offer, since they share that. This bound holds even if the rarest choice was never made.
double min_propensity_of(const Log& log, const Extent& extent) {
  Request request;
  const Filters offers(request.filtered(log.offers, extent.decisions, extent.arms), extent);
  const ArmSet* set = log.items ? log.items->set : nullptr;
  const VectorView propensities = propensities_of(log);
  double least = 1;
  double room = 1;
  for (Index i = 0, offered = 0; i < propensities.size; ++i) {
    poll_at_row(i);
    Allowed allowed(offers.of(i), extent.arms);
    if (set != nullptr) allowed.focus(set->catalogue()->numbering());
    allowed.unfocus();
    if (i == 0 || offers.counts_vary()) offered = allowed.count();
    if (offered == 0) fail("no arm is left to choose in row ", i, " of the log");
    const Index others = offered - (allowed(log.actions[i]) ? 1 : 0);
    least = std::min(least, propensities[i]);
    if (others > 0) room = std::min(room, (1 - propensities[i]) / static_cast<double>(others));
    if (room == 0) {
      fail<LogError>(
          "replay needs every arm on offer to have a chance, but row ", i,
          " has a propensity of 1; log with an epsilon, or leave out the contexts in which the "
          "logger did not explore");
    }
  }
  const double given = log.min_propensity.value_or(std::min(least, room));
  if (!(given > 0)) fail("min_propensity must be above 0, got ", Shown{given});
  if (given > std::min(least * (1 + limit::float32_slack), room * rounding)) {
    fail<LogError>("min_propensity is ", given,
                   ", but the propensities leave some arm a chance of at most ",
                   std::min(least, room), "; lower it, or leave it out");
  }
  return given;
}

// The rows that a coin with chance p_min/propensity lets through.
std::vector<Index> sample(const VectorView& propensities, double least, Random coins) {
  std::vector<Index> rows;
  for (Index i = 0; i < propensities.size; ++i) {
    if (coins.uniform() * propensities[i] < least) rows.push_back(i);
  }
  return rows;
}

// Whatever the policy picks, a row of an honest log is kept with the chance p_min. By Chernoff's
// bound, the share s that is kept has n·KL(s, p_min) > x with a chance of at most 2·exp(−x).
void require_expected_count(Index kept, Index rows, double least) {
  const auto term = [&](Index count, double chance) {
    const auto seen = static_cast<double>(count);
    return count > 0 ? seen * std::log(seen / static_cast<double>(rows) / chance) : 0;
  };
  const double expected = static_cast<double>(rows) * least;
  if (term(kept, least) + term(rows - kept, 1 - least) > std::log(2 / false_alarms)) {
    fail<LogError>(
        kept, " rows were kept, where ", std::llround(expected), " were to be expected: ",
        static_cast<double>(kept) < expected
            ? "the policy wants actions that the logger could not take, or min_propensity or "
              "the propensities are too high; log with an epsilon, and"
            : "the propensities are not the logger's chances;",
        " pass what choose returned, unrounded. If the rows are sorted by action or reward, ",
        "restore their order");
  }
  if (kept == 0) {
    fail<LogError>("no row was kept: in none of the ", rows,
                   " rows was the logged action both chosen by ",
                   "the policy and sampled, with a min_propensity of ", least,
                   "; log more rows, or explore more");
  }
}

// The environment for `play`, which goes through the sampled rows of a log.
class SampledLog {
 public:
  SampledLog(const Log& log, Index arms, Span<const Index> sampled)
      : log_(log), arms_(arms), next_(sampled.data) {}

  void decide(Policy& policy) {
    row_ = *next_++;
    const Filter offer = filter_of_row(log_.offers, row_, arms_);
    select(policy, request_for(policy).filtered(offer, 1, arms_), {&arm_, 1});
  }
  bool respond() const { return arm_ == log_.actions[row_]; }
  void learn(Policy& policy) {
    kept.push_back(row_);
    const double reward = log_.rewards[row_];
    const auto learn_row = [&](Index model, const MatrixView& x, const MatrixView& shared) {
      policy.learn({{x, {&reward, 1}}, {model}, shared});
    };
    if (log_.items) return learn_row(0, MatrixView::of_row(crossed()[arm_]), {});
    if (!policy.shape().arms) return learn_row(0, offered_in(log_.contexts).slice(arm_, 1), {});
    learn_row(arm_, context(), is_hybrid() ? offered_in(log_.shared).slice(arm_, 1) : MatrixView());
  }

  std::vector<Index> kept;  // the rows in which the policy chose the logged arm

 private:
  Request request_for(const Policy& policy) const {
    if (log_.items) return Arms(crossed());
    if (!policy.shape().arms) return Arms(offered_in(log_.contexts));
    Contexts contexts{context()};
    if (is_hybrid()) contexts.shared = offered_in(log_.shared);
    return {contexts, arms_};
  }
  bool is_hybrid() const { return log_.shared.cols > 0; }
  MatrixView context() const { return log_.contexts.slice(row_, 1); }
  Crossed crossed() const { return {users_(row_), *log_.items}; }
  // The present row's part of a matrix that has K rows for each row of the log.
  MatrixView offered_in(const MatrixView& stack) const { return stack.slice(row_ * arms_, arms_); }

  const Log& log_;
  const RowReader users_{log_.contexts};
  const Index arms_;
  const Index* next_;
  Index row_ = 0, arm_ = 0;  // the present row of the log, and the policy's choice in it
};

Estimate mean_of(const VectorView& rewards, const std::vector<Index>& rows) {
  const auto n = static_cast<double>(rows.size());
  double sum = 0;
  for (const Index i : rows) sum += rewards[i];
  const double mean = sum / n;
  double squares = 0;
  for (const Index i : rows) squares += (rewards[i] - mean) * (rewards[i] - mean);
  return {mean, squares / n / n, 1 / (n + 1)};
}

}  // namespace

void detail::require_outcomes(const Log& log, Index rows, Index arms) {
  require_size("actions", log.actions.size, rows, "values, one for each context");
  require_size("rewards", log.rewards.size, rows, "values, one for each context");
  for (Index i = 0; i < rows; ++i) {
    if (log.actions[i] < 0 || log.actions[i] >= arms) {
      fail("actions must hold numbers from 0 to ", arms - 1, ", got ", log.actions[i], " in row ",
           i);
    }
    if (!std::isfinite(log.rewards[i])) {
      fail("rewards must be finite, got ", Shown{log.rewards[i]}, " in row ", i);
    }
  }
  const VectorView propensities = propensities_of(log);
  require_size("propensities", propensities.size, rows, "values, one for each context");
  for (Index i = 0; i < rows; ++i) {
    const double p = propensities[i];
    if (!(p > 0 && p <= 1)) fail("propensities must lie in (0, 1], got ", Shown{p}, " in row ", i);
  }
}

Replayed detail::replay_into(Policy& policy, const Log& log, std::uint64_t seed) {
  const Extent extent = require_features(log, policy);
  require_outcomes(log, extent.decisions, extent.arms);
  const double least = min_propensity_of(log, extent);
  // With the logger's own seed, the policy would repeat the random choices that were logged.
  if (const auto own = policy.settings().seed)
    policy.reseed(Random::seeded(own).at(Random::remote + 1));
  // The logger may have had the same seed, so the coins take a branch that none of its choices did.
  const std::vector<Index> sampled =
      sample(propensities_of(log), least, Random::seeded(seed).branch(Random::remote));
  SampledLog environment(log, extent.arms, sampled);
  play(policy, environment, length(sampled));
  std::vector<Index>& kept = environment.kept;
  require_expected_count(length(kept), extent.decisions, least);
  const Estimate estimate = mean_of(log.rewards, kept);
  const auto [low, high] = interval(log.rewards, estimate, 0.95);
  return {estimate.mean, low, high, std::move(kept)};
}

}  // namespace linucb
