#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "linucb/arm_set.hpp"
#include "linucb/feedback.hpp"
#include "linucb/view.hpp"

namespace linucb {

// A bandit in which arm x has the mean reward ⟨x, theta⟩. It is immutable; copies share its arms.
class LinearBandit {
 public:
  // For some rounds, which count from 1, the theta that holds from that round on.
  using Changes = std::map<Index, std::vector<double>>;

  // `noise` is the standard deviation of a reward. With `offer`, each round shows only that many of
  // the arms, drawn without replacement. The set must have no retired rows.
  LinearBandit(const ArmSet& arms, const VectorView& theta, double noise,
               std::optional<Index> offer = {});
  // A bandit in which every vector of length 1 or less is an arm.
  static LinearBandit ball(const VectorView& theta, double noise);
  // A bandit whose arms and theta are drawn uniformly from the unit sphere.
  static LinearBandit random(Index n_arms, Index dim, double noise, std::uint64_t seed,
                             std::optional<Index> offer = {});
  // A bandit with Bernoulli rewards. Its arms and theta are (1, u)/√2, for u drawn uniformly from
  // the unit sphere, so the means lie in [0, 1].
  static LinearBandit random_bernoulli(Index n_arms, Index dim, std::uint64_t seed,
                                       std::optional<Index> offer = {});
  // A bandit with the same arms and first theta, but this feedback and these changes.
  LinearBandit with(const Feedback& feedback, Changes changes = {}) const;

  Index dim() const { return static_cast<Index>(truth_->theta.size()); }
  const std::optional<ArmSet>& arms() const { return truth_->arms; }  // empty for the ball
  const std::vector<double>& theta() const { return truth_->theta; }  // before any change
  // The standard deviation of a reward, or for Bernoulli rewards its upper limit of 0.5.
  double noise() const { return detail::noise_scale(feedback(), truth_->noise); }
  std::optional<Index> offer() const { return truth_->offer; }
  const Feedback& feedback() const { return truth_->feedback; }
  const Changes& changes() const { return truth_->changes; }
  // The best mean less the worst, in the round where that is largest.
  double max_gap() const { return truth_->max_gap; }

 private:
  friend class Episode;

  // The rounds that have one theta.
  struct Phase {
    Index first_round;
    std::vector<double> theta;
    std::vector<double> means{};  // none on the ball
    double best = 0, worst = 0;
  };

  struct Truth {
    std::optional<ArmSet> arms;
    std::vector<double> theta;
    double noise = 0;
    std::optional<Index> offer{};
    Feedback feedback{};
    Changes changes{};
    // The constructor works these out.
    std::vector<Phase> phases{};
    double max_gap = 0;

    void add_phase(Index first_round, const std::vector<double>& in_force);
  };

  static Truth checked(const VectorView& theta, double noise);
  explicit LinearBandit(Truth truth);

  std::shared_ptr<const Truth> truth_;
};

// One run against a LinearBandit. `pull` gives each reward at once, so a loop of your own must
// apply the bandit's delay itself. It inherits `regret`, `last_noise` and `policy_seed` from
// EpisodeBase, in feedback.hpp.
class Episode : public detail::EpisodeBase {
 public:
  // With the same seed and run number, it has the offers and the noise of that run of a Simulation.
  Episode(const LinearBandit& bandit, std::uint64_t seed, Index run);

  const LinearBandit& bandit() const { return bandit_; }
  // This round's arms, which are valid until `next_round`. Throws for the ball, which has no list.
  Arms arms() const;
  // The number, among all the bandit's arms, of a row of `arms()`.
  Index row_in_bandit(Index arm) const { return order_.empty() ? arm : order_[arm]; }
  // Plays a row of `arms()`, or a vector of the ball, and returns the reward.
  double pull(Index arm);
  double pull(const VectorView& x);
  // Changes theta if that is due, and draws the next round's arms.
  void next_round() {
    if (--rounds_left_ == 0) enter(phase_ + 1);
    if (!order_.empty()) draw_offer();
  }

 private:
  void enter(const LinearBandit::Phase* phase);
  void draw_offer();

  LinearBandit bandit_;
  const LinearBandit::Phase* phase_ = nullptr;
  Index rounds_left_ = 0;             // in the phase, counting the present round
  double best_ = 0;                   // the best of the means on offer
  std::vector<std::uint32_t> order_;  // the arms on offer come first
  std::vector<double> offered_;
};

}  // namespace linucb
