#include "model/evidence.hpp"

#include <algorithm>
#include <cmath>

#include "base/interrupt.hpp"
#include "model/moments.hpp"

namespace linucb::detail {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// The sums over a model's rows, in the coordinates z in which its prior is the identity. There the
// features are centred and scaled, so a product of rows keeps its accuracy.
struct Sums {
  MatrixXd gram;      // Σczzᵀ
  MatrixXd products;  // Σcz(y − ⟨x, μ⟩), and then the same for each shared feature
  VectorXd sizes;     // the diagonal of V, with which the rounding errors of `gram` grow
};

// With Z the whitened L, they are ZZᵀ − I and ZLᵀ(θ̂ − μ).
Sums sums_of(const Estimator& model, const MatrixXd& regression) {
  const Index d = model.dim();
  MatrixXd z(d, d);
  model.write_cholesky(z.data());
  MatrixXd moved(d, 1 + regression.cols());
  moved.col(0) = VectorXd::Map(model.model(), d) - VectorXd::Map(model.prior().mean().data(), d);
  moved.rightCols(regression.cols()) = regression;
  moved = z.transpose() * moved;
  model.prior().whiten(z.data(), d);
  Sums sums{outer_square(z), z * moved, z.rowwise().squaredNorm()};
  sums.gram.diagonal().array() -= 1;
  return sums;
}

// Cholesky's method with pivots, which stops where only rounding errors are left. A diagonal entry
// that has turned negative shows how large those are.
Evidence rows_of(const Sums& sums, const Estimator& model) {
  const Index d = model.dim();
  const auto most = static_cast<Index>(std::min(model.totals().rows, static_cast<double>(d)));
  MatrixXd z(d, most);
  MatrixXd targets(most, sums.products.cols());
  VectorXd left = sums.gram.diagonal();
  Index rank = 0;
  for (Index j = 0; rank < most; ++rank) {
    poll(static_cast<double>(d * rank));
    const auto shares = left.cwiseQuotient(sums.sizes);
    if (!(shares.maxCoeff(&j) > std::max(limit::least_pivot, -shares.minCoeff()))) break;
    const double root = std::sqrt(left[j]);
    const VectorXd earlier = z.row(j).head(rank);
    z.col(rank) = (sums.gram.col(j) - z.leftCols(rank) * earlier) / root;
    targets.row(rank) = (sums.products.row(j) - earlier.transpose() * targets.topRows(rank)) / root;
    left -= z.col(rank).cwiseAbs2();
    left[j] = 0;
  }
  Evidence rows{z.leftCols(rank), targets.col(0).head(rank),
                targets.topRightCorner(rank, targets.cols() - 1).transpose()};
  model.prior().colour(rows.x.data(), rank);
  rows.y += rows.x.transpose() * VectorXd::Map(model.prior().mean().data(), d);
  return rows;
}

}  // namespace

VectorXd Evidence::errors(const Prior& prior) const {
  return y - x.transpose() * VectorXd::Map(prior.mean().data(), prior.dim());
}

Evidence evidence_of(const Estimator& model) {
  const Index d = model.dim();
  if (!model.is_young()) return evidence_of(model, MatrixXd(d, 0));
  const History& history = model.history();
  Evidence rows{MatrixXd(d, length(history)), VectorXd(length(history))};
  for (Index i = 0; i < length(history); ++i) {
    const double scale = std::sqrt(history[i].weight);
    rows.x.col(i) = scale * VectorXd::Map(history[i].x.get(), d);
    rows.y[i] = scale * history[i].reward;
  }
  return rows;
}

Evidence evidence_of(const Estimator& arm, const MatrixXd& regression) {
  if (arm.totals().features > 0) return rows_of(sums_of(arm, regression), arm);
  return {MatrixXd(arm.dim(), 0), VectorXd(), MatrixXd(regression.cols(), 0)};
}

Evidence evidence_without(const Estimator& shared, const MatrixXd& less) {
  const Index m = shared.dim();
  Sums sums = sums_of(shared, MatrixXd(m, 0));
  MatrixXd half = less.topRows(m);
  shared.prior().whiten(half.data(), m + 1);
  sums.products -= half.col(m);
  MatrixXd whole = half.leftCols(m).transpose();
  shared.prior().whiten(whole.data(), m);
  sums.gram -= whole;
  return rows_of(sums, shared);
}

MatrixXd outer_square(const MatrixXd& a) {
  const double zero = 0;
  const Batch columns{{a.data(), a.cols(), a.rows()}, {&zero, a.cols(), 0}};
  const Moments moments(columns, {columns.x, 0, a.cols()});
  const Panels lower = moments.gram();
  return MatrixXd::NullaryExpr(
      a.rows(), a.rows(), [&](Index i, Index j) { return lower(std::max(i, j), std::min(i, j)); });
}

}  // namespace linucb::detail
