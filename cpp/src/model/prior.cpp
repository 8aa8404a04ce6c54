#include "model/prior.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "model/panels.hpp"

namespace linucb::detail {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

std::string shape_of(const SharedArray& array) {
  const std::string cols = std::to_string(array.matrix().cols);
  if (!array.is_matrix()) return "(" + cols + ",)";
  return "(" + std::to_string(array.matrix().rows) + ", " + cols + ")";
}

std::vector<double> checked_mean(Index d, const std::optional<SharedArray>& given) {
  if (!given) return std::vector<double>(d);
  if (given->is_matrix() || given->matrix().cols != d) {
    fail("prior_mean must have shape (", d, ",), got ", shape_of(*given));
  }
  for (const double value : given->values()) {
    if (!std::isfinite(value)) fail("prior_mean must be finite, got ", Shown{value});
    require_between("each entry of prior_mean", value, -limit::max_mean, limit::max_mean);
  }
  return given->values();
}

std::vector<double> checked_diagonal(Index d, const SharedArray& precision) {
  const MatrixView p = precision.matrix();
  if (p.cols != d || (precision.is_matrix() && p.rows != d)) {
    fail("prior_precision must have shape (", d, ",) or (", d, ", ", d, "), got ",
         shape_of(precision));
  }
  require_finite("prior_precision", p);
  std::vector<double> diagonal(d);
  for (Index j = 0; j < d; ++j) {
    const double value = p.row(precision.is_matrix() ? j : 0)[j];
    if (value <= 0) {
      fail("prior_precision must be positive definite, but entry ", j, " of its diagonal is ",
           value);
    }
    diagonal[j] = require_between("the diagonal of prior_precision", value, limit::min_ridge,
                                  limit::max_value);
  }
  return diagonal;
}

// The precision's diagonal is positive, so any further entry that is not 0 lies off it.
bool has_off_diagonal_entry(const SharedArray& precision) {
  const std::vector<double>& values = precision.values();
  const auto is_nonzero = [](double value) { return value != 0; };
  return std::count_if(values.begin(), values.end(), is_nonzero) > precision.matrix().cols;
}

// A matrix that was computed, as an inverse often is, is symmetric only to rounding.
MatrixXd symmetric_part(const SharedArray& precision) {
  const Index d = precision.matrix().cols;
  const auto p = MatrixXd::Map(precision.values().data(), d, d).transpose();
  for (Index i = 0; i < d; ++i) {
    for (Index j = 0; j < i; ++j) {
      if (std::abs(p(i, j) - p(j, i)) <= limit::asymmetry * std::sqrt(p(i, i) * p(j, j))) continue;
      fail("prior_precision must be symmetric, got ", p(i, j), " in row ", i, ", column ", j,
           " and ", p(j, i), " in row ", j, ", column ", i);
    }
  }
  return (p + p.transpose()) / 2;
}

double largest_eigenvalue(const MatrixXd& symmetric) {
  return Eigen::SelfAdjointEigenSolver<MatrixXd>(symmetric, Eigen::EigenvaluesOnly)
      .eigenvalues()
      .maxCoeff();
}

}  // namespace

Prior::Prior(Index dim, std::optional<double> ridge, PriorSettings given)
    : dim_(dim), given_(std::move(given)), mean_(checked_mean(dim, given_.mean)), roots_(dim) {
  const std::optional<SharedArray>& precision = given_.precision;
  diagonal_ = precision ? checked_diagonal(dim, *precision) : std::vector(dim, ridge.value());
  if (precision && has_off_diagonal_entry(*precision)) {
    take_matrix(*precision);
  } else {
    take_diagonal();
  }
}

void Prior::take_diagonal() {
  scales_.resize(dim_);
  for (Index j = 0; j < dim_; ++j) {
    roots_[j] = std::sqrt(diagonal_[j]);
    scales_[j] = 1 / roots_[j];
  }
  offsets_.resize(dim_);
  ridge_ = as_vector(diagonal_).minCoeff();
  max_eigenvalue_ = as_vector(diagonal_).maxCoeff();
  max_width_ = 1 / std::sqrt(ridge_);
}

void Prior::take_matrix(const SharedArray& precision) {
  const MatrixXd p = symmetric_part(precision);
  const Eigen::LLT<MatrixXd> cholesky(p);
  const MatrixXd lower = cholesky.matrixL();
  const MatrixXd inverse = cholesky.matrixL().solve(MatrixXd::Identity(dim_, dim_));
  const MatrixXd covariance = inverse.transpose() * inverse;
  // Σ Pⱼⱼ(P⁻¹)ⱼⱼ says how near P is to a singular matrix, whatever the features' scales.
  const double inflation = p.diagonal().dot(covariance.diagonal());
  if (cholesky.info() != Eigen::Success || !(inflation <= limit::max_inflation)) {
    fail(
        "prior_precision must be positive definite, but it has an eigenvalue that is negative, or "
        "0 to within rounding; add a multiple of the identity");
  }
  lower_.assign(lower.data(), lower.data() + lower.size());
  inverse_.assign(inverse.data(), inverse.data() + inverse.size());
  VectorXd::Map(roots_.data(), dim_) = lower.diagonal();
  // The least eigenvalue comes from the inverse, where it is the largest and so is accurate.
  ridge_ = require_between("the least eigenvalue of prior_precision",
                           1 / largest_eigenvalue(covariance), limit::min_ridge, limit::max_value);
  max_eigenvalue_ = largest_eigenvalue(p);
  // A model starts from the computed inverse, and forgetting takes it towards the exact one. They
  // differ by at most d·ε·‖|L₀⁻¹||L₀|‖ of their norm. The second term is for the eigenvalue.
  const auto d = static_cast<double>(dim_);
  const double error = d * std::numeric_limits<double>::epsilon() * (std::sqrt(d * inflation) + d);
  max_width_ = (1 + 2 * error) / std::sqrt(ridge_);
}

void Prior::write(double* model) const {
  std::copy(mean_.begin(), mean_.end(), model);
  for (Index j = 0; j < dim_; ++j) {
    model[entry(dim_, j, j)] = 1 / roots_[j];
    if (inverse_.empty()) continue;
    for (Index i = j + 1; i < dim_; ++i) model[entry(dim_, i, j)] = inverse_[j * dim_ + i];
  }
  if (is_centred()) write_centred(model);
}

Prior::Row Prior::row(Index j, double* x) const {
  if (!lower_.empty()) {
    std::copy_n(&lower_[j * dim_], dim_, x);
    return {as_vector({x, dim_}).dot(as_vector(mean_)), 1};
  }
  if (fit_ && j == fit_->intercept) {
    std::copy_n(fit_->centre.data(), dim_, x);
    return {fit_->level, fit_->precisions[j]};
  }
  std::fill_n(x, dim_, 0.0);
  x[j] = 1;
  return {mean_[j], diagonal_[j]};
}

Whitening Prior::whitening() const {
  return {scales_.data(), offsets_.data(), is_centred() ? fit_->intercept : 0};
}

void Prior::whiten(double* vectors, Index count) const {
  auto all = MatrixXd::Map(vectors, dim_, count);
  if (!lower_.empty()) {
    all = MatrixXd::Map(inverse_.data(), dim_, dim_) * all;
    return;
  }
  const Index intercept = whitening().intercept;
  for (auto x : all.colwise()) {
    const double one = x[intercept];
    x = (x - one * as_vector(offsets_)).cwiseProduct(as_vector(scales_));
  }
}

void Prior::colour(double* vectors, Index count) const {
  auto all = MatrixXd::Map(vectors, dim_, count);
  if (!lower_.empty()) {
    all = MatrixXd::Map(lower_.data(), dim_, dim_) * all;
    return;
  }
  const Index intercept = whitening().intercept;
  for (auto z : all.colwise()) {
    const double one = z[intercept] / scales_[intercept];
    z = z.cwiseQuotient(as_vector(scales_)) + one * as_vector(offsets_);
  }
}

double Prior::quadratic_form(Span<const double> u) const {
  if (lower_.empty()) return as_vector(diagonal_).dot(as_vector(u).cwiseAbs2());
  const auto lower = MatrixXd::Map(lower_.data(), dim_, dim_);
  return lower.transpose().lazyProduct(as_vector(u)).squaredNorm();
}

std::vector<double> Prior::precision() const {
  std::vector<double> values(dim_ * dim_);
  auto p = MatrixXd::Map(values.data(), dim_, dim_);
  VectorXd x(dim_);
  for (Index i = 0; i < dim_; ++i) {
    const double weight = row(i, x.data()).weight;
    for (Index j = 0; j < dim_; ++j) {
      if (x[j] != 0) p.col(j) += weight * (x[j] * x);
    }
  }
  return values;
}

double Prior::surcharge_for(int k) { return k > 0 ? 2 * std::log(k * (k + 1.0)) : 0; }

void Prior::set_doublings(int k) {
  doublings_ = k;
  rise_ = std::ldexp(1, k);
  surcharge_ = surcharge_for(k);
}

// −2 Σ log(L₀ᵢᵢ·Wᵢᵢ), with a logarithm only when the product nears underflow.
double Prior::log_det_ratio(const double* model, Index stride) const {
  double logs = 0;
  double product = 1;
  for (Index i = 0; i < dim_; ++i) {
    product *= roots_[i] * model[entry(dim_, i, i) * stride];
    if (product < 1 / limit::max_total) logs += std::log(std::exchange(product, 1.0));
  }
  return std::max(0.0, -2 * (logs + std::log(product)));
}

bool Prior::equals(const Prior& other) const {
  return !fit_ && !other.fit_ && other.diagonal_ == diagonal_ && other.lower_ == lower_ &&
         other.mean_ == mean_;
}

void Prior::require_same(const Prior& other) const {
  if (other.dim_ != dim_) fail("other must have dim=", dim_, ", got ", other.dim_);
  if (fit_.has_value() != other.fit_.has_value()) {
    fail(
        "other must have the same prior, but only one of the two policies tunes itself; give both "
        "the same settings");
  }
  if (is_ridge() && other.is_ridge() && other.ridge_ != ridge_) {
    fail("other must have the same ridge, ", ridge_, ", got ", other.ridge_,
         "; one that follows theta_bound counts as it was at first");
  }
  if (other.diagonal_ != diagonal_ || other.lower_ != lower_) {
    fail("other must have the same prior, but its prior_precision differs");
  }
  if (other.mean_ != mean_) fail("other must have the same prior, but its prior_mean differs");
}

}  // namespace linucb::detail
