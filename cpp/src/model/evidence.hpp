// A model's rows are gone once it has learned them. But V − P and V(θ̂ − μ) hold all that they say,
// so at most d other rows say the same. With those, the model can be built again on another prior.
#pragma once

#include <Eigen/Core>

#include "model/estimator.hpp"

namespace linucb::detail {

// Rows of weight 1 with the Σcxxᵀ and Σcxy of a model's own. Each is a column of the matrices.
struct Evidence {
  Eigen::MatrixXd x;
  Eigen::VectorXd y;
  Eigen::MatrixXd shared{};  // the hybrid model's s, with the same Σcxsᵀ

  Batch batch() const { return {{x.data(), x.cols(), x.rows()}, {y.data(), y.size()}}; }
  // y − ⟨x, μ⟩.
  Eigen::VectorXd errors(const Prior& prior) const;
};

// The same for a whole hybrid model.
struct CoupledEvidence {
  std::vector<Evidence> arms;
  Evidence rest{};         // rows of shared features alone
  double unexplained = 0;  // the squared errors that none of these rows holds
};

// It takes O(d³), or for a young model O(td). What the rounding of V hides is left out.
Evidence evidence_of(const Estimator& model);
// For an arm of the hybrid model, with its Bᵀ less that of a blank arm. The result's `shared` is
// likewise less what a blank arm predicts.
Evidence evidence_of(const Estimator& arm, const Eigen::MatrixXd& regression);
// For the shared part of that model, without some rows (s, y − ⟨s, μ⟩) whose Gram matrix is `less`.
Evidence evidence_without(const Estimator& shared, const Eigen::MatrixXd& less);

// AAᵀ, by the kernels.
Eigen::MatrixXd outer_square(const Eigen::MatrixXd& a);

}  // namespace linucb::detail
