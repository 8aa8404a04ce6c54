#include "policy/among_vectors.hpp"

#include <algorithm>

#include "arms/catalogue.hpp"
#include "score/mask.hpp"
#include "score/row_bound.hpp"
#include "score/row_model.hpp"

namespace linucb::detail {
namespace {

constexpr Index min_blank = 6;               // decisions for which one scan beats a screen for each
constexpr Index max_block_values = 1 << 23;  // in the models that one thread holds

}  // namespace

// The objective of one decision, or of one draw for it, with the memory that it needs.
class AmongVectors::Goal {
 public:
  Goal(AmongVectors& owner, const Plan& plan, const Arms& arms, Random& random) {
    const Index member = owner.call_.member(plan.row);
    const Estimator& estimator = owner.models_[member];
    const double radius = owner.models_.radii()[member];
    if (owner.samples()) {
      double* theta = drawn_.emplace(estimator.dim()).data();
      Exploration::sample(estimator, radius, random, theta);
      objective_ = {model_.emplace(theta, arms).factors(), 0};
      if (!arms.is_crossed()) objective_.estimator = &estimator;
      return;
    }
    const RowModel& model = model_.emplace(owner.models_.storage(), estimator, arms, radius != 0);
    objective_ = {model.factors(), radius};
    if (model.contraction()) {
      if (radius != 0) objective_.max_width = model.contraction()->max_width(arms.matrix.rows);
    } else if (estimator.is_young()) {
      objective_.max_width = NormBound::of_prior(estimator.prior());
    } else if (plan.max_width) {
      objective_.max_width = *plan.max_width;
    } else {
      objective_.estimator = &estimator;
      objective_.norm = &owner.search_.bounds()[member];
    }
  }

  const Objective& objective() const { return objective_; }

 private:
  std::optional<Scratch<>> drawn_;
  std::optional<RowModel> model_;
  Objective objective_{};
};

Index AmongVectors::decide() {
  if (!call_.is_batch) {
    decide_alone({0, 0, pays_for_shortlists(call_.member(0)) ? Route::shortlists : Route::alone});
    return found_;
  }
  const Request& request = call_.request;
  const Index m = call_.decisions;
  const bool shares_rows = !call_.request.is_stacked() || request.features.is_crossed();
  min_block_ =
      shares_rows ? RowBlock::min_size(request.features, std::min(request.k, call_.arms)) : 0;

  // Each member's decisions are planned together, since they share its state.
  const Scratch<Plan> space(m);
  Plan* const plans = space.data();
  for (Index row = 0; row < m; ++row) plans[row] = {row};
  const auto member = [&](const Plan& plan) { return call_.member(plan.row); };
  const auto by_member = [&](const Plan& a, const Plan& b) {
    return std::pair(member(a), a.row) < std::pair(member(b), b.row);
  };
  if (!std::is_sorted(plans, plans + m, by_member)) std::sort(plans, plans + m, by_member);
  const Scratch<Index> starts(m + 1);
  Index members = 0;
  for (Index i = 0; i < m; ++i) {
    if (i == 0 || member(plans[i]) != member(plans[i - 1])) starts[members++] = i;
  }
  starts[members] = m;
  const bool is_costly =  // whether planning may search, or renew a NormBound
      request.features.set != nullptr || RowBound::suits(request.features.matrix) || min_block_ > 0;
  call_.for_each(members, is_costly ? call_.scan_cost() : 0,
                 [&](Index i) { plan_member({plans + starts[i], starts[i + 1] - starts[i]}); });

  Plan* end = std::remove_if(plans, plans + m,
                             [](const Plan& plan) { return plan.route == Route::shortlists; });
  // Takes the plans of one route off the end of the list, if there are at least `least`.
  const auto take = [&](Route route, Index least) {
    Plan* first = std::partition(plans, end, [=](const Plan& plan) { return plan.route != route; });
    if (end - first < least) first = end;
    return Span<const Plan>(first, std::exchange(end, first) - first);
  };
  decide_for_blank(take(Route::blank, min_blank));
  decide_in_blocks(take(Route::prior, min_block_), models_.storage().blank.get());
  decide_in_blocks(take(Route::block, min_block_), nullptr);
  const Index draws = samples() ? request.draws : 1;
  call_.for_each(end - plans, static_cast<double>(draws) * call_.scan_cost(),
                 [&](Index i) { decide_alone(plans[i]); });
  return found_;
}

// Whether the member is scored by its own estimator's W, for which the search keeps a NormBound.
bool AmongVectors::has_norm_bound(Index member) const {
  return !samples() && !call_.request.features.is_crossed() && !models_[member].is_young();
}

bool AmongVectors::pays_for_shortlists(Index member) {
  const Arms& arms = call_.request.features;
  if (arms.set == nullptr || arms.is_crossed() || call_.request.is_stacked()) return false;
  if (samples()) return !call_.is_batch;
  return has_norm_bound(member) && search_.meets_set(models_, member, call_.is_batch);
}

// Chooses the route of each of one member's decisions. Those that use its shortlists are made now,
// in turn. The others only read the member's state, so any thread may make them later.
void AmongVectors::plan_member(Span<Plan> plans) {
  const Index member = call_.member(plans[0].row);
  const bool has_lists = pays_for_shortlists(member);
  std::optional<double> max_width;
  if (!has_lists) max_width = HUGE_VAL;
  const bool screens = min_block_ > 0 || call_.offered() > RowBound::few_rows;
  if (!has_lists && screens && has_norm_bound(member) && models_.radii()[member] != 0) {
    NormBound& norm = search_.bounds()[member];
    const auto pairs = static_cast<double>(plans.size) * static_cast<double>(call_.offered());
    norm.charge(models_[member], pairs * dot_cost(models_.dim()));
    max_width = norm.value_for(models_[member], pairs * score_cost(models_.dim()));
  }
  for (Index turn = 0; turn < plans.size; ++turn) {
    Plan& plan = plans[turn];
    plan = {plan.row, turn, has_lists ? Route::shortlists : route_of(plan.row), max_width};
    if (has_lists) decide_alone(plan);
  }
}

AmongVectors::Route AmongVectors::route_of(Index row) const {
  const Index member = call_.member(row);
  const Estimator& estimator = models_[member];
  const bool is_blank = !samples() && estimator.totals().rows == 0;
  const Index few = count_if_listed(call_.filters.of(row));
  const auto arms = static_cast<double>(call_.arms);
  const Index d = call_.request.features.matrix.cols;
  // A block spends `passing_cost` cycles on each arm that passes its bound. About `passing` of the
  // arms on offer pass, and those that are not on offer pass at the same rate.
  constexpr double passing = 300, passing_cost = 40;
  const double share = std::min(1.0, passing / static_cast<double>(std::max<Index>(few, 1)));
  const double block_cost = arms * (ceiling_cost(d) + share * passing_cost);
  if (few >= 0 && static_cast<double>(few) * score_cost(d) < block_cost) return Route::alone;
  if (min_block_ == 0) return Route::alone;
  if (call_.request.features.is_crossed()) return Route::block;
  if (is_blank) return Route::blank;
  const bool has_prior_widths = estimator.is_young() && models_.radii()[member] != 0 &&
                                &estimator.prior() == &models_.prior();
  return has_prior_widths && RowBlock::suits_prior(estimator.prior()) ? Route::prior : Route::block;
}

void AmongVectors::rank(const Plan& plan, Random& random, Ranking& ranking) {
  const Arms arms = call_.arms_of(plan.row);
  const Goal goal(*this, plan, arms, random);
  ranking.fill([&] {
    if (plan.route != Route::shortlists) return rank_rows(goal.objective(), arms, ranking);
    search_.rank(call_.member(plan.row), goal.objective(), *arms.set->catalogue(), ranking);
  });
}

void AmongVectors::finish(const Plan& plan, Decision& decision) {
  const Index found =
      decision.finish([&](Random& random, Ranking& ranking) { rank(plan, random, ranking); });
  if (plan.row == 0) found_ = found;
}

void AmongVectors::decide_alone(const Plan& plan) {
  Decision decision(call_, plan.row, plan.turn);
  rank(plan, decision.random, decision.ranking);
  finish(plan, decision);
}

// `blank` is the blank model whose widths bound those of every plan's member, or null.
void AmongVectors::decide_in_blocks(Span<const Plan> plans, const Estimator* blank) {
  if (plans.size == 0) return;
  const Arms& arms = call_.request.features;
  const double each = static_cast<double>(call_.arms) * ceiling_cost(arms.matrix.cols) +
                      widest_tile * update_cost(models_.dim());
  // Each decision of a block holds its contracted model, or its young one.
  const Index d = models_.dim();
  const bool writes_priors =
      models_.tuning() && (arms.is_crossed() || !models_.tuning().is_self_tuned());
  const Index young = d * max_young_rows(d) + (writes_priors ? model_size(d) : 0);
  const Index held = (arms.is_crossed() ? model_size(arms.matrix.cols) : 1) +
                     (models_.storage().blank ? young : 0);
  const Index most = std::clamp<Index>(max_block_values / held, 1, RowBlock::max_size);
  const RowBlock block(arms, blank);
  parallel_blocks(plans.size, min_block_, most, each, [&](Index first, Index count) {
    decide_block(block, {plans.data + first, count});
  });
}

void AmongVectors::decide_block(const RowBlock& block, Span<const Plan> plans) {
  ScratchObjects<Decision> decisions(plans.size);
  for (const Plan& plan : plans) {
    decisions.add(call_, plan.row, plan.turn);
  }
  const Scratch<RowBlock::Query> queries(plans.size);
  ScratchObjects<Goal> goals(plans.size);
  for (Index i = 0; i < plans.size; ++i) {
    const Goal& goal = goals.add(*this, plans[i], call_.arms_of(plans[i].row), decisions[i].random);
    queries[i] = {&goal.objective(), &decisions[i].ranking};
  }
  block.rank({queries.data(), plans.size});
  for (Index i = 0; i < plans.size; ++i) finish(plans[i], decisions[i]);
}

// All blank members give an arm the same score, so the arms are scored once for all the decisions.
void AmongVectors::decide_for_blank(Span<const Plan> plans) {
  if (plans.size == 0) return;
  const Arms& arms = call_.request.features;
  const Index n = call_.arms;
  const Index member = call_.member(plans[0].row);
  const Scratch<> scores(n);
  const double radius = models_.radii()[member];
  const RowModel model(models_.storage(), models_[member], arms, radius != 0);
  score_arms(model.factors(), radius != 0 ? Quantity::ucb : Quantity::mean, radius, arms,
             scores.data());

  parallel_for(plans.size, choice_overhead + static_cast<double>(n), [&](Index i) {
    Decision decision(call_, plans[i].row, plans[i].turn);
    // Retired rows must be ruled out, except in a set with IDs, where they have no position.
    if (arms.set != nullptr && !arms.set->catalogue()->has_ids()) {
      decision.ranking.focus(arms.set->catalogue()->numbering());
    }
    for (Index first = 0; first < n; first += block_rows) {
      decision.ranking.offer_block(&scores[first], first, std::min(block_rows, n - first), nullptr,
                                   false);
    }
    finish(plans[i], decision);
  });
}

}  // namespace linucb::detail
