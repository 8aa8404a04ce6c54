#include "model/pseudo_rows.hpp"

#include <algorithm>
#include <cmath>

#include "base/interrupt.hpp"
#include "model/moments.hpp"
#include "model/panels.hpp"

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

// With Z the whitened L, the sums are ZZᵀ − I and ZLᵀ[θ̂ − μ, B]. B is `regression`: for an arm of
// the hybrid model, its Bₐ less that of a blank arm. For any other model it has no columns.
Sums sums_of(const Estimator& model, const MatrixXd& regression) {
  const Index d = model.dim();
  MatrixXd z(d, d);
  model.write_cholesky(z.data());
  MatrixXd moved(d, 1 + regression.cols());
  moved.col(0) = as_vector(model.theta()) - as_vector(model.prior().mean());
  moved.rightCols(regression.cols()) = regression;
  moved = z.transpose() * moved;
  model.prior().whiten(z.data(), d);
  Sums sums{outer_square(z), z * moved, z.rowwise().squaredNorm()};
  sums.gram.diagonal().array() -= 1;
  return sums;
}

// Rows with these sums, by Cholesky's method with pivots. It stops where only rounding errors are
// left. A diagonal entry that has turned negative shows how large those are.
PseudoRows rows_with(const Sums& sums, const Estimator& model) {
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
  PseudoRows rows{z.leftCols(rank), targets.col(0).head(rank),
                  targets.topRightCorner(rank, targets.cols() - 1).transpose()};
  model.prior().colour(rows.x.data(), rank);
  rows.y += rows.x.transpose() * as_vector(model.prior().mean());
  return rows;
}

// The data rows of a mature model. `regression` is as in `sums_of`.
PseudoRows rows_of(const Estimator& model, const MatrixXd& regression) {
  if (model.totals().features > 0) return rows_with(sums_of(model, regression), model);
  return {MatrixXd(model.dim(), 0), VectorXd(), MatrixXd(regression.cols(), 0)};
}

// The data rows of the hybrid's shared part, without some rows (s, y − ⟨s, μ⟩) whose Gram matrix is
// `less`.
PseudoRows rows_without(const Estimator& shared, const MatrixXd& less) {
  const Index m = shared.dim();
  Sums sums = sums_of(shared, MatrixXd(m, 0));
  MatrixXd half = less.topRows(m);
  shared.prior().whiten(half.data(), m + 1);
  sums.products -= half.col(m);
  MatrixXd whole = half.leftCols(m).transpose();
  shared.prior().whiten(whole.data(), m);
  sums.gram -= whole;
  return rows_with(sums, shared);
}

}  // namespace

VectorXd PseudoRows::errors(const Prior& prior) const {
  return y - x.transpose() * as_vector(prior.mean());
}

PseudoRows posterior_rows(const Estimator& model) {
  PseudoRows rows{MatrixXd(model.dim(), model.dim()), {}};
  model.write_cholesky(rows.x.data());
  rows.y = rows.x.transpose().lazyProduct(as_vector(model.theta()));
  return rows;
}

PseudoRows data_rows(const Estimator& model) {
  const Index d = model.dim();
  if (!model.is_young()) return rows_of(model, MatrixXd(d, 0));
  const History& history = model.history();
  PseudoRows rows{MatrixXd(d, length(history)), VectorXd(length(history))};
  for (Index i = 0; i < length(history); ++i) {
    const double scale = std::sqrt(history[i].weight);
    rows.x.col(i) = scale * as_vector({history[i].x.get(), d});
    rows.y[i] = scale * history[i].reward;
  }
  return rows;
}

// The shared part has learned the errors of each arm's regression, on that arm's rows and on the
// rows of its prior. Those errors depend on the arms' prior, so they are taken out of its sums.
CoupledRows data_rows(const Coupling& coupling, Span<const Estimator> arms) {
  const Estimator& shared = coupling.shared;
  const Index d = coupling.dim;
  const Index m = shared.dim();
  const auto blank = MatrixXd::Map(coupling.blank_regression.data(), d, m);
  CoupledRows all;
  MatrixXd left_over = MatrixXd::Zero(m + 1, m + 1);  // the Gram matrix of those errors
  for (Index a = 0; a < arms.size; ++a) {
    const Prior& prior = arms[a].prior();
    MatrixXd moved(d, m + 1);
    moved.leftCols(m) = MatrixXd::Map(coupling.regressions[a].data(), d, m) - blank;
    moved.col(m) = as_vector(arms[a].theta()) - as_vector(prior.mean());
    PseudoRows& rows = all.arms.emplace_back(rows_of(arms[a], moved.leftCols(m)));
    const Index r = rows.y.size();
    if (r == 0) continue;

    MatrixXd errors = MatrixXd::Zero(m + 1, r + d);
    errors.topLeftCorner(m, r) = rows.shared;
    errors.row(m).head(r) = rows.errors(prior);
    MatrixXd x(d, r + d);
    x << rows.x, MatrixXd::Identity(d, d);
    prior.colour(&x(0, r), d);
    errors -= moved.transpose() * x;
    errors.row(m) -= as_vector(shared.prior().mean()).transpose() * errors.topRows(m);
    left_over += outer_square(errors);
    rows.shared += blank.transpose() * rows.x;
  }
  all.rest = rows_without(shared, left_over);
  const double in_rest = all.rest.errors(shared.prior()).squaredNorm();
  all.unexplained = std::max(0.0, coupling.unexplained - left_over(m, m) - in_rest);
  return all;
}

}  // namespace linucb::detail
