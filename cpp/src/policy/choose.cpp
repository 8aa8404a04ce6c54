// Each kind of arms, on its way to Exploration::choose.
#include <algorithm>

#include "model/spectrum.hpp"
#include "policy/policy.hpp"
#include "score/mask.hpp"
#include "search/catalogue/catalogue.hpp"
#include "search/sampled_arms.hpp"

namespace linucb::detail {
namespace {

bool allows_all(const Filter& filter) {
  return filter.available.data == nullptr && filter.exclude.size == 0;
}

bool is_single(const Contexts& contexts) { return !contexts.batch && contexts.count == 1; }

[[noreturn]] void fail_no_arm() {
  fail("no arm is left to choose: there are none, or available and exclude rule out all");
}

[[noreturn]] void fail_short_row(Index row, Index left, Index k) {
  fail("row ", row, " of the batch has ", left, " arms left to choose from, but needs ", k);
}

// The filter of each row of a batch, whose `available` has n flags for all the rows or for each.
class RowFilters {
 public:
  RowFilters(const Filter& filter, Index rows, Index n)
      : filter_(filter),
        n_(n),
        differ_(rows != 1 && filter.available.data != nullptr &&
                filter.available.size == rows * n) {}

  bool differ() const { return differ_; }
  Filter operator[](Index row) const {
    return differ_ ? Filter{{filter_.available.data + row * n_, n_}, filter_.exclude} : filter_;
  }

 private:
  const Filter& filter_;
  Index n_;
  bool differ_;
};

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

// The streams move on only once every choice has been made, and this has returned true.
bool Policy::streams_advance(const Chances& chances) const {
  if (exploration().is_argmax() || chances.of_all) return false;
  poll_before_change();
  return true;
}

Index Policy::choose(Index member, const Arms& arms, Index k, const Filter& filter, Random& stream,
                     Index* out, const Chances& chances) {
  const auto search = [&](Random& random, Ranking& ranking) {
    exploration().with_objective(models_, member, random, [&](const Objective& objective) {
      search_.rank(member, objective, arms, ranking);
    });
  };
  return exploration().choose(arms.matrix.rows, k, filter, stream, out, chances, search);
}

// Writes each row's arms, min(k, K) places apart, and returns how many each has.
Index Policy::choose(const Decisions& decisions, Index k, const Filter& filter, bool needs_k,
                     Index* out, const Chances& chances) {
  require_positive("draws", chances.draws);
  chooses_for_some_ = chooses_for_some_ || decisions.size() < models_.size();
  models_.separate();
  search_.follow(models_);
  if (decisions.is_single() && !needs_k) {
    Random& own = streams_[decisions.member(0)];
    Random stream = own;
    const Index found =
        choose(decisions.member(0), decisions.arms(), k, filter, stream, out, chances);
    if (streams_advance(chances)) own = stream;
    return found;
  }

  const Index m = decisions.size();
  const Index n = decisions.arms_each();
  const RowFilters filters(filter, m, n);
  const Scratch<Random> streams(m);
  Index found = std::min(k, n);
  const auto decide = [&](Index row, const Arms& arms, Index before) {
    const Index member = decisions.member(row);
    streams[row] = before >= 0 ? streams[before] : streams_[member];
    const Index left = choose(member, arms, k, filters[row], streams[row],
                              out + row * std::min(k, n), chances.of_row(row, n));
    if (left < k && (needs_k || filters.differ())) fail_short_row(row, left, k);
    if (row == 0) found = left;
  };
  decisions.for_each(decide, method_ == Method::thompson ? chances.draws : 1);
  if (!streams_advance(chances)) return found;
  for (Index row = 0; row < m; ++row) streams_[decisions.member(row)] = streams[row];
  return found;
}

void Policy::select(const Arms& arms, Span<Index> out, const Filter& filter, bool stacked,
                    const Members& members, const Chances& chances) {
  const Decisions decisions(models_, arms, stacked, members);
  require_size("out", out.size, decisions.size(), "values, one for each policy");
  const bool plain = out.size > 1 && !stacked && !members && !arms.is_crossed() &&
                     allows_all(filter) && chances.out == nullptr;
  if (plain && select_interleaved(arms, out)) return;
  if (choose(decisions, 1, filter, false, out.data, chances) == 0 && out.size > 0) fail_no_arm();
}

void Policy::probabilities(const Arms& arms, Span<double> out, const Filter& filter, Index draws,
                           bool stacked, const Members& members) {
  const Decisions decisions(models_, arms, stacked, members);
  const Index m = decisions.size();
  require_size("out", out.size, m * decisions.arms_each(), "values, one for each decision and arm");
  const Scratch<Index> chosen(m);
  select(arms, {chosen.data(), m}, filter, stacked, members, {out.data, draws, true});
}

std::vector<Index> Policy::top_k(const Arms& arms, Index k, const Filter& filter, bool stacked,
                                 const Members& members, bool needs_k) {
  require_positive("k", k);
  const Decisions decisions(models_, arms, stacked, members);
  const Index room = std::min(k, decisions.arms_each());
  std::vector<Index> best(result_size(decisions.size(), room));
  const Index found = choose(decisions, k, filter, needs_k, best.data());
  for (Index row = 1; found < room && row < decisions.size(); ++row) {
    std::copy(&best[row * room], &best[row * room + found], &best[row * found]);
  }
  best.resize(decisions.size() * found);
  return best;
}

bool Policy::select_interleaved(const Arms& arms, Span<Index> out) {
  const bool enough = interleaving::fills(models_.size(), InterleavedModels::lanes());
  if (!enough || !may_interleave() || !PackedArms::suits(arms.matrix)) return false;
  const MatrixView& rows = arms.matrix;
  const ArmSet* set = arms.set;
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

// One decision of a batch. It has one position of the stream, as if they were made one by one.
Index Policy::choose(const PerArmScorer& scorer, Index k, const Filter& filter, Index* out,
                     const Chances& chances) {
  const Index n = arms().size();
  Random stream{streams_[0].key, streams_[0].position + scorer.decision};
  if (method_ == Method::ucb) {
    const auto search = [&](Random& /*random*/, Ranking& ranking) {
      search_.rank(scorer, ranking);
    };
    return exploration().choose(n, k, filter, stream, out, chances, search);
  }
  const SampledArms sampled(scorer, settings_.noise.value(), filter, n);
  const auto search = [&](Random& random, Ranking& ranking) { sampled.rank(random, ranking); };
  Random own = stream.branch(stream.position);
  return exploration().choose(n, k, filter, own, out, chances, search);
}

// Writes k arms for each decision, and returns how many a single decision found.
Index Policy::choose(const Contexts& contexts, Index k, const Filter& filter,
                     std::optional<Index> fill, Index* out, const Chances& chances) {
  require_positive("draws", chances.draws);
  const Index n = arms().size();
  const RowFilters filters(filter, contexts.count, n);
  const bool mask_each = filters.differ();
  const auto decide = [&](const PerArmScorer& scorer) {
    const Index row = scorer.decision;
    const Index left = choose(scorer, k, filters[row], out + row * k, chances.of_row(row, n));
    if (fill) std::fill(out + row * k + left, out + (row + 1) * k, *fill);
    if (left < k && !fill && !is_single(contexts)) fail_short_row(row, left, k);
    return left;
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

  const auto drawing = [&](Index arms) {  // the cycles of one decision's draws
    const Index draws = method_ == Method::thompson ? chances.draws : 0;
    return static_cast<double>(draws) * (choice_overhead + static_cast<double>(arms) * normal_cost);
  };

  Index found = k;
  if (contexts.count == 1) {
    found = decide(all);
  } else if (listed && mask_each) {
    const Index each = few / contexts.count;
    parallel_for(contexts.count, choice_cost(dim(), each) + drawing(each), [&](Index row) {
      const Span<const bool> mask = filters[row].available;
      const AvailableArms own(arms(), mask, count_flags(mask, n));
      decide({models_, contexts, Quantity::ucb, own.subset(), row});
    });
  } else {
    const bool plain = k == 1 && n > 0 && exploration().is_argmax() && allows_all(filter) &&
                       chances.out == nullptr;
    const auto decide_block = [&](const PerArmScorer& block, Index count) {
      if (!plain) {
        for (Index i = 0; i < count; ++i) decide(block.later(i));
      } else if (!kernels().best_models(block.table, models_.radii(), count,
                                        out + block.decision)) {
        block.fail_not_finite();
      }
    };
    all.for_decisions(decide_block, drawing(n));
  }
  if ((found > 0 || fill) && streams_advance(chances)) streams_[0].position += contexts.count;
  return fill ? k : found;
}

void Policy::select(const Contexts& contexts, Span<Index> out, const Filter& filter,
                    const Chances& chances) {
  PerArmScorer::require_shapes(models_, arms().size(), contexts);
  require_size("out", out.size, contexts.count, "values, one for each decision");
  if (choose(contexts, 1, filter, {}, out.data, chances) == 0) fail_no_arm();
}

void Policy::probabilities(const Contexts& contexts, Span<double> out, const Filter& filter,
                           Index draws) {
  const Index m = contexts.count;
  require_size("out", out.size, m * arms().size(), "values, one for each decision and arm");
  const Scratch<Index> chosen(m);
  select(contexts, {chosen.data(), m}, filter, {out.data, draws, true});
}

std::vector<Index> Policy::top_k(const Contexts& contexts, Index k, const Filter& filter,
                                 std::optional<Index> fill) {
  const Index n = arms().size();
  PerArmScorer::require_shapes(models_, n, contexts);
  require_positive("k", k);
  if (!fill && !is_single(contexts)) require_between<Index>("k, for a batch,", k, 1, n);
  std::vector<Index> best(result_size(contexts.count, fill ? k : std::min(k, n)));
  best.resize(contexts.count * choose(contexts, k, filter, fill, best.data()));
  return best;
}

void Policy::select(UnitBall /*ball*/, Span<double> out) {
  if (settings_.epsilon) fail("epsilon needs a list of arms to choose from, and the ball has none");
  if (method_ == Method::ucb) return best_direction(out, 1);
  sample(out);
  normalise(out);
}

void Policy::sample(Span<double> out) {
  require_size("out", out.size, dim(), "values");
  exploration().sample(models_[0], streams_[0], out.data);
}

}  // namespace linucb::detail
