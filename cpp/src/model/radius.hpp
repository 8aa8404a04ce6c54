#pragma once

#include <cmath>

#include "base/errors.hpp"
#include "model/prior.hpp"
#include "model/totals.hpp"

namespace linucb::detail {

// r = √β, the size of a model's confidence ellipsoid: `alpha`, what a rule makes of its data, or
// what was fitted with its prior. For Thompson sampling it is the noise, which scales the draws.
class Radius {
 public:
  // The settings are resolved.
  explicit Radius(const Settings& settings)
      : rule_(settings.rule),
        fixed_(settings.rule || settings.alpha ? settings.alpha : settings.noise),
        noise_(settings.noise.value_or(0)),
        theta_bound_(settings.theta_bound.value_or(1)),
        arm_bound_(settings.arm_bound.value_or(0)),
        confidence_(-2 * std::log(settings.delta.value_or(1))) {}

  // A radius that is neither fixed nor has a rule is the one in the model's Fit.
  const std::optional<double>& fixed() const { return fixed_; }
  bool has_rule() const { return rule_.has_value(); }

  // docs/mathematics.md has the three rules. `log_det_ratio` is log det V − log det P.
  double by_rule(const Prior& prior, const Totals& totals, double log_det_ratio) const {
    if (rule_ == Rule::worst_case) {
      const auto d = static_cast<double>(prior.dim());
      const double mass = totals.weight * arm_bound_ * arm_bound_;
      log_det_ratio = d * std::log1p(std::min(mass / (d * prior.ridge()), limit::max_ratio));
    }
    const double gamma = confidence_ + prior.surcharge() + log_det_ratio;
    // λS², with the largest eigenvalue of P for λ.
    const double bound = theta_bound_ * prior.rise();
    const double bias = prior.max_eigenvalue() * bound * bound;
    if (rule_ == Rule::mixture) return std::sqrt(bias + noise_ * noise_ * gamma);
    return std::sqrt(bias) + noise_ * std::sqrt(gamma);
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
  std::optional<double> fixed_;
  double noise_, theta_bound_, arm_bound_;
  double confidence_;  // 2 log(1/δ)
};

// Whether a point this far from θ̂ is in the ellipsoid. Its computed boundary counts as inside.
inline bool within(double distance, double radius) {
  return distance <= radius * (1 + limit::boundary_slack);
}

}  // namespace linucb::detail
