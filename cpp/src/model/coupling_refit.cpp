// The hybrid model under another prior.
#include <algorithm>

#include "model/coupling.hpp"
#include "model/evidence.hpp"

namespace linucb::detail {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// The shared part has learned the errors of each arm's regression, on that arm's rows and on the
// rows of its prior. Those depend on the arms' prior, so they are taken out. The rest does not.
CoupledEvidence Coupling::evidence(Span<const Estimator> arms) const {
  const Index m = shared.dim();
  const auto first = MatrixXd::Map(blank_regression.data(), dim, m);
  CoupledEvidence all;
  MatrixXd left_over = MatrixXd::Zero(m + 1, m + 1);
  for (Index a = 0; a < arms.size; ++a) {
    const Prior& prior = arms[a].prior();
    MatrixXd moved(dim, m + 1);
    moved.leftCols(m) = MatrixXd::Map(regressions[a].data(), dim, m) - first;
    moved.col(m) = VectorXd::Map(arms[a].model(), dim) - VectorXd::Map(prior.mean().data(), dim);
    Evidence& rows = all.arms.emplace_back(evidence_of(arms[a], moved.leftCols(m)));
    const Index r = rows.y.size();
    if (r == 0) continue;

    MatrixXd errors = MatrixXd::Zero(m + 1, r + dim);
    errors.topLeftCorner(m, r) = rows.shared;
    errors.row(m).head(r) = rows.errors(prior);
    MatrixXd x(dim, r + dim);
    x << rows.x, MatrixXd::Identity(dim, dim);
    prior.colour(&x(0, r), dim);
    errors -= moved.transpose() * x;
    errors.row(m) -= VectorXd::Map(shared.prior().mean().data(), m).transpose() * errors.topRows(m);
    left_over += outer_square(errors);
    rows.shared += first.transpose() * rows.x;
  }
  all.rest = evidence_without(shared, left_over);
  all.unexplained =
      std::max(0.0, unexplained - left_over(m, m) - all.rest.errors(shared.prior()).squaredNorm());
  return all;
}

// The centre row of the arms' prior has the shared features' centre too. So a blank arm predicts
// that centre from its intercept.
void Coupling::centre_on(const Prior& own) {
  std::fill(blank_regression.begin(), blank_regression.end(), 0.0);
  if (!own.is_centred()) return;
  const Index one = own.fit()->intercept;
  for (Index i = 0; i < shared.dim(); ++i) {
    blank_regression[i * dim + one] = shared.prior().fit()->centre[i] / own.fit()->centre[one];
  }
}

void Coupling::rebuild(Span<Estimator> arms, const CoupledEvidence& rows, const SharedPrior& own,
                       const SharedPrior& of_shared) {
  shared.rebuild(of_shared, rows.rest.batch());
  unexplained = rows.unexplained + rows.rest.errors(*of_shared).squaredNorm();
  centre_on(*own);
  for (Index a = 0; a < arms.size; ++a) {
    const Evidence& evidence = rows.arms[a];
    arms[a].rebuild(own, {});
    regressions[a] = blank_regression;
    for (Index i = 0; i < evidence.y.size(); ++i) {
      rotate(a, arms[a], evidence.x.col(i), evidence.shared.col(i), evidence.y[i], 1);
    }
  }
}

}  // namespace linucb::detail
