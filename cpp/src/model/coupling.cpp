#include "model/coupling.hpp"

#include <Eigen/Core>
#include <algorithm>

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
  VectorXd::Map(theta, dim) -= b.lazyProduct(VectorXd::Map(shared.model(), shared.dim()));
}

void Coupling::resolve_and_rotate(Index arm, Estimator& own, const VectorView& x,
                                  const VectorView& s, double y, double weight) {
  if (own.is_in_doubt() || shared.is_in_doubt()) {
    const Scratch<> left(shared.dim());
    residual(arm, x, s, left.data());
    Resolution(y, weight).add(own, x).add(shared, {left.data(), shared.dim()}, s).require();
  }
  rotate(arm, own, x, s, y, weight);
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

void Coupling::add_prior(Index arm, Estimator& own, double share) {
  const Scratch<> s(shared.dim());
  const MatrixView blank(blank_regression.data(), shared.dim(), dim);
  const auto add = [&](const VectorView& x, double y, double c) {
    kernels().dots({blank, 0, blank.rows}, static_cast<const double*>(x.values.data), 0, s.data());
    rotate(arm, own, x, {s.data(), shared.dim()}, y, c);
  };
  own.prior().rows(share, std::cref(add));  // a reference, so that nothing is allocated
}

// As for one estimator: the rows of the other's factor go in, and then one prior comes out.
void Coupling::merge(Index arm, Estimator& own, const Coupling& other, Index their_arm,
                     const Estimator& theirs) {
  own.count(theirs);
  if (theirs.totals().features == 0) return;
  std::vector<double> s(shared.dim());
  theirs.factor_rows([&](const VectorView& x, double y, double weight) {
    other.predict(their_arm, x, s.data());
    resolve_and_rotate(arm, own, x, s, y, weight);
  });
  add_prior(arm, own, -1);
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
      if (stage == 0 || arms[arm].totals().features == 0) {  // it is blank
        arms[arm].forget(stage);
      } else {
        arms[arm].scale(stage);
        add_prior(arm, arms[arm], 1 - stage);
      }
    }
  };
  keep == 0 ? forget_stage(0) : in_stages(keep, forget_stage);
}

}  // namespace linucb::detail
