#pragma once

#include <optional>

#include "linucb/settings.hpp"
#include "model/prior.hpp"
#include "model/totals.hpp"

namespace linucb::detail {

// r = √β, the size of a model's confidence ellipsoid: `alpha`, or what a rule makes of its data.
// Settings with neither, such as Thompson sampling's, give 0.
class Radius {
 public:
  // The settings are resolved.
  Radius(const Settings& settings, const Prior& prior);

  bool is_fixed() const { return !rule_; }
  double of(const Totals& totals, double log_det_ratio) const;
  // Throws if the rule does not hold for these rows.
  void require_covered(const Totals& rows) const {
    if (rule_ == Rule::worst_case) require_within_bound(rows);
  }

 private:
  void require_within_bound(const Totals& rows) const;

  std::optional<Rule> rule_;
  double alpha_, noise_, arm_bound_;
  double dim_, ridge_;
  double bias_;        // √λ·S
  double confidence_;  // 2 log(1/δ)
};

// Whether a point this far from θ̂ is in the ellipsoid. Its computed boundary counts as inside.
inline bool within(double distance, double radius) {
  return distance <= radius * (1 + limit::boundary_slack);
}

}  // namespace linucb::detail
