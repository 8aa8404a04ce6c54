// The decisions of a policy with named arms. Each route gives the same answer.
#include "policy/listed_arms.hpp"
#include "policy/policy.hpp"
#include "score/mask.hpp"
#include "search/block/models.hpp"
#include "search/sampled_arms.hpp"

namespace linucb::detail {
namespace {

// Makes the decision that the scorer is for, and returns how many arms it has.
Index decide_one(const DecideCall& call, const PerArmScorer& scorer, Search& search) {
  Decision decision(call, scorer.decision, scorer.decision);
  std::optional<SampledArms> sampled;
  if (call.exploration.method == Method::thompson) {
    sampled.emplace(scorer, decision.ranking.allowed());
  }
  const auto rank = [&](Random& random, Ranking& ranking) {
    sampled ? sampled->rank(random, ranking) : search.rank(scorer, ranking);
  };
  rank(decision.random, decision.ranking);
  return decision.finish(rank);
}

// The cycles that Thompson sampling's draws take in one decision among this many arms.
double drawing_cost(const DecideCall& call, Index arms) {
  const Index draws = call.exploration.method == Method::thompson ? call.request.draws : 0;
  return static_cast<double>(draws) * (choice_overhead + static_cast<double>(arms) * normal_cost);
}

// Whether scoring only the arms on offer beats a ModelBlock. `few` is from `count_if_listed`. If
// each decision has a list of its own, only very short lists do.
bool lists_beat_blocks(const DecideCall& call, Index few, Index dim) {
  constexpr double masked_arm_cost = 8;  // cycles, in a block
  if (few < 0 || !call.filters.offers_vary()) return few >= 0;
  return static_cast<double>(few * (1 + call_rows)) * score_cost(dim) <
         masked_arm_cost * static_cast<double>(call.decisions * call.arms);
}

}  // namespace

Index Policy::decide_among_named(const DecideCall& call) {
  const Request& request = call.request;
  const Contexts contexts = call.contexts();
  const Index m = call.decisions;
  if (m == 0) return call.places();
  const Index few = count_if_listed(request.filter);
  if (m > 1 && method_ == Method::ucb && !lists_beat_blocks(call, few, dim()) &&
      ModelBlock::suits(models_, contexts, request.k) && decide_in_blocks(call)) {
    return call.places();
  }

  // If few arms are on offer they are listed, and no other model is visited.
  const Members& among = request.filter.among;
  const bool lists = among || (few >= 0 && are_safe(contexts.rows) && are_safe(contexts.shared));
  std::optional<Listed> offered;
  std::optional<ListedArms> listed;  // if all the decisions share one list
  if (!lists) {
    compact();
    search_.follow(models_);
  } else if (m == 1 || !call.filters.offers_vary()) {
    listed.emplace(*this, offered.emplace(call.filters.of(0), few).positions());
  }
  const PerArmScorer all{models_, contexts, Quantity::ucb, listed ? listed->subset() : nullptr};

  if (m == 1) return decide_one(call, all, search_);
  if (lists && !listed) {
    parallel_for(m, choice_cost(dim(), few / m) + drawing_cost(call, few / m), [&](Index row) {
      const Filter filter = call.filters.of(row);
      const Listed own(filter, among ? 0 : count_flags(filter.available, size()));
      const ListedArms arms(*this, own.positions());
      decide_one(call, {models_, contexts, Quantity::ucb, arms.subset(), row}, search_);
    });
  } else if (request.wants_best_of_all() && call.exploration.is_argmax() && size() > 0) {
    all.for_decisions([&](const PerArmScorer& block, Index count) {
      Index* out = call.chosen + block.decision;
      if (!kernels().best_models(block.table, models_.radii(), count, out)) block.fail_not_finite();
    });
  } else {
    const auto decide_block = [&](const PerArmScorer& block, Index count) {
      for (Index i = 0; i < count; ++i) decide_one(call, block.later(i), search_);
    };
    all.for_decisions(decide_block, drawing_cost(call, size()));
  }
  return call.places();
}

bool Policy::decide_in_blocks(const DecideCall& call) {
  compact();
  search_.follow(models_);
  ModelBlock block(models_, call.request.features.matrix, search_.bounds());
  const auto decide_block = [&](Index first, Index count) {
    const Scratch<Ranking*> rankings(count);
    ScratchObjects<Decision> own(count);
    for (Index i = 0; i < count; ++i) rankings[i] = &own.add(call, first + i, first + i).ranking;
    block.rank(first, {rankings.data(), count});
    for (Index i = 0; i < count; ++i) own[i].finish([](Random&, Ranking&) {});
  };
  const bool prunes = block.prunes();
  const double each = static_cast<double>(size()) * dot_cost(dim());
  if (prunes)
    parallel_blocks(call.decisions, widest_tile, ModelBlock::max_size, each, decide_block);
  block.charge_bounds();
  return prunes;
}

}  // namespace linucb::detail
