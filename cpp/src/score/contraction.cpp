#include "score/contraction.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "kernels/costs.hpp"
#include "model/spectrum.hpp"

namespace linucb::detail {

Contraction::Contraction(const Factors& whole, const VectorView& user, Index q)
    : q_(q),
      model_(whole.model != nullptr ? model_size(q) : padded(q)),
      gains_(padded(q) * whole.gains.cols),
      factors_{model_.data()} {
  const Panels gains{gains_.data(), whole.gains.cols};
  std::fill_n(model_.data(), whole.model != nullptr ? model_size(q) : padded(q), 0.0);
  std::fill_n(gains.values, padded(q) * gains.cols, 0.0);
  for (Index k = 0; k < user.size; ++k) {
    const double u = user[k];
    for (Index j = 0; j < q; ++j) model_[j] += u * whole.theta[k * q + j];
    for (Index j = 0; whole.is_young() && j < q; ++j) {
      const double* from = &whole.gains(k * q + j, 0);
      double* to = &gains(j, 0);
      for (Index at = 0; at < gains.cols * panel; at += panel) to[at] += u * from[at];
    }
  }
  if (whole.model == nullptr) return;
  factorise(whole.model, user);
  factors_ = {model_.data(), model_.data(), false, gains};
}

void Contraction::require_user(const VectorView& user) {
  for (Index k = 0; k < user.size; ++k) {
    if (!std::isfinite(user[k])) fail("user must be finite, got ", Shown{user[k]}, " in entry ", k);
  }
  if (std::sqrt(squared_norm(user)) >= limit::safe_norm) {
    fail("user is too large and would overflow: it must be shorter than ", limit::safe_norm);
  }
}

// Reversing the rows and columns of the upper-triangular factor makes it lower-triangular. The user
// is scaled by a power of 2, which is exact, so that no square in the factorisation underflows.
void Contraction::factorise(const double* model, const VectorView& user) {
  poll(static_cast<double>(user.size * q_) * update_cost(q_));
  double largest = limit::underflow;
  for (Index k = 0; k < user.size; ++k) largest = std::max(largest, std::abs(user[k]));
  const double scale = std::ldexp(1.0, std::ilogb(largest));
  const Scratch<> scaled(user.size);
  for (Index k = 0; k < user.size; ++k) scaled[k] = user[k] * (1 / scale);

  const Scratch<> factor(q_ * q_);
  std::fill_n(factor.data(), q_ * q_, 0.0);
  kernels().contract(model, {scaled.data(), user.size}, q_, factor.data());
  for (Index i = 0; i < q_; ++i) {
    const double* last = &factor[(q_ - i) * q_ - 1];
    double* row = &model_[entry(q_, i, 0)];
    for (Index j = 0; j <= i; ++j) row[j * panel] = scale * last[-j];
  }
}

double Contraction::max_width(Index items) const {
  const auto q = static_cast<double>(q_);
  const double scan_cost = static_cast<double>(items) * score_cost(q_);
  // The rough bound lets a few more items through, and the close one is dear.
  constexpr double min_scans = 128;
  const bool measures = scan_cost > min_scans * max_width_cost(q_);
  const double norm =
      measures ? detail::max_width(model_.data(), q_) : max_width_bound(model_.data(), q_);
  return norm * (1 + (q + 1) * rounding_allowance(q_, 0)) + limit::tiny_norm;
}

}  // namespace linucb::detail
