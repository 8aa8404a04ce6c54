#include "model/radius.hpp"

#include <cmath>

#include "base/errors.hpp"

namespace linucb::detail {

Radius::Radius(const Settings& settings, const Prior& prior)
    : rule_(settings.rule),
      alpha_(settings.alpha.value_or(0)),
      noise_(settings.noise.value_or(0)),
      arm_bound_(settings.arm_bound.value_or(0)),
      dim_(static_cast<double>(prior.dim())),
      ridge_(prior.ridge()),
      bias_(prior.max_distance(settings.theta_bound.value_or(0))),
      confidence_(-2 * std::log(settings.delta.value_or(1))) {}

double Radius::of(const Totals& totals, double log_det_ratio) const {
  if (is_fixed()) return alpha_;
  if (rule_ == Rule::worst_case) {
    const double mass = totals.weight * arm_bound_ * arm_bound_;
    log_det_ratio = dim_ * std::log1p(std::min(mass / (dim_ * ridge_), limit::ratio));
  }
  const double gamma = confidence_ + log_det_ratio;
  if (rule_ == Rule::mixture) return std::sqrt(bias_ * bias_ + noise_ * noise_ * gamma);
  return bias_ + noise_ * std::sqrt(gamma);
}

void Radius::require_within_bound(const Totals& rows) const {
  if (std::sqrt(rows.max_square) <= arm_bound_ * (1 + limit::float32_slack)) return;
  fail("rule='worst_case' needs every row to be at most arm_bound=", arm_bound_,
       " long, got one of length ", std::sqrt(rows.max_square));
}

}  // namespace linucb::detail
