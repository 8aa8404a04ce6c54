// Policy::decide: each decision of a request, on its way to a search. The random streams move on
// only once every decision has been made.
#include <algorithm>

#include "policy/among_vectors.hpp"
#include "policy/listed_arms.hpp"
#include "policy/policy.hpp"
#include "score/mask.hpp"
#include "search/block/models.hpp"
#include "search/sampled_arms.hpp"

namespace linucb::detail {
namespace {

Chances allocate_chances(const Decisions& decisions, Output<double>& out) {
  const Wanted wanted = decisions.request.wanted;
  Chances chances;
  if (wanted == Wanted::chances) chances = {nullptr, decisions.arms(), Chances::Of::all};
  if (wanted == Wanted::chances_among) {
    if (!decisions.request.filter.among) fail("these chances need among");
    chances = {nullptr, decisions.offered(), Chances::Of::among};
  }
  chances.out = out.allocate(decisions.size(), array_size(decisions.places(), chances.width));
  return chances;
}

// Each of m rows keeps its first `kept` of `each` values.
template <class T>
void pack_rows(Output<T>& rows, Index m, Index each, Index kept) {
  T* const values = rows.values.data;
  for (Index row = 1; kept < each && row < m; ++row) {
    std::copy_n(values + row * each, kept, values + row * kept);
  }
  rows.values.size = m * kept;
}

}  // namespace

void Policy::decide(const Request& request, Answer& answer) {
  if (!decide_plainly(request, answer)) decide_in_full(request, answer);
}

void Policy::decide_in_full(const Request& request, Answer& answer) {
  // `score` takes a lone feature vector. Here it would be a choice among one arm.
  if (!shape_.arms && request.axes.ndim == 1) fail("arms must have shape (K, d) or (m, K, d)");
  const Decisions decisions(request, shape_, vacancies_);
  const Index m = decisions.size();
  if (request.is_slate && shape_.arms && decisions.is_batch() && !request.is_padded()) {
    require_between<Index>("k, for a batch,", request.k, 1, decisions.arms());
  }
  Results results{answer.arms.allocate(m, decisions.places()), decisions.places(), {}};
  if (request.wanted != Wanted::arm) results.chances = allocate_chances(decisions, answer.chances);

  const bool draws = !exploration(request).is_argmax();
  if (draws) streams_.start_if_unseeded();
  const Index found = shape_.arms ? decide_among_named(decisions, results)
                                  : decide_among_vectors(decisions, results);
  if (found == 0 && !request.is_slate) {
    fail("no arm is left to choose: there are none, or among, available and exclude rule out all");
  }
  const bool is_table = request.wants_table();
  for (Index row = 0; draws && found > 0 && !is_table && row < m; ++row) {
    ++streams_[shape_.arms ? 0 : decisions.member(row)].position;
  }

  // Every slate may have fewer arms than places.
  pack_rows(answer.arms, m, results.places, found);
  answer.arms.axes =
      request.is_slate ? decisions.result_axes().with(found) : decisions.result_axes();
  if (request.wanted == Wanted::arm) return;
  const Index width = results.chances.width;
  pack_rows(answer.chances, m, results.places * width, found * width);
  answer.chances.axes = is_table ? answer.arms.axes.with(width) : answer.arms.axes;
}

// Returns how many arms each decision has. That is the same for all, or an error.
Index Policy::decide_among_vectors(const Decisions& decisions, const Results& results) {
  const Index m = decisions.size();
  if (m > 1 && decide_interleaved(decisions, results.arms)) return 1;
  decides_for_some_ = decides_for_some_ || m < size();
  models_.separate();
  search_.follow(models_);
  const Exploration own = exploration(decisions.request);
  return AmongVectors(own, models_, search_, streams_, decisions, results).decide();
}

// Returns how many arms each decision has. In a batch, that is all that were asked for, or an
// error.
Index Policy::decide_among_named(const Decisions& decisions, const Results& results) {
  const Request& request = decisions.request;
  const Contexts contexts = decisions.contexts();
  const Index m = decisions.size();
  if (m == 0) return results.places;
  const auto drawing_cost = [&](Index arms) {  // of one decision
    const Index draws = method_ == Method::thompson ? request.draws : 0;
    return static_cast<double>(draws) * (choice_overhead + static_cast<double>(arms) * normal_cost);
  };

  // If few arms are on offer they are listed, and no other model is visited. But a block is faster
  // than a list for each decision, unless those are very short.
  const Filters& filters = decisions.filters;
  const Members& among = request.filter.among;
  const Index few = count_if_listed(request.filter);
  const auto listed_cost = [&] {
    return static_cast<double>(few * (1 + call_rows)) * score_cost(dim());
  };
  constexpr double masked_arm_cost = 8;  // cycles, in a block
  const bool lists_pay =
      few >= 0 &&
      (!filters.offer_each() || listed_cost() < masked_arm_cost * static_cast<double>(m * size()));
  if (m > 1 && !lists_pay && method_ == Method::ucb &&
      ModelBlock::suits(models_, contexts, request.k) && decide_in_blocks(decisions, results)) {
    return results.places;
  }
  const bool lists = among || (few >= 0 && are_safe(contexts.rows) && are_safe(contexts.shared));
  std::optional<Listed> offered;
  std::optional<ListedArms> listed;
  if (!lists) {
    compact();
    search_.follow(models_);
  } else if (m == 1 || !filters.offer_each()) {
    listed.emplace(*this, offered.emplace(filters.of(0), few).positions());
  }
  const PerArmScorer all{models_, contexts, Quantity::ucb, listed ? listed->subset() : nullptr};

  Index found = results.places;
  if (m == 1) {
    found = decide_one(all, decisions, results);
  } else if (lists && !listed) {
    parallel_for(m, choice_cost(dim(), few / m) + drawing_cost(few / m), [&](Index row) {
      const Filter filter = filters.of(row);
      const Listed own(filter, among ? 0 : count_flags(filter.available, size()));
      const ListedArms arms(*this, own.positions());
      decide_one({models_, contexts, Quantity::ucb, arms.subset(), row}, decisions, results);
    });
  } else if (request.wants_best_of_all() && exploration(request).is_argmax() && size() > 0) {
    all.for_decisions([&](const PerArmScorer& block, Index count) {
      Index* out = results.arms + block.decision;
      if (!kernels().best_models(block.table, models_.radii(), count, out)) block.fail_not_finite();
    });
  } else {
    const auto decide_block = [&](const PerArmScorer& block, Index count) {
      for (Index i = 0; i < count; ++i) decide_one(block.later(i), decisions, results);
    };
    all.for_decisions(decide_block, drawing_cost(size()));
  }
  return found;
}

// Returns false, having decided nothing, if a scan would be faster.
bool Policy::decide_in_blocks(const Decisions& decisions, const Results& results) {
  compact();
  search_.follow(models_);
  ModelBlock block(models_, decisions.request.features.matrix, search_.bounds());
  if (!block.prunes()) {
    block.charge_bounds();
    return false;
  }
  const double each = static_cast<double>(size()) * dot_cost(dim());
  parallel_blocks(
      decisions.size(), widest_tile, ModelBlock::max_size, each, [&](Index first, Index count) {
        const Scratch<Ranking*> rankings(count);
        ScratchObjects<Decision> own(count);
        for (Index i = 0; i < count; ++i) {
          const Random numbers = exploration().numbers_for(streams_[0], first + i);
          rankings[i] =
              &own.add(exploration(decisions.request), decisions, results, first + i, numbers)
                   .ranking;
        }
        block.rank(first, {rankings.data(), count});
        for (Index i = 0; i < count; ++i)
          own[i].finish([](Random& /*random*/, Ranking& /*ranking*/) {});
      });
  block.charge_bounds();
  return true;
}

// One decision among named arms.
Index Policy::decide_one(const PerArmScorer& scorer, const Decisions& decisions,
                         const Results& results) {
  const Index row = scorer.decision;
  Decision decision(exploration(decisions.request), decisions, results, row,
                    exploration().numbers_for(streams_[0], row));
  std::optional<SampledArms> sampled;
  if (method_ == Method::thompson) {
    sampled.emplace(scorer, decision.ranking.allowed());
  }
  const auto search = [&](Random& random, Ranking& ranking) {
    sampled ? sampled->rank(random, ranking) : search_.rank(scorer, ranking);
  };
  search(decision.random, decision.ranking);
  return decision.finish(search);
}

}  // namespace linucb::detail
