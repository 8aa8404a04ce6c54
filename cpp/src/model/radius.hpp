#pragma once

#include <cmath>

#include "base/errors.hpp"
#include "model/prior.hpp"
#include "model/totals.hpp"

namespace linucb::detail {

// r = √β, the size of a model's confidence ellipsoid: `alpha`, or what a rule makes of its data.
// Settings with neither, such as Thompson sampling's, give 0.
class Radius {
 public:
  // The settings are resolved.
  Radius(const Settings& settings, const Prior& prior)
      : rule_(settings.rule),
        alpha_(settings.alpha.value_or(0)),
        noise_(settings.noise.value_or(0)),
        arm_bound_(settings.arm_bound.value_or(0)),
        dim_(static_cast<double>(prior.dim())),
        ridge_(prior.ridge()),
        bias_(std::sqrt(prior.max_eigenvalue()) * settings.theta_bound.value_or(0)),
        confidence_(-2 * std::log(settings.delta.value_or(1))) {}

  bool is_fixed() const { return !rule_; }
  double of(const Totals& totals, double log_det_ratio) const {
    if (is_fixed()) return alpha_;
    if (rule_ == Rule::worst_case) {
      const double mass = totals.weight * arm_bound_ * arm_bound_;
      log_det_ratio = dim_ * std::log1p(std::min(mass / (dim_ * ridge_), limit::max_ratio));
    }
    const double gamma = confidence_ + log_det_ratio;
    if (rule_ == Rule::mixture) return std::sqrt(bias_ * bias_ + noise_ * noise_ * gamma);
    return bias_ + noise_ * std::sqrt(gamma);
  }

  // Throws if the rule does not hold for these rows.
  void require_covered(const Totals& rows) const {
    if (rule_ != Rule::worst_case) return;
    const double norm = std::sqrt(rows.max_square);
    if (norm <= arm_bound_ * (1 + limit::float32_slack)) return;
    fail("rule='worst_case' needs every row to be at most arm_bound=", arm_bound_,
         " long, got one of length ", norm);
  }

 private:
  std::optional<Rule> rule_;
  double alpha_, noise_, arm_bound_;
  double dim_, ridge_;
  double bias_;        // √λ·S, with the largest eigenvalue of P for λ
  double confidence_;  // 2 log(1/δ)
};

// Whether a point this far from θ̂ is in the ellipsoid. Its computed boundary counts as inside.
inline bool within(double distance, double radius) {
  return distance <= radius * (1 + limit::boundary_slack);
}

}  // namespace linucb::detail
