#pragma once

#include "linucb/contexts.hpp"
#include "model/bank.hpp"
#include "score/scorer.hpp"

namespace linucb::detail {

// Some of a policy's named arms. An arm's position finds its features, and its slot its model.
struct Subset {
  Index all;  // the number of arms that the policy has
  Span<const std::uint32_t> positions;
  const Index* slots;
};

// Scores the arms of one decision, where each arm has its own model. A hybrid adds a shared one.
struct PerArmScorer {
  const ModelBank& models;
  const Contexts& contexts;
  Quantity quantity;
  const Subset* subset = nullptr;  // if not all the arms are to be scored
  Index decision = 0;
  Scores table{};  // this decision's means and widths, if they were computed with a batch

  static constexpr Index grain = 8;

  Index size() const { return subset != nullptr ? subset->positions.size : models.size(); }
  const std::uint32_t* picks() const {
    return subset != nullptr ? subset->positions.data : nullptr;
  }
  Index position(Index i) const { return subset != nullptr ? subset->positions[i] : i; }
  double radius(Index i) const { return models.radii()[slot(i)]; }
  double cost() const { return table.mean != nullptr ? 0 : (1 + call_rows) * row_cost(); }
  void score(Index first, Index count, double* out) const;

  // Throws the error for a score that is not finite, which names the input at fault.
  [[noreturn]] void fail_not_finite() const;

  // Calls use(scorer, count) on blocks of decisions, perhaps from several threads. The scorer is
  // for the first of the block's `count` decisions. In a batch, its `table` has the means and
  // widths of the whole block, since those are computed faster together. `use` itself takes
  // `extra_cycles` for each decision.
  template <class Use>
  void for_decisions(const Use& use, double extra_cycles = 0) const;
  // The scorer for the decision that comes i later in the same block.
  PerArmScorer later(Index i) const {
    return {models, contexts, quantity, subset, decision + i, table.from(0, i)};
  }
  // The scorer of another quantity. A table has widths unless it was made for means.
  PerArmScorer of(Quantity other) const {
    return {models, contexts, other, subset, decision, table};
  }

 private:
  Index all_arms() const { return subset != nullptr ? subset->all : models.size(); }
  Index slot(Index i) const { return subset != nullptr ? subset->slots[i] : i; }
  double row_cost() const { return score_cost(models.dim() + models.shared_dim()); }
  // The means and widths of at most `block_rows` arms, for `decisions` decisions from this one on.
  void compute(Index first, Index count, Index decisions, const Scores& out) const;
  void add_shared(Index first, Index count, Index decisions, const Scores& out) const;
};

template <class Use>
void PerArmScorer::for_decisions(const Use& use, double extra_cycles) const {
  if (contexts.count == 1) return use(*this, 1);
  const Index block = (size() <= few_arms ? 4 : 1) * widest_tile;
  const Index stride = std::min(block, padded(contexts.count));
  const double cycles = static_cast<double>(size()) * row_cost();  // for each decision
  const int threads = threads_for(static_cast<double>(contexts.count) * (cycles + extra_cycles));
  parallel_ranges(contexts.count, block, threads, [&](Index begin, Index length) {
    const Scratch<> means(size() * stride);
    const Scratch<> widths(size() * stride);
    const Scores scores{means.data(), quantity != Quantity::mean ? widths.data() : nullptr, stride};
    for (Index first = begin; first < begin + length; first += block) {
      const Index count = std::min(block, begin + length - first);
      const PerArmScorer scorer{models, contexts, quantity, subset, first, scores};
      const int helpers = threads_for(static_cast<double>(count + call_rows) * cycles);
      for_blocks(scorer, helpers, [&](Index arm, Index arms) {
        scorer.compute(arm, arms, count, scores.from(arm));
      });
      use(scorer, count);
    }
  });
}

}  // namespace linucb::detail
