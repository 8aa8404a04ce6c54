#pragma once

#include <optional>

#include "policy/decision.hpp"
#include "policy/streams.hpp"
#include "search/block/rows.hpp"
#include "search/search.hpp"

namespace linucb::detail {

// Makes the decisions of a request among feature vectors. Each takes one of several routes, which
// all give the same answer.
class AmongVectors {
 public:
  // The models are separate, and the search follows them.
  AmongVectors(const Exploration& exploration, const ModelBank& models, Search& search,
               const Streams& streams, const Decisions& decisions, const Results& results)
      : exploration_(exploration),
        models_(models),
        search_(search),
        streams_(streams),
        decisions_(decisions),
        results_(results),
        found_(results.places) {}

  // Returns how many arms each decision has. That is the same for all, or an error.
  Index decide();

 private:
  enum class Route : std::uint8_t {
    shortlists,  // with its member's search state, in turn with that member's other decisions
    block,       // with others among the same rows
    prior,       // the same, for a young member, by the widths of a prior that is far from λI
    blank,       // from scores that all the blank members share
    alone,
  };
  struct Plan {
    Index row;
    Index turn = 0;  // how many of its member's decisions come before it
    Route route = Route::alone;
    // A bound on ‖W‖₂ for a mature model. Without it, the search may renew the member's own.
    std::optional<double> max_width{};
  };
  class Goal;

  bool has_norm_bound(Index member) const;
  bool pays_for_shortlists(Index member);
  void plan_member(Span<Plan> plans);
  Route route_of(Index row) const;
  Random numbers_for(const Plan& plan) const;
  void rank(const Plan& plan, Random& random, Ranking& ranking);
  void finish(const Plan& plan, Decision& decision);

  void decide_alone(const Plan& plan);
  void decide_in_blocks(Span<const Plan> plans, const Estimator* blank);
  void decide_block(const RowBlock& block, Span<const Plan> plans);
  void decide_for_blank(Span<const Plan> plans);

  const Exploration exploration_;
  const ModelBank& models_;
  Search& search_;
  const Streams& streams_;
  const Decisions& decisions_;
  const Results& results_;
  Index min_block_ = 0;  // as RowBlock::min_size gives it
  Index found_;
};

}  // namespace linucb::detail
