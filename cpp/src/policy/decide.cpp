// Policy::decide: each decision of a request, on its way to Exploration::choose. The random streams
// move on only once every decision has been made.
#include <algorithm>

#include "arms/catalogue.hpp"
#include "policy/listed_arms.hpp"
#include "policy/policy.hpp"
#include "score/mask.hpp"
#include "search/catalogue/segment_search.hpp"
#include "search/sampled_arms.hpp"

namespace linucb::detail {
namespace {

[[noreturn]] void fail_short_row(Index row, Index left, Index k) {
  fail("row ", row, " of the batch has ", left, " arms left to choose from, but needs ", k);
}

// Whether all that each decision wants is the first arm with the highest upper bound, of all arms.
// A kernel can then make a block of decisions at once.
bool is_plain_argmax(const Decisions& decisions, const Policy& policy) {
  const Request& request = decisions.request;
  const bool wants_arms = request.wanted == Wanted::arm || request.wanted == Wanted::slate;
  return wants_arms && request.k == 1 && decisions.allows_all() && decisions.arms() > 0 &&
         policy.is_deterministic();
}

}  // namespace

void Policy::decide(const Request& request, Answer& answer) {
  // `score` takes a lone feature vector. Here it would be a choice among one arm.
  if (!shape_.arms && request.axes.ndim == 1) fail("arms must have shape (K, d) or (m, K, d)");
  const Decisions decisions(request, shape_);
  const Index m = decisions.size();
  const bool is_slate = request.wanted == Wanted::slate;
  if (is_slate && shape_.arms && decisions.is_batch() && !request.fill) {
    require_between<Index>("k, for a batch,", request.k, 1, decisions.arms());
  }

  Results results{answer.arms.allocate(m, decisions.places()), decisions.places(), {}};
  if (request.wanted == Wanted::arm_and_chance) {
    results.chances = {answer.chances.allocate(m, 1), request.draws};
    answer.chances.axes = decisions.result_axes();
  } else if (request.wanted == Wanted::chances) {
    results.chances = {answer.chances.allocate(m, decisions.arms()), request.draws, true};
    answer.chances.axes = decisions.result_axes(decisions.arms());
  }

  if (!is_deterministic()) streams_.start_if_unseeded();
  const Index found = shape_.arms ? decide_among_named(decisions, results)
                                  : decide_among_vectors(decisions, results);
  if (found == 0 && !is_slate) {
    fail("no arm is left to choose: there are none, or available and exclude rule out all");
  }
  // If every slate has fewer arms than places, pack the rows to that length.
  for (Index row = 1; found < results.places && row < m; ++row) {
    std::copy_n(results.arms + row * results.places, found, results.arms + row * found);
  }
  answer.arms.values.size = m * found;
  answer.arms.axes = is_slate ? decisions.result_axes(found) : decisions.result_axes();
}

// Returns how many arms each decision has. That is the same for all, or an error.
Index Policy::decide_among_vectors(const Decisions& decisions, const Results& results) {
  const Request& request = decisions.request;
  const Index m = decisions.size();
  if (m > 1 && decide_interleaved(decisions, results.arms)) return 1;
  decides_for_some_ = decides_for_some_ || m < size();
  models_.separate();
  search_.follow(models_);

  Index found = results.places;
  const Scratch<Random> streams(m);
  const auto decide_row = [&](Index row, const Arms& arms, Index before) {
    const Index member = decisions.member(row);
    const auto search = [&](Random& random, Ranking& ranking) {
      exploration().with_objective(models_, member, random, [&](const Objective& objective) {
        search_.rank(member, objective, arms, ranking);
      });
    };
    streams[row] = before >= 0 ? streams[before] : streams_[member];
    const Index left = exploration().choose(decisions.arms(), request.k, decisions.filter(row),
                                            streams[row], results.arms + row * results.places,
                                            results.chances.of_row(row, decisions.arms()), search);
    if (left < request.k && decisions.has_mask_each()) fail_short_row(row, left, request.k);
    if (row == 0) found = left;
  };
  decisions.for_each(decide_row, method_ == Method::thompson ? request.draws : 1);
  if (request.wanted == Wanted::chances) return found;
  for (Index row = 0; row < m; ++row) streams_[decisions.member(row)] = streams[row];
  return found;
}

// Decides for all the members at once, with one in each vector lane. Returns false, having decided
// nothing, unless the request and the arms suit that.
bool Policy::decide_interleaved(const Decisions& decisions, Index* out) {
  const Arms& arms = decisions.request.features;
  const bool for_all = !decisions.is_stacked() && !decisions.request.members.each;
  if (!for_all || !is_plain_argmax(decisions, *this) || !may_interleave()) return false;
  if (!InterleavedModels::fills_lanes(size()) || arms.is_crossed() ||
      !PackedArms::suits(arms.matrix)) {
    return false;
  }
  const Scratch<> space(arms.set != nullptr ? 0 : PackedArms::room(arms.matrix));
  const auto packed = arms.set != nullptr ? arms.set->catalogue()->packed
                                          : PackedArms::pack(arms.matrix, space.data());
  if (packed) models_.interleave().select(*packed, models_.radii(), out);
  return packed.has_value();
}

bool Policy::interleaves_on(const ArmSet& arms) const {
  const double scan_cost = static_cast<double>(arms.size()) * score_cost(dim());
  return arms.catalogue()->packed && scan_cost <= SegmentSearch::min_scan && may_interleave();
}

// Returns how many arms each decision has. In a batch, that is all that were asked for, or an
// error.
Index Policy::decide_among_named(const Decisions& decisions, const Results& results) {
  const Request& request = decisions.request;
  const Contexts contexts = decisions.contexts();
  const Index m = decisions.size();
  const auto drawing_cost = [&](Index arms) {  // of one decision
    const Index draws = method_ == Method::thompson ? request.draws : 0;
    return static_cast<double>(draws) * (choice_overhead + static_cast<double>(arms) * normal_cost);
  };

  // If few arms are available they are listed, and no other model is visited.
  const Index few = count_if_few(request.filter.available);
  const bool lists = few >= 0 && are_safe(contexts.rows) && are_safe(contexts.shared);
  std::optional<Listed> available;
  std::optional<ListedArms> listed;
  if (!lists) {
    compact();
    search_.follow(models_);
  } else if (m == 1 || !decisions.has_mask_each()) {
    listed.emplace(*this, available.emplace(request.filter.available, few).positions());
  }
  const PerArmScorer all{models_, contexts, Quantity::ucb, listed ? listed->subset() : nullptr};

  Index found = results.places;
  if (m == 1) {
    found = decide_one(all, decisions, results);
  } else if (lists && !listed) {
    parallel_for(m, choice_cost(dim(), few / m) + drawing_cost(few / m), [&](Index row) {
      const Span<const bool> mask = decisions.filter(row).available;
      const Listed own(mask, count_flags(mask, size()));
      const ListedArms arms(*this, own.positions());
      decide_one({models_, contexts, Quantity::ucb, arms.subset(), row}, decisions, results);
    });
  } else if (is_plain_argmax(decisions, *this)) {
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
  if (found > 0 && !is_deterministic() && request.wanted != Wanted::chances)
    streams_[0].position += m;
  return found;
}

// One decision among named arms. It has one position of the stream, so that those of a batch may
// be made in any order.
Index Policy::decide_one(const PerArmScorer& scorer, const Decisions& decisions,
                         const Results& results) {
  const Request& request = decisions.request;
  const Index row = scorer.decision;
  const Filter filter = decisions.filter(row);
  const Chances chances = results.chances.of_row(row, size());
  Index* out = results.arms + row * results.places;
  Random stream{streams_[0].key, streams_[0].position + row};
  Index left = 0;
  if (method_ == Method::ucb) {
    const auto search = [&](Random& /*random*/, Ranking& ranking) {
      search_.rank(scorer, ranking);
    };
    left = exploration().choose(size(), request.k, filter, stream, out, chances, search);
  } else {
    const SampledArms sampled(scorer, settings_.noise.value(), filter, size());
    const auto search = [&](Random& random, Ranking& ranking) { sampled.rank(random, ranking); };
    Random own = stream.branch(stream.position);
    left = exploration().choose(size(), request.k, filter, own, out, chances, search);
  }
  if (request.fill) {
    std::fill(out + left, out + request.k, *request.fill);
    return request.k;
  }
  if (left < request.k && decisions.is_batch()) fail_short_row(row, left, request.k);
  return left;
}

}  // namespace linucb::detail
