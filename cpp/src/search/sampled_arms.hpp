#pragma once

#include <cstdint>

#include "score/per_arm.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

// Thompson sampling with a model for each arm, for one decision. An arm's score is
// mean + radius·width·ξ. The means and widths are computed once, however many draws follow.
class SampledArms {
 public:
  // `allowed` is for all the arms, of which the scorer may have a subset.
  SampledArms(const PerArmScorer& scorer, const Allowed& allowed);

  // One draw, with the stream's next normal for each allowed arm in turn.
  void rank(Random& random, Ranking& ranking) const;

 private:
  Scratch<> means_, deviations_;
  Scratch<std::uint32_t> positions_;
  Index size_ = 0;
};

}  // namespace linucb::detail
