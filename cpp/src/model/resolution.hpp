// Whether float64 can tell what a row teaches. If it cannot, the model would learn the rounding
// error, and predict wrongly for good. So the row is refused.
//
// An update is made of a = √c·Wx and of y − ⟨x, θ̂⟩. With the unit roundoff u, their errors are
// about e = u√c·|W||x| and u·⟨|x|, |θ̂|⟩. The first is large if huge features are collinear, and the
// second if a feature is far larger than it has been. A row passes if
//
//   ‖e‖ ≤ ‖a‖/32                           which moves a prediction by at most noise/1000;
//   ‖e[:i]‖ ≤ √(1 + ‖a[:i]‖²)/1024         for each i, as the rotations take a's entries in turn;
//   u·⟨|x|, |θ̂|⟩ ≤ the rewards' scale/1024.
#pragma once

#include "model/estimator.hpp"

namespace linucb::detail {

class Resolution {
 public:
  // Whether a row can fail in a model whose Σc‖x‖² is `features`. In any other model ‖e‖ passes,
  // since ‖|W||x|‖² ≤ d‖x‖²/λ and ‖Wx‖² ≥ ‖x‖²/‖V‖₂.
  static bool may_fail(double features, const Prior& prior) {
    return static_cast<double>(prior.dim()) * features > max_cancellation * prior.ridge();
  }

  Resolution(double reward, double weight) : weight_(weight), scale_(reward * reward) {}

  // Adds a model's part x of the row, which was computed from terms as large as `sizes`.
  Resolution& add(const Estimator& model, const VectorView& x, const VectorView& sizes);
  Resolution& add(const Estimator& model, const VectorView& x) { return add(model, x, x); }
  // Throws unless the row passes.
  void require() const;

 private:
  // 1/(1024u)² and 1/(32u)².
  static constexpr double max_cancellation = 0x1p86, max_total_cancellation = 0x1p96;

  double weight_;
  double signal_ = 0, terms_ = 0;  // ‖a‖² and ‖e/u‖²
  bool each_entry_passes_ = true;
  double mean_terms_ = 0;  // ⟨|x|, |θ̂|⟩
  double scale_;           // y², plus the mean of the earlier y², plus ‖θ̂‖² for a prior's mean
};

}  // namespace linucb::detail
