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

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw LogError(message.str());
}

VectorView propensities_of(const Log& log) {
  const double* one = std::get_if<double>(&log.propensities);
  if (one != nullptr) return {one, log.actions.size, 0};
  return std::get<VectorView>(log.propensities);
}

// How a log's features are laid out for a policy.
struct Layout {
  Index rows;  // of the log
  Index arms;  // on offer in each
};

Layout require_features(const Log& log, const Policy& policy) {
  if (policy.shape().members) fail("policy must not be a vector; replay one of its members");
  if (policy.shape().arms && log.items) fail("a policy with named arms takes no items");
  const bool stacked = !policy.shape().arms && !log.items;
  Layout layout{stacked ? log.actions.size : log.contexts.rows, 0};
  if (stacked) {
    layout.arms = log.contexts.rows / std::max<Index>(1, layout.rows);
    require_size("contexts", log.contexts.rows, layout.rows * layout.arms,
                 "rows, K for each action");
  } else {
    layout.arms = log.items ? log.items->matrix.rows : policy.size();
  }
  const Index dim = log.contexts.cols * (log.items ? log.items->dim() : 1);
  require_size(log.items ? "contexts crossed with arms" : "contexts", dim, policy.dim(),
               "features");
  require_size("shared", log.shared.cols, policy.models().shared_dim(), "features");
  if (policy.models().coupling()) {
    require_size("shared", log.shared.rows, layout.rows * layout.arms, "rows, K for each context");
  }
  require_finite("contexts", log.contexts, stacked ? layout.arms : 0);
  require_finite("shared", log.shared, layout.arms);
  return layout;
}

// The log's filter, checked. It borrows the log.
struct Offers {
  Offers(const Log& log, const Layout& layout) {
    request.filtered(log.offers, layout.rows, layout.arms);
    filters.check(layout.rows, layout.arms, true, false);
  }

  Request request;
  Filters filters{request};
};

// p_min is at most each propensity p. It is also at most 1 − p over the number of the row's other
// arms on offer, since they share that. That bound holds even if the logger's rarest choice was
// never made.
double min_propensity_of(const Log& log, const Filters& offers, Index arms) {
  const ArmSet* set = log.items ? log.items->set : nullptr;
  const VectorView propensities = propensities_of(log);
  double least = 1;
  double room = 1;
  for (Index i = 0, offered = 0; i < propensities.size; ++i) {
    poll_at_row(i);
    Allowed allowed(offers.of(i), arms);
    if (set != nullptr) allowed.focus(set->catalogue()->numbering());
    allowed.unfocus();
    if (i == 0 || offers.differ()) offered = allowed.count();
    if (offered == 0) fail("no arm is left to choose in row ", i, " of the log");
    const Index others = offered - (allowed(log.actions[i]) ? 1 : 0);
    least = std::min(least, propensities[i]);
    if (others > 0) room = std::min(room, (1 - propensities[i]) / static_cast<double>(others));
    if (room == 0) {
      refuse("replay needs every arm on offer to have a chance, but row ", i,
             " has a propensity of 1; log with an epsilon, or leave out the contexts in which the "
             "logger did not explore");
    }
  }
  const double given = log.min_propensity.value_or(std::min(least, room));
  if (!(given > 0)) fail("min_propensity must be above 0, got ", Shown{given});
  if (given > std::min(least * (1 + limit::float32_slack), room * rounding)) {
    refuse("min_propensity is ", given,
           ", but the propensities leave some arm a chance of at most ", std::min(least, room),
           "; lower it, or leave it out");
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
    refuse(kept, " rows were kept, where ", std::llround(expected), " were to be expected: ",
           static_cast<double>(kept) < expected
               ? "the policy wants actions that the logger could not take, or min_propensity or "
                 "the propensities are too high; log with an epsilon, and"
               : "the propensities are not the logger's chances;",
           " pass what choose returned, unrounded. If the rows are sorted by action or reward, ",
           "restore their order");
  }
  if (kept == 0) {
    refuse("no row was kept: in none of the ", rows, " rows was the logged action both chosen by ",
           "the policy and sampled, with a min_propensity of ", least,
           "; log more rows, or explore more");
  }
}

// What the environments of `play` share: they go through the sampled rows of a log.
class SampledLog {
 public:
  SampledLog(const Log& log, Index arms, Span<const Index> sampled, std::vector<Index>& kept)
      : log_(log), arms_(arms), sampled_(sampled), kept_(kept) {}

  bool respond() {
    const Index row = sampled_[next_++];
    if (arm_ == log_.actions[row]) kept_.push_back(row);
    return arm_ == log_.actions[row];
  }

 protected:
  Index next_row() const { return sampled_[next_]; }
  // Has the policy choose among the next row's arms on offer.
  void choose(Policy& policy, Request request) {
    select(policy, request.filtered(filter_of_row(log_.offers, next_row(), arms_), 1, arms_),
           {&arm_, 1});
  }
  Index kept_row() const { return kept_.back(); }
  // Of a matrix that has a row for each row of the log and each arm.
  MatrixView offered_in(const MatrixView& stack) const {
    return stack.slice(next_row() * arms_, arms_);
  }
  MatrixView played_in(const MatrixView& stack) const {
    return stack.slice(kept_row() * arms_ + arm_, 1);
  }
  void learn_row(Policy& policy, Index model, const MatrixView& x,
                 const MatrixView& shared = {}) const {
    const double reward = log_.rewards[kept_row()];
    policy.learn({{x, {&reward, 1}}, {model}, shared});
  }

  const Log& log_;
  Index arm_ = 0;

 private:
  Index arms_;
  Span<const Index> sampled_;
  std::vector<Index>& kept_;
  Index next_ = 0;
};

struct PerArmLog : SampledLog {
  bool is_hybrid() const { return log_.shared.cols > 0; }
  void decide(Policy& policy) {
    Contexts context{log_.contexts.slice(next_row(), 1)};
    if (is_hybrid()) context.shared = offered_in(log_.shared);
    choose(policy, {context, policy.size()});
  }
  void learn(Policy& policy) const {
    const MatrixView shared = is_hybrid() ? played_in(log_.shared) : MatrixView();
    learn_row(policy, arm_, log_.contexts.slice(kept_row(), 1), shared);
  }
};

struct StackedLog : SampledLog {
  void decide(Policy& policy) { choose(policy, Arms(offered_in(log_.contexts))); }
  void learn(Policy& policy) const { learn_row(policy, 0, played_in(log_.contexts)); }
};

struct CrossedLog : SampledLog {
  RowReader users{log_.contexts};

  void decide(Policy& policy) { choose(policy, Arms(Crossed(users(next_row()), *log_.items))); }
  void learn(Policy& policy) const {
    learn_row(policy, 0, MatrixView::of_row(Crossed(users(kept_row()), *log_.items)[arm_]));
  }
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
  const Layout layout = require_features(log, policy);
  const auto [rows, arms] = layout;
  require_outcomes(log, rows, arms);
  const double least = min_propensity_of(log, Offers(log, layout).filters, arms);
  // With the logger's own seed, the policy would repeat the random choices that were logged.
  if (const auto own = policy.settings().seed)
    policy.reseed(Random::seeded(own).at(Random::remote + 1));
  // The logger may have had the same seed, so the coins take a branch that none of its choices did.
  const std::vector<Index> sampled =
      sample(propensities_of(log), least, Random::seeded(seed).branch(Random::remote));
  std::vector<Index> kept;
  const SampledLog start(log, arms, sampled, kept);
  if (policy.shape().arms) {
    play(policy, PerArmLog{start}, length(sampled));
  } else if (log.items) {
    play(policy, CrossedLog{start}, length(sampled));
  } else {
    play(policy, StackedLog{start}, length(sampled));
  }
  require_expected_count(length(kept), rows, least);
  const Estimate estimate = mean_of(log.rewards, kept);
  const auto [low, high] = interval(log.rewards, estimate, 0.95);
  return {estimate.mean, low, high, std::move(kept)};
}

}  // namespace linucb
