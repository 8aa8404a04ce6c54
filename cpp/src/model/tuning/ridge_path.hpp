#pragma once

#include <Eigen/Core>

namespace linucb::detail {

// How well the ridge regression of y on some rows Z fits, for any ridge λ. One reduction of ZZᵀ to
// a tridiagonal matrix takes O(r³) for r rows, and each λ then takes O(r).
class RidgePath {
 public:
  struct Point {
    double squares = 0;  // min ‖y − Zθ‖² + λ‖θ‖², which is λyᵀ(ZZᵀ + λI)⁻¹y
    double log_det = 0;  // log det(I + ZZᵀ/λ)
  };

  RidgePath() = default;  // of no rows
  RidgePath(const Eigen::MatrixXd& z, const Eigen::VectorXd& y);

  bool is_empty() const { return diagonal_.size() == 0; }
  Point at(double ridge) const;

 private:
  // The tridiagonal form of the matrix that has y as its first row and column, and ZZᵀ in the rest.
  // The reduction turns y into a multiple of a unit vector, so beside_[0] is ‖y‖².
  Eigen::VectorXd diagonal_;  // without the first entry
  Eigen::VectorXd beside_;    // the squares of the entries beside the diagonal
};

}  // namespace linucb::detail
