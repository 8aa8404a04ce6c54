// The states that no estimator can be in. A damaged file may hold one, and a merge or a refit that
// is beyond float64 may leave one.
#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "model/estimator.hpp"
#include "model/panels.hpp"

namespace linucb::detail {

void Estimator::require_loaded() const {
  if (const char* cause = defect()) fail("impossible state: ", cause);
  totals_.check_overflow({}, prior_->ridge());
}

void Estimator::require_merged() const {
  if (defect() != nullptr) {
    fail("other cannot be merged: the features are collinear and a ridge of ", prior_->ridge(),
         " is too small to tell them apart");
  }
}

const char* Estimator::defect() const {
  if (const char* cause = is_young() ? history_defect() : model_defect()) return cause;
  for (const auto field : saved_totals) {
    const double sum = totals_.*field;
    if (!(sum >= 0 && std::isfinite(sum))) return "a total is negative, NaN or infinite";
  }
  const bool whole = totals_.rows == std::floor(totals_.rows) && totals_.rows <= limit::max_rows;
  return whole ? nullptr : "the count of rows is not a whole number";
}

const char* Estimator::model_defect() const {
  const double largest = 2 * prior_->max_width();  // with room for rounding
  for (Index i = 0; i < dim_; ++i) {
    if (!(std::abs(model_[i]) <= limit::max_value)) return "theta holds a NaN or a huge value";
    const auto w = factor_row(model(), dim_, i);
    if (!w.allFinite()) return "the factor holds a NaN or an infinity";
    if (w.cwiseAbs().maxCoeff() > largest) return "the factor is less certain than its prior";
    if (!(w[i] > 0)) return "the factor's diagonal is not positive";
  }
  return nullptr;
}

// The limits are doubled, since the sums here round differently from those that passed them.
const char* Estimator::history_defect() const {
  double rewards = 0;
  for (const auto& [x, reward, weight] : history_) {
    if (!(weight > 0)) return "a row's weight is not positive";
    rewards += weight * reward * reward;
  }
  const bool fits = inflation() <= 2 * limit::max_young_inflation &&
                    rewards <= 2 * limit::max_total * std::min(1.0, prior_->ridge());
  return fits ? nullptr : "a row holds a NaN or a huge value";
}

}  // namespace linucb::detail
