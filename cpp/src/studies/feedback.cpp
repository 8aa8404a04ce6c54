#include "linucb/feedback.hpp"

#include "base/errors.hpp"

namespace linucb::detail {

void require_payable(const Feedback& feedback, double worst, double best) {
  if (feedback.delay < 0) fail("delay must be at least 0, got ", feedback.delay);
  const bool are_chances = worst >= -limit::float32_slack && best <= 1 + limit::float32_slack;
  if (feedback.reward == Feedback::Reward::bernoulli && !are_chances) {
    fail("reward='bernoulli' needs every mean to lie in [0, 1], but they run from ", worst, " to ",
         best);
  }
}

EpisodeBase::EpisodeBase(const Feedback& feedback, std::uint64_t seed, Index run)
    : is_normal_(feedback.reward == Feedback::Reward::normal) {
  const Random streams = Random::seeded(seed).branch(run);
  noise_stream_ = streams.branch(0);
  offer_stream_ = streams.branch(1);
  policy_seed_ = streams.at(2);
}

void EpisodeBase::draw() {
  used_ = 0;
  if (is_normal_) return noise_stream_.fill_normal(draws_);
  for (double& drawn : draws_) drawn = noise_stream_.uniform();
}

}  // namespace linucb::detail
