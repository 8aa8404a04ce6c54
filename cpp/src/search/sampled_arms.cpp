#include "search/sampled_arms.hpp"

#include <algorithm>

namespace linucb::detail {

SampledArms::SampledArms(const PerArmScorer& scorer, const Allowed& allowed)
    : means_(scorer.size()), deviations_(scorer.size()), positions_(scorer.size()) {
  score_all(scorer.of(Quantity::mean), means_.data());
  score_all(scorer.of(Quantity::width), deviations_.data());
  for (Index i = 0; i < scorer.size(); ++i) {
    if (!allowed(scorer.position(i))) continue;
    means_[size_] = means_[i];
    deviations_[size_] = scorer.radius(i) * deviations_[i];
    positions_[size_++] = static_cast<std::uint32_t>(scorer.position(i));
  }
}

void SampledArms::rank(Random& random, Ranking& ranking) const {
  alignas(64) double scores[block_rows];
  for (Index first = 0; first < size_; first += block_rows) {
    const Index count = std::min(block_rows, size_ - first);
    random.fill_normal({scores, count});
    for (Index i = 0; i < count; ++i) {
      scores[i] = means_[first + i] + deviations_[first + i] * scores[i];
    }
    ranking.offer_block(scores, first, count, positions_.data(), false);
  }
}

}  // namespace linucb::detail
