#pragma once

#include "base/memory.hpp"
#include "kernels/kernels.hpp"
#include "model/prior.hpp"

namespace linucb::detail {

// What some rows add to a ridge regression: G = Σcxxᵀ and h = Σcxy. Both have the padded dimension.
class Moments {
 public:
  // Those of some rows of a batch. The bits do not depend on the number of threads.
  Moments(const Batch& batch, const Rows& rows);
  // Those of the d rows that a source gives to its sink, with weights of at least 0.
  using Source = std::function<void(const RowSink&)>;
  Moments(Index dim, const Source& source);
  Moments(Index dim, const Source& added, const Source& subtracted);

  // G, in the panels on and below the diagonal.
  Panels gram() const { return {values_.data(), n_}; }
  double* sums() const { return &values_[n_ * n_]; }  // h
  // Σ|c|xⱼ², with which the rounding errors of G's row and column j grow.
  double size(Index j) const { return gram()(j, j) + 2 * taken_[j]; }
  // The most terms of any one sum, or of a sum of such sums.
  Index terms() const { return terms_; }

 private:
  explicit Moments(Index dim);
  void add(const Batch& batch, const Rows& rows);

  Index n_;
  Index terms_ = 0;
  Scratch<> values_;  // G, and then h
  Scratch<> taken_;   // the diagonal of what has been subtracted from G
};

}  // namespace linucb::detail
