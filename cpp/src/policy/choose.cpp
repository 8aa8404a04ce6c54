// Each kind of arms, on its way to Exploration::choose.
#include <algorithm>

#include "model/spectrum.hpp"
#include "policy/policy.hpp"
#include "score/mask.hpp"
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

// The arms that a mask allows, of which there are `count`.
class AvailableArms {
 public:
  AvailableArms(const Roster& arms, Span<const bool> mask, Index count)
      : listed_(mask, count),
        slots_(count),
        subset_{arms.size(), listed_.positions(), slots_.data()} {
    for (Index i = 0; i < subset_.positions.size; ++i)
      slots_[i] = arms.slot_at(subset_.positions[i]);
  }

  const Subset* subset() const { return &subset_; }

 private:
  Listed listed_;
  Scratch<Index> slots_;
  Subset subset_;
};

}  // namespace

// The streams move on only once every choice has been made.
void Policy::advance_streams(const Random* next) {
  if (exploration().is_argmax()) return;
  poll_before_change();
  std::copy_n(next, streams_.size(), streams_.begin());
}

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
  search_.follow(models_);
  Random stream = streams_[0];
  best.resize(choose(0, arms, k, filter, stream, best.data()));
  advance_streams(&stream);
  return best;
}

void Policy::select(const Arms& arms, Span<Index> out, const Filter& filter, bool stacked) {
  const Index n = models_.size();
  arms_each(arms, stacked);
  require_size("out", out.size, n, "values, one for each policy");
  if (n > 1 && !stacked && allows_all(filter) && select_interleaved(arms, out)) return;
  models_.separate();
  search_.follow(models_);
  if (n == 1 && !stacked) {
    Random stream = streams_[0];
    if (choose(0, arms, 1, filter, stream, out.data) == 0) fail_no_arm();
    return advance_streams(&stream);
  }
  const Scratch<Random> streams(n);
  std::copy_n(streams_.begin(), n, streams.data());
  for_members(arms, stacked, [&](Index i, const Arms& own) {
    if (choose(i, own, 1, filter, streams[i], &out[i]) == 0) fail_no_arm();
  });
  advance_streams(streams.data());
}

bool Policy::select_interleaved(const Arms& arms, Span<Index> out) {
  const bool enough = interleaving::fills(models_.size(), InterleavedModels::lanes());
  if (!enough || !may_interleave() || !PackedArms::suits(arms.matrix)) return false;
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
  return suits && may_interleave() ? InterleavedModels::lanes() : 1;
}

// Writes k arms for each decision, and returns how many a single decision found.
Index Policy::choose(const Contexts& contexts, Index k, const Filter& filter, Index* out) {
  const Index n = arms().size();
  const bool mask_each = contexts.count != 1 && filter.available.size == contexts.count * n;
  const auto mask_of = [&](Index row) {
    return mask_each ? Span<const bool>(filter.available.data + row * n, n) : filter.available;
  };
  const auto decide = [&](const PerArmScorer& scorer) {
    const Index row = scorer.decision;
    Random stream{streams_[0].key, streams_[0].position + row};  // as if decided one by one
    const Index left = exploration().choose(
        n, k, {mask_of(row), filter.exclude}, stream, out + row * k,
        [&](Random& /*random*/, Ranking& ranking) { search_.rank(scorer, ranking); });
    if (left == k || is_single(contexts)) return left;
    fail("row ", row, " of the batch has ", left, " arms left to choose from, but needs ", k);
  };

  const Index few = mask_each || filter.available.size == n ? count_if_few(filter.available) : -1;
  const bool listed = few >= 0 && are_safe(contexts.rows) && are_safe(contexts.shared);
  std::optional<AvailableArms> available;
  if (!listed) {
    close_up();
    search_.follow(models_);
  } else if (!mask_each) {
    available.emplace(arms(), filter.available, few);
  }
  const PerArmScorer all{models_, contexts, Quantity::ucb,
                         available ? available->subset() : nullptr};

  Index found = k;
  if (contexts.count == 1) {
    found = decide(all);
  } else if (listed && mask_each) {
    parallel_for(contexts.count, choice_cost(dim(), few / contexts.count), [&](Index row) {
      const AvailableArms own(arms(), mask_of(row), count_flags(mask_of(row), n));
      decide({models_, contexts, Quantity::ucb, own.subset(), row});
    });
  } else {
    const bool plain = k == 1 && n > 0 && exploration().is_argmax() && allows_all(filter);
    all.for_decisions([&](const PerArmScorer& block, Index count) {
      if (!plain) {
        for (Index i = 0; i < count; ++i) decide(block.later(i));
      } else if (!kernels().best_models(block.table, models_.radii(), count,
                                        out + block.decision)) {
        block.fail_not_finite();
      }
    });
  }
  const Random next{streams_[0].key, streams_[0].position + contexts.count};
  if (found > 0) advance_streams(&next);
  return found;
}

void Policy::select(const Contexts& contexts, Span<Index> out, const Filter& filter) {
  PerArmScorer::require_shapes(models_, arms().size(), contexts);
  require_size("out", out.size, contexts.count, "values, one for each decision");
  if (choose(contexts, 1, filter, out.data) == 0) fail_no_arm();
}

std::vector<Index> Policy::top_k(const Contexts& contexts, Index k, const Filter& filter) {
  const Index n = arms().size();
  PerArmScorer::require_shapes(models_, n, contexts);
  require_positive("k", k);
  if (!is_single(contexts)) require_between<Index>("k, for a batch,", k, 1, n);
  std::vector<Index> best(contexts.count * std::min(k, n));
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
