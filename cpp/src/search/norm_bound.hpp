#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "model/spectrum.hpp"

namespace linucb::detail {

// An upper bound on width(x)/‖x‖ as computed, or infinity. It stays valid while the estimator only
// learns, so it is renewed only once the widths scored since have cost far more than that does.
class NormBound {
 public:
  NormBound() = default;
  // For a new estimator.
  explicit NormBound(const Prior& prior) : norm_(prior.max_width()), steps_(0) {}

  double value(const Estimator& estimator) const {
    const double allowance =
        rounding_allowance(estimator.dim(), estimator.movement().steps - steps_);
    return norm_ + allowance * (norm_ + estimator.prior().max_width());
  }

  // The value for a search that may cost this many cycles without it. If it has not been measured
  // since the estimator was new, those count as spent.
  double value_for(const Estimator& estimator, double cycles) {
    if (std::isinf(norm_) && estimator.is_blank()) take(max_diagonal(estimator), estimator);
    if (steps_ <= 0) charge(estimator, cycles);
    return value(estimator);
  }

  // Notes cycles spent on widths, and perhaps renews the bound.
  void charge(const Estimator& estimator, double cycles) {
    spent_ += cycles;
    const auto d = static_cast<double>(estimator.dim());
    if (spent_ < screening::renewal(d) || steps_ == estimator.movement().steps) return;
    // Fewer than d rows leave some direction as wide as it was.
    if (!std::isinf(norm_) && estimator.totals().rows < d) return;
    take(max_width(estimator) * (1 + d * rounding_allowance(estimator.dim(), 0)), estimator);
  }

 private:
  void take(double norm, const Estimator& estimator) {
    norm_ = norm;
    steps_ = estimator.movement().steps;
    spent_ = 0;
  }

  double norm_ = std::numeric_limits<double>::infinity();  // ‖W‖₂ after `steps_` updates
  std::int64_t steps_ = -1;
  double spent_ = 0;
};

}  // namespace linucb::detail
