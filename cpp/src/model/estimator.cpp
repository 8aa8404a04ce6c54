#include "linucb/detail/estimator.hpp"

#include <algorithm>
#include <cmath>

#include "errors.hpp"
#include "kernels/kernels.hpp"
#include "memory.hpp"

namespace linucb::detail {
namespace {

// From this many rows on, it is cheaper to compress a batch to d rows before learning it.
Index blocked_from(Index d) { return 2 * d + 32; }

}  // namespace

void Estimator::require_room(Index dim, Index count, Index extra) {
  const auto doubles = static_cast<double>(model_size(require_dim("dim", dim)) + extra);
  require_memory("the model", (8 * doubles + 256) * static_cast<double>(count));
}

Estimator::Estimator(Index dim, double ridge) : dim_(dim), ridge_(ridge) {
  require_room(dim, 1);
  model_.resize(model_size(dim));
  reset();
}

Estimator::Estimator(Index dim, double ridge, const VectorView& model, const Totals& totals)
    : dim_(dim), ridge_(ridge), model_(model.size), totals_(totals) {
  copy(model, model_.data());
}

void Estimator::reset() {
  std::fill(model_.begin(), model_.end(), 0.0);
  for (Index i = 0; i < dim_; ++i) model_[entry(dim_, i, i)] = 1 / std::sqrt(ridge_);
  totals_ = {};
}

// −2 Σ log(√λ·Wᵢᵢ), with a logarithm only when the product nears underflow.
double log_det_ratio(const double* model, Index stride, Index dim, double ridge,
                     const Totals& totals) {
  if (totals.features == 0) return 0;
  const double root = std::sqrt(ridge);
  double logs = 0;
  double product = 1;
  for (Index i = 0; i < dim; ++i) {
    product *= root * model[entry(dim, i, i) * stride];
    if (product < 1e-150) logs += std::log(std::exchange(product, 1.0));
  }
  return std::max(0.0, -2 * (logs + std::log(product)));
}

double Estimator::log_det_ratio() const {
  return detail::log_det_ratio(model(), 1, dim_, ridge_, totals_);
}

// ‖u‖ where Wᵀu = point − θ̂, by back substitution, a panel at a time.
double Estimator::distance(const VectorView& point) const {
  thread_local Scratch<> space;
  double* rest = space.get(dim_);
  for (Index j = 0; j < dim_; ++j) rest[j] = point[j] - model_[j];
  double square = 0;
  for (Index top = padded(dim_) - panel; top >= 0; top -= panel) {
    const double* w = model() + entry(dim_, top, 0);
    double u[panel] = {};
    for (Index r = std::min(panel, dim_ - top) - 1; r >= 0; --r) {
      u[r] = rest[top + r] * (1 / w[(top + r) * panel + r]);
      square += u[r] * u[r];
      for (Index j = top + r - 1; j >= top; --j) rest[j] -= w[j * panel + r] * u[r];
    }
    for (Index j = 0; j < top; ++j, w += panel) {
      double even = 0;
      double odd = 0;
      for (Index r = 0; r < panel; r += 2) {
        even += w[r] * u[r];
        odd += w[r + 1] * u[r + 1];
      }
      rest[j] -= even + odd;
    }
  }
  return std::sqrt(square);
}

void Estimator::whiten(const double* x, double* out) const {
  kernels().whiten(model(), dim_, x, out);
}

void Estimator::unwhiten(const double* u, double* out) const {
  std::fill_n(out, dim_, 0.0);
  for (Index i = 0; i < dim_; ++i) {
    const double* w = model() + entry(dim_, i, 0);
    for (Index j = 0; j <= i; ++j) out[j] += w[j * panel] * u[i];
  }
}

Step Estimator::rotate(const VectorView& x, double y, double weight, double* gain) {
  const Step step = kernels().rotate(model_.data(), dim_, x, y, weight, gain);
  // θ̂ moved by Wᵀa·√c·error / (1 + ‖a‖²). The 1e-300 stands in for an underflowed square.
  const double stride = std::sqrt(std::abs(step.variance) + 1e-300) / (1 + step.variance);
  odometer_.path += std::abs(step.error) * std::sqrt(std::abs(weight)) * stride;
  ++odometer_.steps;
  return last_step_ = step;
}

void Estimator::learn(const Batch& batch, const Totals& more, const std::uint32_t* picks) {
  const Rows rows{batch.x, 0, static_cast<Index>(more.rows), picks};
  if (rows.count < blocked_from(dim_)) {
    for (Index i = 0; i < rows.count; ++i) {
      const double weight = batch.weight(rows[i]);
      if (weight > 0) rotate(batch.x.row(rows[i]), batch.rewards[rows[i]], weight);
    }
  } else {
    std::vector<double> factor(dim_ * (dim_ + 1));
    kernels().compress(batch, rows, factor.data());
    for (Index i = 0; i < dim_; ++i) {
      const double* row = &factor[i * (dim_ + 1)];
      rotate({row, dim_}, row[dim_], 1);
    }
  }
  count(more);
}

void Estimator::prior_rows(double share, const RowSink& sink) const {
  std::vector<double> unit(dim_);
  for (Index j = 0; j < dim_; ++j) {
    unit[j] = 1;
    sink(unit, 0, share * ridge_);
    unit[j] = 0;
  }
}

// V₁ + V₂ − λI. The prior comes out last, when at least twice as much is there.
void Estimator::merge(const Estimator& other) {
  admit(other.totals_);
  Estimator sum = *this;
  if (other.totals_.features > 0) {
    const auto add = [&](const VectorView& x, double y, double weight) {
      sum.rotate(x, y, weight);
    };
    other.factor_rows(add);
    prior_rows(-1, add);
    sum.require_merged();
  }
  sum.count(other.totals_);
  *this = std::move(sum);
}

void Estimator::require_merged() const {
  if (defect() != nullptr) {
    fail("other cannot be merged: the features are collinear and a ridge of ", ridge_,
         " is too small to tell them apart");
  }
}

void Estimator::scale(double keep) {
  const double stretch = 1 / std::sqrt(keep);
  for (Index i = 0; i < dim_; ++i) {
    double* w = &model_[entry(dim_, i, 0)];
    const double least = 1e-100 * w[i * panel];
    for (Index j = 0; j <= i; ++j) w[j * panel] = stretch * flushed(w[j * panel], least);
    model_[i] = flushed(model_[i]);
  }
  totals_.scale(keep);
}

void Estimator::forget(double keep) {
  if (keep == 0) {
    const double rows = totals_.rows;
    reset();
    totals_.rows = rows;
  } else if (totals_.features == 0) {  // V is the prior, which stays to the bit
    totals_.scale(keep);
  } else {
    in_stages(keep, [this](double stage) {
      scale(stage);
      prior_rows(1 - stage, [this](const VectorView& x, double y, double c) { rotate(x, y, c); });
    });
  }
}

void in_stages(double keep, const std::function<void(double)>& forget) {
  constexpr double least = 0x1p-6;
  while (keep < least) {
    forget(least);
    keep /= least;
  }
  if (keep < 1) forget(keep);
}

}  // namespace linucb::detail
