#include "score/contraction.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "kernels/costs.hpp"
#include "model/panels.hpp"
#include "model/spectrum.hpp"

namespace linucb::detail {
namespace {

// Writes a lower-triangular C with CCᵀ = AAᵀ, for an A of q rows, by Cholesky's method. Forming AAᵀ
// squares the condition number, so it returns false if a row is nearly a combination of the others.
bool factorise_by_products(const Panels& a, Index q, const Panels& c) {
  const Index n = c.cols;
  const ScratchPanels inverse(n, n);  // C⁻ᵀ, with each row scaled by the length of A's
  for (Index j = 0; j < n; j += panel) kernels().multiply(c, {j, n}, j, 1, a, a, {0, a.cols});
  for (Index j = q; j < n; ++j) c(j, j) = 1;
  for (Index j = 0; j < n; ++j) inverse(j, j) = std::sqrt(c(j, j));
  if (!factorise(c)) return false;
  divide(inverse, {0, n}, 0, c);
  for (Index top = 0; top < n; top += panel) {
    const Column inflation = panel_of(inverse, top).cwiseAbs2().rowwise().sum();
    if (!(inflation.array() <= limit::max_block_inflation).all()) return false;
  }
  return true;
}

// Writes the same C from a QR factorisation of Aᵀ, which is slower, but accurate for any A.
void factorise_by_reflections(const Panels& a, Index q, const Panels& c) {
  const Scratch<> transposed(q * a.cols);
  for (Index j = 0; j < q; ++j) copy({&a(j, 0), a.cols, panel}, &transposed[j * a.cols]);
  const double no_reward = 0;
  const Batch rows{{transposed.data(), a.cols, q, 1, a.cols}, {&no_reward, a.cols, 0}};
  const Scratch<> upper(q * (q + 1));
  std::fill_n(upper.data(), q * (q + 1), 0.0);
  kernels().compress(rows, {rows.x, 0, a.cols}, upper.data());
  for (Index i = 0; i < q; ++i) {
    for (Index j = i; j < q; ++j) c(j, i) = upper[i * (q + 1) + j];
  }
}

}  // namespace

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

// Writes T. Reversing the rows and columns of an upper-triangular factor makes it lower-triangular.
// The user is scaled by a power of 2, which is exact, so that no square in the factorisation
// underflows.
void Contraction::factorise(const double* model, const VectorView& user) {
  const Index d = user.size * q_;
  poll(static_cast<double>(d) * update_cost(q_));
  double largest = limit::underflow;
  for (Index k = 0; k < user.size; ++k) largest = std::max(largest, std::abs(user[k]));
  const double scale = std::ldexp(1.0, std::ilogb(largest));
  const Scratch<> scaled(user.size);
  for (Index k = 0; k < user.size; ++k) scaled[k] = user[k] * (1 / scale);

  const Scratch<> values(padded(q_) * padded(d));
  const Panels columns{values.data(), padded(d)};
  kernels().contract(model, {scaled.data(), user.size}, q_, columns);
  const ScratchPanels factor(q_, padded(q_));
  if (!factorise_by_products(columns, q_, factor)) factorise_by_reflections(columns, q_, factor);
  for (Index i = 0; i < q_; ++i) {
    double* row = &model_[entry(q_, i, 0)];
    for (Index j = 0; j <= i; ++j) row[j * panel] = scale * factor(q_ - 1 - j, q_ - 1 - i);
  }
}

double Contraction::max_width(Index items) const {
  const auto q = static_cast<double>(q_);
  const double scan_cost = static_cast<double>(items) * score_cost(q_);
  // The O(q³) bound is dear, and gains little if the O(q²) one is near a lower bound.
  constexpr double min_scans = 8, near = 1.3;
  double norm = max_width_bound(model_.data(), q_);
  if (scan_cost > min_scans * max_width_cost(q_) && norm > near * max_diagonal(model_.data(), q_)) {
    norm = detail::max_width(model_.data(), q_);
  }
  return norm * (1 + (q + 1) * rounding_allowance(q_, 0)) + limit::tiny_norm;
}

}  // namespace linucb::detail
