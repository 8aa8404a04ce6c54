// The prior of a Fit, P = D + qmmᵀ. Here m is the centre, q is the intercept's entry of the
// precisions, and D holds the others, with 0 for the intercept. P is as ill conditioned as the
// features are far from the origin, so it is never formed.
#include <algorithm>
#include <cmath>
#include <utility>

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "kernels/kernels.hpp"
#include "model/prior.hpp"

namespace linucb::detail {
namespace {

// The largest eigenvalue of P⁻¹, from above. That matrix is an arrowhead: it has 1/Dⱼ on the
// diagonal, and −mⱼ/(m₁Dⱼ) in the intercept's row and column. Its secular equation is bisected.
double largest_variance(const Fit& fit) {
  const double one = fit.centre[fit.intercept];
  const auto for_slopes = [&](const auto& use) {
    for (Index j = 0; j < fit.dim(); ++j) {
      if (j != fit.intercept) use(1 / fit.precisions[j], fit.centre[j] / one);
    }
  };
  double tip = 1 / (fit.precisions[fit.intercept] * one * one);
  double widest = 0;
  for_slopes([&](double variance, double offset) {
    tip += variance * offset * offset;
    widest = std::max(widest, variance);
  });
  double low = std::max(tip, widest);
  double high = tip + widest;
  while (high - low > 0x1p-40 * high) {
    const double middle = (low + high) / 2;
    double sum = tip;
    for_slopes([&](double variance, double offset) {
      sum += variance * offset * offset * (variance / (middle - variance));
    });
    (sum > middle ? low : high) = middle;
  }
  return high;
}

}  // namespace

// The diagonal of L₀ is that of a rank-one update of D (Gill, Golub, Murray and Saunders, 1974).
Prior::Prior(Fit fitted)
    : dim_(fitted.dim()),
      fit_(std::move(fitted)),
      mean_(dim_),
      diagonal_(fit_->precisions),
      roots_(dim_) {
  take_diagonal();
  if (!is_centred()) return;
  const std::vector<double>& m = fit_->centre;
  const Index one = fit_->intercept;
  mean_[one] = fit_->level / m[one];
  scales_[one] /= m[one];
  for (Index j = 0; j < dim_; ++j) offsets_[j] = j == one ? 0 : m[j] / m[one];
  double left = std::exchange(diagonal_[one], 0);  // what the earlier features leave of q
  max_eigenvalue_ += left * squared_norm(m);       // an upper bound is enough
  for (Index j = 0; j < dim_; ++j) {
    const double pivot = diagonal_[j] + left * m[j] * m[j];
    roots_[j] = std::sqrt(pivot);
    left *= diagonal_[j] / pivot;
  }
  ridge_ = 1 / largest_variance(*fit_);
  max_width_ = (1 + limit::boundary_slack) / std::sqrt(ridge_);
  if (!(ridge_ > 0 && max_eigenvalue_ < limit::max_ratio)) {
    fail("the features are too large or too small for a prior to be fitted; rescale the data");
  }
}

// Row i of W₀ is (eᵢ − mᵢg)/L₀ᵢᵢ, where g is the gain that the earlier features give the row m.
void Prior::write_centred(double* model) const {
  const std::vector<double>& m = fit_->centre;
  const Scratch<> gain(dim_);
  double left = fit_->precisions[fit_->intercept];
  for (Index i = 0; i < dim_; ++i) {
    const double pivot = roots_[i] * roots_[i];
    const double kept = diagonal_[i] / pivot;
    const double factor = -m[i] / roots_[i];
    for (Index j = 0; j < i; ++j) {
      model[entry(dim_, i, j)] = factor * gain[j];
      gain[j] *= kept;
    }
    gain[i] = left * m[i] / pivot;
    left *= kept;
  }
}

}  // namespace linucb::detail
