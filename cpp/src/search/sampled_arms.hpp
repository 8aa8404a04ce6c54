#pragma once

#include <cstdint>

#include "score/per_arm.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

// Thompson sampling with a model for each arm, for one decision. An arm's score is
// mean + radius·width·ξ. The means and widths are computed once, however many draws follow.
class SampledArms {
 public:
  // `allowed` goes by the arms' positions in the policy, even if the scorer has only a subset.
  SampledArms(const PerArmScorer& scorer, const Allowed& allowed);

  // Fills the ranking by one draw. Each allowed arm in turn takes the next normal as its ξ.
  void rank(Random& random, Ranking& ranking) const;

 private:
  Scratch<> means_, deviations_;
  Scratch<std::uint32_t> positions_;
  Index size_ = 0;
};

}  // namespace linucb::detail
