// What an estimator works out from its θ̂ and W.
#include <Eigen/Core>
#include <algorithm>

#include "base/interrupt.hpp"
#include "kernels/costs.hpp"
#include "model/estimator.hpp"
#include "model/panels.hpp"

namespace linucb::detail {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

MatrixXd lower_factor(const Estimator& estimator) {
  MatrixXd l(estimator.dim(), estimator.dim());
  estimator.write_cholesky(l.data());
  return l;
}

std::vector<double> by_rows(const MatrixXd& matrix) {
  std::vector<double> values(matrix.size());
  MatrixXd::Map(values.data(), matrix.cols(), matrix.rows()) = matrix.transpose();
  return values;
}

}  // namespace

double Estimator::theta_norm() const { return as_vector(theta()).norm(); }

bool Estimator::is_diagonal() const {
  for (Index i = 1; i < dim_; ++i) {
    if (!factor_row(model(), dim_, i).head(i).isZero(0)) return false;
  }
  return true;
}

// Lᵀ = I·W⁻ᵀ, a tile of rows at a time.
void Estimator::write_cholesky(double* l) const {
  const Index n = padded(dim_);
  const ScratchPanels w(n, n);
  const ScratchPanels upper(n, n);
  copy_factor(model(), dim_, w);
  for (Index i = 0; i < n; ++i) {
    upper(i, i) = 1;
    if (i >= dim_) w(i, i) = 1;
  }
  for (Index top = 0; top < n; top += widest_tile) {
    poll(widest_tile * score_cost(n));
    divide(upper, {top, std::min(n, top + widest_tile)}, top, w);
  }
  MatrixXd::Map(l, dim_, dim_) =
      MatrixXd::NullaryExpr(dim_, dim_, [&](Index i, Index j) { return upper(j, i); });
}

std::vector<double> Estimator::cholesky() const { return by_rows(lower_factor(*this)); }

std::vector<double> Estimator::gram() const {
  MatrixXd v = MatrixXd::Zero(dim_, dim_);
  v.selfadjointView<Eigen::Lower>().rankUpdate(lower_factor(*this));
  return by_rows(v.selfadjointView<Eigen::Lower>());
}

// ‖u‖ where Wᵀu = point − θ̂, by back substitution, a panel at a time.
double Estimator::distance(const VectorView& point) const {
  const Scratch<> space(dim_);
  copy(point, space.data());
  auto u = VectorXd::Map(space.data(), dim_);
  u -= as_vector(theta());
  for (Index top = padded(dim_) - panel; top >= 0; top -= panel) {
    const Index n = std::min(panel, dim_ - top);
    const auto w = factor_panel(model(), dim_, top);
    Column solved = Column::Zero();
    // By hand, since Eigen's solve waits for a division in each step and takes twice as long.
    for (Index r = n - 1; r >= 0; --r) {
      solved[r] = u[top + r] *= 1 / w(r, top + r);
      for (Index j = top + r - 1; j >= top; --j) u[j] -= w(r, j) * solved[r];
    }
    u.head(top) -= w.leftCols(top).transpose().lazyProduct(solved);
  }
  return u.norm();
}

void Estimator::offset_theta(const double* u, double scale, double* out) const {
  kernels().colour(model(), dim_, u, out);
  auto point = VectorXd::Map(out, dim_);
  point = as_vector(theta()) + scale * point;
}

}  // namespace linucb::detail
