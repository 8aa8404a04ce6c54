#pragma once

#include <vector>

#include "model/summary.hpp"

namespace linucb::detail {

// What a self-tuned policy has made of its rows at one refit: a prior, a radius, and the signs that
// the next refit is due. docs/tuning.md gives the rule, and tuning/self_tuning.hpp applies it.
//
// The prior is d rows. Feature j has the unit row eⱼ, with the reward 0 and the weight pⱼ. But the
// intercept, a feature that has always had one value, has the row `centre` with the reward `level`.
struct Fit {
  static constexpr Index none = -1;

  std::vector<double> precisions;  // p
  std::vector<double> centre;      // the mean row, or zeros if the features are not centred
  std::vector<double> spreads;     // how far each feature strays from the centre; 0 if it never has
  Index intercept = none;
  double level = 0;  // the mean reward, if there is an intercept
  double unit = 1;   // the spread that is assumed for a feature that has none

  // For Thompson sampling, a radius is the noise by which the draws are scaled.
  double radius = 0;
  // A named arm is on trial, and has `trial_radius`, until it has `trial_rows`. While all its
  // rewards are equal, it needs `long_trial_rows`.
  double trial_radius = 0, trial_rows = 0, long_trial_rows = 0;

  double due = 1;                            // the number of rows at the next refit
  double least_reward = 0, most_reward = 0;  // a reward outside these brings a refit at once

  Index dim() const { return static_cast<Index>(precisions.size()); }
  double radius_for(const Summary& own) const {
    if (own.rows() >= long_trial_rows) return radius;
    return own.rows() < trial_rows || !own.has_two_rewards() ? trial_radius : radius;
  }

  // Whether a row shows that the features' units are not what they seemed.
  bool is_refuted_by(const VectorView& x) const;
  // Whether rows that suit the other fit would be lost in the rounding of this one's prior.
  bool is_far_from(const Fit& other) const;

  static Index saved_size(Index dim);
  void save(std::vector<double>& out) const;
  // Throws if no fit could have saved these values.
  static Fit load(Span<const double> saved, Index dim);
};

}  // namespace linucb::detail
