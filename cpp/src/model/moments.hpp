#pragma once

#include <Eigen/Core>

#include "base/memory.hpp"
#include "kernels/kernels.hpp"
#include "model/prior.hpp"

namespace linucb::detail {

// What some rows add to a ridge regression: G = Σcxxᵀ and h = Σcxy. Both have the padded dimension.
class Moments {
 public:
  explicit Moments(Index dim);  // of no rows

  // Adds some rows of a batch. The bits do not depend on the number of threads.
  void add(const Batch& batch, const Rows& rows);
  // G += share·P and h += share·Pμ, for a share of at least 0.
  void add(const Prior& prior, double share);
  // G −= P and h −= Pμ.
  void subtract(const Prior& prior);

  // G, in the panels on and below the diagonal.
  Panels gram() const { return {values_.data(), n_}; }
  double* sums() const { return &values_[n_ * n_]; }  // h
  // Σ|c|xⱼ², with which the rounding errors of G's row and column j grow.
  double size(Index j) const { return gram()(j, j) + 2 * subtracted_[j]; }
  // The most additions that any term has gone through, which bounds its rounding error.
  Index terms() const { return terms_; }

 private:
  Index n_;
  Index terms_ = 0;
  Scratch<> values_;      // G, and then h
  Scratch<> subtracted_;  // the diagonal of what has been subtracted from G
};

// AAᵀ, by the kernels.
Eigen::MatrixXd outer_square(const Eigen::MatrixXd& a);

}  // namespace linucb::detail
