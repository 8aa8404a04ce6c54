#pragma once

#include <optional>

#include "policy/decision.hpp"
#include "search/block/rows.hpp"
#include "search/search.hpp"

namespace linucb::detail {

// Makes the decisions of a request among feature vectors. Each takes one of several routes, which
// all give the same answer.
class AmongVectors {
 public:
  // The models must not be interleaved, and Search::follow must have been called.
  AmongVectors(const DecideCall& call, const ModelBank& models, Search& search)
      : call_(call), models_(models), search_(search) {}

  // Returns how many arms each decision has. Decision::finish throws if that could vary.
  Index decide();

 private:
  enum class Route : std::uint8_t {
    shortlists,  // by its member's search state, in turn with that member's other decisions
    block,       // in a RowBlock, with other decisions among the same rows
    prior,       // in a RowBlock of young members, bounded by the widths of a prior far from λI
    blank,       // from the scores that all the blank members share
    alone,       // by `rank_rows`
  };
  struct Plan {
    Index row;
    Index turn = 0;  // how many of its member's decisions come before it
    Route route = Route::alone;
    // A bound on ‖W‖₂ for a mature model. Without it, the search may renew the member's own.
    std::optional<double> max_width{};
  };
  class Goal;

  bool samples() const { return call_.exploration.method == Method::thompson; }
  bool has_norm_bound(Index member) const;
  bool pays_for_shortlists(Index member);
  void plan_member(Span<Plan> plans);
  Route route_of(Index row) const;
  void rank(const Plan& plan, Random& random, Ranking& ranking);
  void finish(const Plan& plan, Decision& decision);

  void decide_alone(const Plan& plan);
  void decide_in_blocks(Span<const Plan> plans, const Estimator* blank);
  void decide_block(const RowBlock& block, Span<const Plan> plans);
  void decide_for_blank(Span<const Plan> plans);

  const DecideCall& call_;
  const ModelBank& models_;
  Search& search_;
  Index min_block_ = 0;           // the fewest decisions for which a RowBlock pays; 0 if none does
  Index found_ = call_.places();  // the number of arms in the first decision
};

}  // namespace linucb::detail
