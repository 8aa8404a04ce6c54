#include "linucb/detail/norm_bound.hpp"

#include <cmath>

#include "model/dense.hpp"
#include "search/rounding.hpp"

namespace linucb::detail {

NormBound NormBound::of_prior(const Estimator& estimator) {
  NormBound bound;
  bound.norm_ = 1 / std::sqrt(estimator.ridge());
  bound.steps_ = estimator.odometer().steps;
  return bound;
}

double NormBound::value(const Estimator& estimator) const {
  const Index d = estimator.dim();
  const double allowance = rounding_allowance(d, estimator.odometer().steps - steps_);
  return norm_ + allowance * (static_cast<double>(d) * norm_ + 1 / std::sqrt(estimator.ridge()));
}

void NormBound::spend(const Estimator& estimator, double cycles) {
  const auto d = static_cast<double>(estimator.dim());
  unpaid_ += cycles;
  if (unpaid_ < 16 * d * d * (d + 100) || steps_ == estimator.odometer().steps) return;
  norm_ = Spectrum(estimator, false).widest;
  steps_ = estimator.odometer().steps;
  unpaid_ = 0;
}

}  // namespace linucb::detail
