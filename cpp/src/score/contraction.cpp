#include "score/contraction.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "kernels/costs.hpp"
#include "model/spectrum.hpp"

namespace linucb::detail {

Contraction::Contraction(const double* model, const VectorView& user, Index q, bool with_widths)
    : q_(q), model_(with_widths ? model_size(q) : padded(q)) {
  std::fill_n(model_.data(), with_widths ? model_size(q) : padded(q), 0.0);
  for (Index k = 0; k < user.size; ++k) {
    const double u = user[k];
    for (Index j = 0; j < q; ++j) model_[j] += u * model[k * q + j];
  }
  if (with_widths) factorise(model, user);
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
  const bool measures = first_measure_ratio * scan_cost > max_width_break_even(q_);
  const double norm = measures ? detail::max_width(model(), q_) : max_width_bound(model(), q_);
  return norm * (1 + (q + 1) * rounding_allowance(q_, 0)) + limit::tiny_norm;
}

}  // namespace linucb::detail
