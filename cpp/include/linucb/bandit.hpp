#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "linucb/arm_set.hpp"
#include "linucb/detail/random.hpp"
#include "linucb/view.hpp"

namespace linucb {

// Arm x pays ⟨x, theta⟩ plus normal noise. It is immutable, and copies share the arms.
class LinearBandit {
 public:
  // With `offer`, each round shows that many of the arms, drawn without replacement.
  LinearBandit(const ArmSet& arms, const VectorView& theta, double noise,
               std::optional<Index> offer = {});
  // Every vector of length 1 or less is an arm.
  static LinearBandit ball(const VectorView& theta, double noise);
  // Arms and theta uniform on the unit sphere.
  static LinearBandit random(Index n_arms, Index dim, double noise, std::uint64_t seed,
                             std::optional<Index> offer = {});

  Index dim() const { return static_cast<Index>(truth_->theta.size()); }
  const std::optional<ArmSet>& arms() const { return truth_->arms; }  // empty for the ball
  const std::vector<double>& theta() const { return truth_->theta; }
  double noise() const { return truth_->noise; }
  std::optional<Index> offer() const { return truth_->offer; }
  // The best mean less the worst.
  double max_gap() const { return truth_->best - truth_->worst; }

 private:
  friend class Episode;

  struct Truth {
    std::optional<ArmSet> arms;
    std::vector<double> theta;
    double noise = 0;
    std::optional<Index> offer{};
    std::vector<double> means{};
    double best = 0, worst = 0;
  };

  static Truth checked(const VectorView& theta, double noise);
  explicit LinearBandit(Truth truth);

  std::shared_ptr<const Truth> truth_;
};

// One run against a bandit. The noise and the offers follow from (seed, run) and the round alone,
// so every policy meets the same ones.
class Episode {
 public:
  Episode(const LinearBandit& bandit, std::uint64_t seed, Index run);

  const LinearBandit& bandit() const { return bandit_; }
  // A seed for the policy's own randomness in this run.
  std::uint64_t policy_seed() const { return policy_seed_; }
  // This round's arms, until `next_round`. The ball has none.
  Arms arms() const;
  // Plays a row of `arms()`, or a vector of the ball, and returns the reward.
  double pull(Index arm);
  double pull(const VectorView& x);
  // Draws the next round's arms.
  void next_round();

  double regret() const { return regret_; }  // the sum of the gaps so far
  double last_noise() const { return last_noise_; }

 private:
  double pay(double mean);

  LinearBandit bandit_;
  detail::Random noise_stream_, offer_stream_;
  std::uint64_t policy_seed_;
  std::vector<double> normals_;
  Index used_;
  std::vector<std::uint32_t> order_;  // the arms on offer come first
  std::vector<double> offered_;
  double best_;
  double regret_ = 0;
  double last_noise_ = 0;
};

}  // namespace linucb
