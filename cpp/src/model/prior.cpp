#include "model/prior.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/errors.hpp"
#include "kernels/kernels.hpp"

namespace linucb::detail {

Prior::Prior(Index dim, const Settings& settings)
    : dim_(dim), ridge_(settings.ridge.value()), root_(std::sqrt(ridge_)) {}

void Prior::write(double* model) const {
  for (Index i = 0; i < dim_; ++i) model[entry(dim_, i, i)] = max_width();
}

void Prior::rows(double share, const RowSink& sink) const {
  std::vector<double> unit(dim_);
  for (Index j = 0; j < dim_; ++j) {
    unit[j] = 1;
    sink(unit, 0, share * ridge_);
    unit[j] = 0;
  }
}

// −2 Σ log(√λ·Wᵢᵢ), with a logarithm only when the product nears underflow.
double Prior::log_det_ratio(const double* model, Index stride) const {
  double logs = 0;
  double product = 1;
  for (Index i = 0; i < dim_; ++i) {
    product *= root_ * model[entry(dim_, i, i) * stride];
    if (product < 1 / limit::max_total) logs += std::log(std::exchange(product, 1.0));
  }
  return std::max(0.0, -2 * (logs + std::log(product)));
}

void Prior::require_same(const Prior& other) const {
  if (other.dim_ != dim_) fail("other must have dim=", dim_, ", got ", other.dim_);
  if (other.ridge_ != ridge_)
    fail("other must have the same ridge, ", ridge_, ", got ", other.ridge_);
}

}  // namespace linucb::detail
