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
    const Objective* objective;  // without a `norm`
    Ranking* ranking;
  };

  // More decisions would no longer find their bounds in the cache.
  static constexpr Index max_size = 144;
  // The fewest decisions for which a block beats searches one by one, or 0 if none does.
  static Index min_size(const Arms& arms, Index k);

  // For crossed arms, the objectives are of the items.
  explicit RowBlock(const Arms& arms);

  // Fills each ranking as `rank_rows` would. Threads may call it at once.
  void rank(Span<const Query> queries) const;

 private:
  const Arms& arms_;
  Scratch<> centre_;
};

}  // namespace linucb::detail
