#pragma once

#include <cstdint>
#include <vector>

#include "linucb/detail/random.hpp"
#include "linucb/view.hpp"

namespace linucb {

// How a bandit pays, and when.
struct Feedback {
  enum class Reward : std::uint8_t {
    normal,     // the mean plus normal noise
    bernoulli,  // 1 with the mean as its chance, and else 0
  };

  Reward reward = Reward::normal;
  Index delay = 0;  // a policy learns the reward of round t at the end of round t + delay
};

namespace detail {

// Throws unless this feedback suits a bandit whose means lie between `worst` and `best`.
void require_payable(const Feedback& feedback, double worst, double best);

// The noise's sub-Gaussian scale: its standard deviation, or half the range of a Bernoulli reward.
inline double noise_scale(const Feedback& feedback, double deviation) {
  return feedback.reward == Feedback::Reward::bernoulli ? 0.5 : deviation;
}

// The random streams and the regret of one run, against any kind of bandit. The streams
// follow from (seed, run) alone, so every policy meets the same noise and the same offers.
class EpisodeBase {
 public:
  // A seed for the policy's own randomness in this run.
  std::uint64_t policy_seed() const { return policy_seed_; }
  double regret() const { return regret_; }          // the sum of the gaps so far
  double last_noise() const { return last_noise_; }  // the last reward less its mean

 protected:
  EpisodeBase(const Feedback& feedback, std::uint64_t seed, Index run);

  // Draws the reward of an arm with this mean and noise, and adds its gap from the round's best
  // mean to the regret.
  double pay(double mean, double noise, double best) {
    if (used_ == draws_.size()) draw();
    const double drawn = draws_[used_++];
    regret_ += mean < best ? best - mean : 0;
    if (is_normal_) {
      last_noise_ = noise * drawn;
      return mean + last_noise_;
    }
    const auto reward = static_cast<double>(drawn < mean);
    last_noise_ = reward - mean;
    return reward;
  }

  Random offer_stream_;

 private:
  void draw();

  bool is_normal_;
  Random noise_stream_;
  std::uint64_t policy_seed_;
  std::vector<double> draws_ = std::vector<double>(64);  // normal, or uniform on [0, 1)
  std::size_t used_ = draws_.size();
  double regret_ = 0;
  double last_noise_ = 0;
};

}  // namespace detail
}  // namespace linucb
