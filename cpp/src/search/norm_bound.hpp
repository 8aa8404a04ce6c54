#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "model/spectrum.hpp"

namespace linucb::detail {

// η of catalogue/PROOF.md. After this many updates no computed width exceeds an earlier one of the
// same arm by more than η‖x‖/√λ.
inline double rounding_allowance(Index dim, std::int64_t steps) {
  const auto d = static_cast<double>(dim + 4);
  return 4 * std::numeric_limits<double>::epsilon() * d * std::sqrt(d) *
         static_cast<double>(steps + 2);
}

// An upper bound on width(x)/‖x‖ as computed, or infinity. It stays valid while the estimator only
// learns, so it is renewed only once the widths scored since have cost far more than that does.
class NormBound {
 public:
  NormBound() = default;
  // For a new estimator.
  explicit NormBound(const Prior& prior) : norm_(prior.max_width()), steps_(0) {}

  double value(const Estimator& estimator) const {
    const Index d = estimator.dim();
    const double allowance = rounding_allowance(d, estimator.movement().steps - steps_);
    return norm_ + allowance * (static_cast<double>(d) * norm_ + estimator.prior().max_width());
  }

  // Notes cycles spent on widths, or about to be, and perhaps renews the bound.
  void charge(const Estimator& estimator, double cycles) {
    spent_ += cycles;
    if (spent_ < screening::renewal(static_cast<double>(estimator.dim()))) return;
    if (steps_ == estimator.movement().steps) return;
    norm_ = max_width(estimator);
    steps_ = estimator.movement().steps;
    spent_ = 0;
  }

 private:
  double norm_ = std::numeric_limits<double>::infinity();  // ‖W‖₂ after `steps_` updates
  std::int64_t steps_ = -1;
  double spent_ = 0;
};

}  // namespace linucb::detail
