#include "model/young.hpp"

#include <cmath>

#include "base/interrupt.hpp"
#include "kernels/costs.hpp"
#include "model/estimator.hpp"
#include "model/panels.hpp"

namespace linucb::detail {
namespace {

using Eigen::VectorXd;

// whitened = Wx and out = WᵀWx. `whitened` has room for the padded dimension.
void whiten_and_colour(const Factors& factors, Index d, const double* x, double* whitened,
                       double* out) {
  if (const auto [scales, offsets, intercept] = factors.whitening; scales != nullptr) {
    double moved = 0;
    for (Index j = 0; j < d; ++j) {
      whitened[j] = scales[j] * (x[j] - offsets[j] * x[intercept]);
      out[j] = scales[j] * whitened[j];
      moved += offsets[j] * out[j];
    }
    out[intercept] -= moved;
    return;
  }
  if (!factors.diagonal) {
    kernels().whiten(factors.model, d, x, whitened);
    return kernels().colour(factors.model, d, whitened, out);
  }
  for (Index top = 0; top < d; top += panel) {
    const double* w = factors.model + entry(d, top, top);
    for (Index j = top; j < std::min(d, top + panel); ++j, w += panel + 1) {
      whitened[j] = *w * x[j];
      out[j] = *w * whitened[j];
    }
  }
}

// out += Gᵀy, in the padded dimension.
void add_gains(const Panels& gains, Index d, const double* y, double* out) {
  for (Index top = 0; top < d; top += panel) {
    Column::Map(out + top) += panel_of(gains, top).lazyProduct(VectorXd::Map(y, gains.cols));
  }
}

}  // namespace

YoungModel::YoungModel(const Estimator& blank, const Estimator& young, bool needs_factor)
    : writes_prior_(&young.prior() != &blank.prior() &&
                    (needs_factor || !young.prior().fit() || young.history().empty())),
      own_prior_(writes_prior_ ? model_size(blank.dim()) : 0),
      theta_(young.history().empty() ? 0 : padded(blank.dim())),
      gains_((padded(blank.dim()) + panel) * padded(length(young.history()))),
      factors_{blank.model(), blank.model(), young.prior().is_diagonal()} {
  const Index d = blank.dim();
  const Prior& prior = young.prior();
  const History& history = young.history();
  if (writes_prior_) {
    std::fill_n(own_prior_.data(), model_size(d), 0.0);
    prior.write(own_prior_.data());
    factors_.theta = factors_.model = own_prior_.data();
  }
  if (history.empty()) return;
  if (prior.fit()) {
    factors_ = {nullptr, needs_factor ? factors_.model : nullptr, true, {}, prior.whitening()};
  }
  const Index end = padded(d);
  const Index n = padded(length(history));
  poll(static_cast<double>(n) * (young_cost(d, n) + (factors_.diagonal ? 0 : update_cost(d))));

  // The rows of XW₀ᵀ, and the columns of P⁻¹Xᵀ with their errors below them.
  const ScratchPanels whitened(n, d);
  const Panels gains{gains_.data(), n};
  std::fill_n(gains.values, (end + panel) * n, 0.0);
  const Scratch<> z(end);
  const Scratch<> gain(end);
  std::fill(gain.data() + d, gain.data() + end, 0.0);
  for (Index i = 0; i < length(history); ++i) {
    const auto& [x, reward, weight] = history[i];
    const double scale = std::sqrt(weight);
    whiten_and_colour(factors_, d, x.get(), z.data(), gain.data());
    VectorXd::Map(&whitened(i, 0), d, Eigen::InnerStride<panel>()) =
        scale * as_vector({z.data(), d});
    for (Index top = 0; top < d; top += panel) {
      Column::Map(&gains(top, i)) = scale * Column::Map(&gain[top]);
    }
    const double mean = as_vector({x.get(), d}).dot(as_vector(prior.mean()));
    gains(end, i) = scale * (reward - mean);
  }

  const ScratchPanels factor(n, n);
  for (Index j = 0; j < n; j += panel) {
    kernels().multiply(factor, {j, n}, j, 1, whitened, whitened, {0, d});
  }
  for (Index i = 0; i < n; ++i) factor(i, i) += 1;
  factorise(factor);  // whose pivots are at least 1
  divide(gains, {0, end + panel}, 0, factor);

  double* innovations = z.data();  // z is free now, and n ≤ end
  for (Index i = 0; i < n; ++i) {
    log_det_ratio_ += 2 * std::log(std::max(1.0, factor(i, i)));
    innovations[i] = gains(end, i);
  }
  std::fill(std::copy_n(prior.mean().data(), d, theta_.data()), theta_.data() + end, 0.0);
  add_gains(gains, d, innovations, theta_.data());
  factors_.theta = theta_.data();
  factors_.gains = gains;
}

void apply_covariance(const Factors& model, Index d, const double* x, double* out) {
  const Scratch<> whitened(padded(d));
  std::fill(out + d, out + padded(d), 0.0);
  whiten_and_colour(model, d, x, whitened.data(), out);
  if (!model.is_young()) return;
  const Scratch<> space(model.gains.cols);
  auto overlaps = VectorXd::Map(space.data(), model.gains.cols).setZero();
  for (Index top = 0; top < d; top += panel) {
    overlaps -= panel_of(model.gains, top).transpose().lazyProduct(Column::Map(x + top));
  }
  add_gains(model.gains, d, overlaps.data(), out);
}

}  // namespace linucb::detail
