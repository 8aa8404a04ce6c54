#include "model/tuning/ridge_path.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <utility>

#include "model/moments.hpp"

namespace linucb::detail {

RidgePath::RidgePath(const Eigen::MatrixXd& z, const Eigen::VectorXd& y) {
  const Index r = y.size();
  if (r == 0) return;
  Eigen::MatrixXd bordered = Eigen::MatrixXd::Zero(r + 1, r + 1);
  bordered.col(0).tail(r) = y;
  bordered.bottomRightCorner(r, r) = outer_square(z);
  const Eigen::Tridiagonalization<Eigen::MatrixXd> reduced(bordered);
  diagonal_ = reduced.diagonal().tail(r);
  beside_ = reduced.subDiagonal().cwiseAbs2();
}

// Elimination from the last row up. No pivot is below λ, but for rounding.
RidgePath::Point RidgePath::at(double ridge) const {
  double taken = 0;
  double logs = 0;
  double product = 1;
  for (Index i = diagonal_.size() - 1; i >= 0; --i) {
    const double pivot = ridge + std::max(0.0, diagonal_[i] - taken);
    taken = beside_[i] / pivot;
    product *= pivot / ridge;
    if (product > limit::max_value) logs += std::log(std::exchange(product, 1.0));
  }
  return {ridge * taken, logs + std::log(product)};
}

}  // namespace linucb::detail
