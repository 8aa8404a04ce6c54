// Many decisions among the same rows. One matrix product in float32 gives each decision's
// LinearBound on each row, so the rows are read once for all.
#pragma once

#include "linucb/arm_set.hpp"
#include "search/objective.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

class RowBlock {
 public:
  struct Query {
    const Objective* objective;  // which must have no `norm`
    Ranking* ranking;
  };

  // The most decisions in a block. The bounds of more would not fit in the cache.
  static constexpr Index max_size = 144;
  // The fewest decisions for which a block beats searches one by one, or 0 if none does.
  static Index min_size(const Arms& arms, Index k);

  // Whether a prior's widths differ so much between directions that ‖W‖₂·‖x‖ is a poor bound.
  static bool suits_prior(const Prior& prior) { return prior.max_eigenvalue() > 4 * prior.ridge(); }

  // For crossed arms, the objectives will score the items. If `blank` is not null, every objective
  // must be of a young model with `blank`'s prior. The rows are then scanned once for the prior's
  // widths w₀(x), which bound those of every such model.
  RowBlock(const Arms& arms, const Estimator* blank);

  // Fills each ranking as `rank_rows` would. Threads may call it at once.
  void rank(Span<const Query> queries) const;

 private:
  const Arms& arms_;
  Scratch<> centre_;
  // These two are set only with `blank`, whose prior precision is P. prior_width_ = 1/√‖P‖₂ stands
  // in for σ. norms_ has each w₀(x)/prior_width_, which is at least ‖x‖, and stands in for that.
  double prior_width_ = 0;
  Scratch<> norms_;
};

}  // namespace linucb::detail
