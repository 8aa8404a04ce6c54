#pragma once

#include <cstdint>
#include <limits>

#include "linucb/detail/estimator.hpp"

namespace linucb::detail {

// An upper bound on width(x)/‖x‖ as computed, or infinity. It stays valid while the estimator only
// learns, so it is renewed only once the widths scored since have cost far more than that does.
class NormBound {
 public:
  // For an estimator that has learned nothing.
  static NormBound of_prior(const Estimator& estimator);

  double value(const Estimator& estimator) const;
  // Notes cycles spent on widths, or about to be, and perhaps renews the bound.
  void spend(const Estimator& estimator, double cycles);

 private:
  double norm_ = std::numeric_limits<double>::infinity();  // ‖W‖₂ when the odometer read `steps_`
  std::int64_t steps_ = -1;
  double unpaid_ = 0;
};

}  // namespace linucb::detail
