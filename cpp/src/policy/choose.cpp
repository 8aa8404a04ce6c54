// Each kind of arms, on its way to Exploration::choose.
#include <algorithm>

#include "model/spectrum.hpp"
#include "policy/policy.hpp"
#include "search/catalogue/catalogue.hpp"

namespace linucb::detail {
namespace {

bool allows_all(const Filter& filter) {
  return filter.available.data == nullptr && filter.exclude.size == 0;
}

bool is_single(const Contexts& contexts) { return !contexts.batch && contexts.count == 1; }

[[noreturn]] void fail_no_arm() {
  fail("no arm is left to choose: there are none, or available and exclude rule out all");
}

}  // namespace

Index Policy::choose(Index member, const Arms& arms, Index k, const Filter& filter, Random& stream,
                     Index* out) {
  const auto search = [&](Random& random, Ranking& ranking) {
    exploration().with_objective(models_, member, random, [&](const Objective& objective) {
      search_.rank(member, objective, arms, ranking);
    });
  };
  return exploration().choose(arms.matrix.rows, k, filter, stream, out, search);
}

std::vector<Index> Policy::top_k(const Arms& arms, Index k, const Filter& filter) {
  require_positive("k", k);
  std::vector<Index> best(std::min(k, arms_each(arms, false)));
  search_.follow(models_, {});
  best.resize(choose(0, arms, k, filter, streams_[0], best.data()));
  return best;
}

void Policy::select(const Arms& arms, Span<Index> out, const Filter& filter, bool stacked) {
  const Index n = models_.size();
  arms_each(arms, stacked);
  require_size("out", out.size, n, "values, one for each policy");
  if (n > 1 && !stacked && allows_all(filter) && select_interleaved(arms, out)) return;
  models_.separate();
  search_.follow(models_, {});
  if (n == 1 && !stacked) {
    if (choose(0, arms, 1, filter, streams_[0], out.data) == 0) fail_no_arm();
    return;
  }
  const Scratch<Random> streams(n);  // which move on only if every member has chosen
  std::copy_n(streams_.begin(), n, streams.data());
  for_members(arms, stacked, [&](Index i, const Arms& own) {
    if (choose(i, own, 1, filter, streams[i], &out[i]) == 0) fail_no_arm();
  });
  std::copy_n(streams.data(), n, streams_.begin());
}

bool Policy::select_interleaved(const Arms& arms, Span<Index> out) {
  const bool enough = interleaving::fills(models_.size(), InterleavedModels::lanes());
  if (!enough || !exploration().is_argmax() || !PackedArms::suits(arms.matrix)) return false;
  const auto& [rows, set] = arms;
  const Scratch<> space(set != nullptr ? 0 : PackedArms::room(rows));
  const auto packed =
      set != nullptr ? set->catalogue()->packed : PackedArms::pack(rows, space.data());
  if (packed) models_.interleave().select(*packed, models_.radii(), out.data);
  return packed.has_value();
}

Index Policy::lanes_for(const ArmSet& arms) const {
  const double scan_cost = static_cast<double>(arms.size()) * score_cost(dim());
  const bool suits = arms.catalogue()->packed && scan_cost <= shortlisting::min_scan;
  return suits && exploration().is_argmax() ? InterleavedModels::lanes() : 1;
}

// Writes k arms for each decision, and returns how many a single decision found.
Index Policy::choose(const Contexts& contexts, Index k, const Filter& filter, Index* out) {
  const Index n = models_.size();
  const auto decide = [&](const PerArmScorer& scorer, const Filter& own, Random& stream) {
    return exploration().choose(
        n, k, own, stream, out + scorer.decision * k,
        [&](Random& /*random*/, Ranking& ranking) { search_.rank(scorer, ranking); });
  };
  // The prior's bound is too loose to screen rows, but most named arms learn little.
  search_.follow(models_, NormBound(models_.prior()));
  const PerArmScorer all{models_, contexts, Quantity::ucb};
  if (is_single(contexts)) return decide(all, filter, streams_[0]);

  const bool plain =
      contexts.count > 1 && k == 1 && n > 0 && exploration().is_argmax() && allows_all(filter);
  const bool mask_each = filter.available.size == contexts.count * n;
  all.for_decisions([&](const PerArmScorer& block, Index count) {
    if (plain) {
      if (kernels().best_models(block.table, models_.radii(), count, out + block.decision)) return;
      block.fail_not_finite();
    }
    for (Index i = 0, row = block.decision; i < count; ++i, ++row) {
      Random stream{streams_[0].key, streams_[0].position + row};  // as if decided one by one
      Filter own = filter;
      if (mask_each) own.available = {filter.available.data + row * n, n};
      const Index left = decide(block.later(i), own, stream);
      if (left < k)
        fail("row ", row, " of the batch has ", left, " arms left to choose from, but needs ", k);
    }
  });
  if (!exploration().is_argmax()) streams_[0].position += contexts.count;
  return k;
}

void Policy::select(const Contexts& contexts, Span<Index> out, const Filter& filter) {
  PerArmScorer::require_shapes(models_, contexts);
  require_size("out", out.size, contexts.count, "values, one for each decision");
  if (choose(contexts, 1, filter, out.data) == 0) fail_no_arm();
}

std::vector<Index> Policy::top_k(const Contexts& contexts, Index k, const Filter& filter) {
  PerArmScorer::require_shapes(models_, contexts);
  require_positive("k", k);
  if (!is_single(contexts)) require_between<Index>("k, for a batch,", k, 1, models_.size());
  std::vector<Index> best(contexts.count * std::min(k, models_.size()));
  best.resize(contexts.count * choose(contexts, k, filter, best.data()));
  return best;
}

void Policy::select(UnitBall /*ball*/, Span<double> out) {
  if (method_ == Method::ucb) return best_direction(out, 1);
  sample(out);
  normalise(out);
}

void Policy::sample(Span<double> out) {
  require_size("out", out.size, dim(), "values");
  exploration().sample(models_[0], streams_[0], out.data);
}

}  // namespace linucb::detail
