#include "model/coupling.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "base/sparse.hpp"
#include "model/panels.hpp"
#include "model/pseudo_rows.hpp"
#include "model/resolution.hpp"

namespace linucb::detail {

using Eigen::MatrixXd;
using Eigen::VectorXd;

void Coupling::predict(Index arm, const VectorView& x, double* out) const {
  const Scratch<> spare(dim);
  const MatrixView rows(regressions[arm].data(), shared.dim(), dim);
  kernels().dots({rows, 0, rows.rows}, contiguous(x, spare.data()), 0, out);
}

void Coupling::residual(Index arm, const VectorView& x, const VectorView& s, double* out) const {
  predict(arm, x, out);
  for (Index i = 0; i < shared.dim(); ++i) out[i] = s[i] - out[i];
}

void Coupling::correct(Index arm, double* theta) const {
  const auto b = MatrixXd::Map(regressions[arm].data(), dim, shared.dim());
  VectorXd::Map(theta, dim) -= b.lazyProduct(as_vector(shared.theta()));
}

// A ridge regression of s has no coefficient above √(Σc‖s‖²/λ). The rest is room for rounding.
void Coupling::require_loaded(const Prior& own) const {
  shared.require_loaded();
  const double most = 1 + 1000 * std::sqrt(shared.totals().features / own.ridge()) +
                      std::sqrt(squared_norm(blank_regression));
  for (const Buffer<double>& b : regressions) {
    if ((as_vector(b).array().abs() <= most).all()) continue;
    fail("impossible state: a coupling holds a NaN or a huge value");
  }
}

// The arm takes the row first. What it could not explain goes to the shared part, at a weight that
// is lower by as much as the arm was uncertain.
void Coupling::rotate(Index arm, Estimator& own, const VectorView& x, const VectorView& s, double y,
                      double weight) {
  const Index m = shared.dim();
  const Scratch<> left(m);
  const Scratch<> gain(dim);
  residual(arm, x, s, left.data());
  const Step step = own.rotate(x, y, weight, gain.data());
  MatrixXd::Map(regressions[arm].data(), dim, m).noalias() +=
      VectorXd::Map(gain.data(), dim) * VectorXd::Map(left.data(), m).transpose();
  const double weight_left = weight / (1 + step.variance);
  shared.rotate({left.data(), m}, step.error, weight_left);
  const Index one = shared.prior().whitening().intercept;  // the only entry of μ that may not be 0
  const double error = step.error - left[one] * shared.prior().mean()[one];
  unexplained = std::max(0.0, unexplained + weight_left * error * error);
}

void Coupling::rotate_checked(Index arm, Estimator& own, const VectorView& x, const VectorView& s,
                              double y, double weight) {
  if (own.may_refuse_rows() || shared.may_refuse_rows()) {
    const Scratch<> left(shared.dim());
    residual(arm, x, s, left.data());
    Resolution(y, weight).add(own, x).add(shared, {left.data(), shared.dim()}, s).require();
  }
  rotate(arm, own, x, s, y, weight);
}

// Adds `share` times the arm's prior. A row of that prior has the s that a blank arm predicts.
void Coupling::rotate_prior(Index arm, Estimator& own, double share) {
  const Scratch<> x(dim);
  const Scratch<> s(shared.dim());
  const MatrixView blank(blank_regression.data(), shared.dim(), dim);
  for (Index j = 0; j < dim; ++j) {
    const auto [y, weight] = own.prior().row(j, x.data());
    kernels().dots({blank, 0, blank.rows}, x.data(), 0, s.data());
    rotate(arm, own, {x.data(), dim}, {s.data(), shared.dim()}, y, share * weight);
  }
}

void Coupling::learn(Index arm, Estimator& own, const Batch& batch, const MatrixView& s, Index i,
                     const VectorView& shares) {
  const Batch common{s, batch.rewards, batch.weights};
  own.count(batch, {batch.x, i, 1}, row_totals(batch, i, "x"), shares);
  shared.count(common, {s, i, 1}, row_totals(common, i, "shared"), shares);
  const RowReader read_x(batch.x);
  const RowReader read_s(s);
  const double weight = batch.weight(i);
  if (weight > 0) rotate_checked(arm, own, read_x(i), read_s(i), batch.rewards[i], weight);
}

// As in Estimator::merge, the other's posterior is added, and then one prior is subtracted.
void Coupling::merge(Index arm, Estimator& own, const Coupling& other, Index their_arm,
                     const Estimator& theirs) {
  own.count(theirs);
  if (theirs.totals().features == 0) return;
  std::vector<double> s(shared.dim());
  const PseudoRows rows = posterior_rows(theirs);
  for (Index j = 0; j < dim; ++j) {
    other.predict(their_arm, rows.x.col(j), s.data());
    rotate_checked(arm, own, rows.x.col(j), s, rows.y[j], 1);
  }
  rotate_prior(arm, own, -1);
  own.require_merged();
}

void Coupling::clear(Index arm) noexcept {
  std::copy(blank_regression.begin(), blank_regression.end(), regressions[arm].begin());
}

void Coupling::forget(double keep, Span<Estimator> arms) {
  const auto forget_stage = [&](double stage) {
    shared.forget(stage);
    unexplained = flushed(stage * unexplained);
    for (Index arm = 0; arm < arms.size; ++arm) {
      for (double& value : regressions[arm]) value = flushed(value);
      if (stage == 0) clear(arm);
      if (stage == 0 || arms[arm].totals().features == 0) {  // the arm is blank
        arms[arm].forget(stage);
      } else {
        arms[arm].scale(stage);
        rotate_prior(arm, arms[arm], 1 - stage);
      }
    }
  };
  keep == 0 ? forget_stage(0) : in_stages(keep, forget_stage);
}

// In the arms' prior, the row at the centre of x has the centre of s for its shared features. So a
// blank arm predicts that centre from its intercept.
void Coupling::centre_on(const Prior& own) {
  std::fill(blank_regression.begin(), blank_regression.end(), 0.0);
  if (!own.is_centred()) return;
  const Index one = own.fit()->intercept;
  for (Index i = 0; i < shared.dim(); ++i) {
    blank_regression[i * dim + one] = shared.prior().fit()->centre[i] / own.fit()->centre[one];
  }
}

void Coupling::rebuild(Span<Estimator> arms, const CoupledRows& rows, const SharedPrior& own,
                       const SharedPrior& of_shared) {
  shared.rebuild(of_shared, rows.rest.batch());
  unexplained = rows.unexplained + rows.rest.errors(*of_shared).squaredNorm();
  centre_on(*own);
  for (Index a = 0; a < arms.size; ++a) {
    const PseudoRows& data = rows.arms[a];
    arms[a].rebuild(own, {});
    regressions[a] = blank_regression;
    for (Index i = 0; i < data.y.size(); ++i) {
      rotate(a, arms[a], data.x.col(i), data.shared.col(i), data.y[i], 1);
    }
  }
}

}  // namespace linucb::detail
