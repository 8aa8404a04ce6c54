// Pseudo-observations. A model's rows are gone once it has learned them. But Σcxxᵀ and Σcxy hold
// all that they say, and at most d other rows have the same sums. With those, a model can be merged
// into another, or be built again on another prior.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "model/coupling.hpp"

namespace linucb::detail {

// Rows of weight 1. Each is a column of the matrices.
struct PseudoRows {
  Eigen::MatrixXd x;
  Eigen::VectorXd y;
  Eigen::MatrixXd shared{};  // for an arm of the hybrid model, s, with the arm's Σcxsᵀ

  Batch batch() const { return {{x.data(), x.cols(), x.rows()}, {y.data(), y.size()}}; }
  // y − ⟨x, μ⟩.
  Eigen::VectorXd errors(const Prior& prior) const;
};

// The pseudo-observations of a whole hybrid model.
struct CoupledRows {
  std::vector<PseudoRows> arms;
  PseudoRows rest{};       // rows of shared features alone
  double unexplained = 0;  // the squared errors that none of these rows holds
};

// The d rows (Lᵀ | Lᵀθ̂) of a mature model, which stand for its data and its prior.
PseudoRows posterior_rows(const Estimator& model);
// Rows that stand for a model's data alone. This takes O(d³), or O(td) for a young model with t
// rows. What the rounding of V hides is left out.
PseudoRows data_rows(const Estimator& model);
CoupledRows data_rows(const Coupling& coupling, Span<const Estimator> arms);

}  // namespace linucb::detail
