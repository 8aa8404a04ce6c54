#pragma once

#include "score/rows.hpp"
#include "search/norm_bound.hpp"

namespace linucb::detail {

// What one decision maximises over rows: mean + radius·width.
struct Objective {
  Factors model;
  double radius;
  double max_width = 0;  // ≥ ‖W‖₂, if there is a radius and no `norm`
  // The mature estimator whose model it is, with its bound, if the search may renew that. Without a
  // bound, θ is a draw from the estimator.
  const Estimator* estimator = nullptr;
  NormBound* norm = nullptr;

  bool is_draw() const { return estimator != nullptr && norm == nullptr; }

  RowScorer scorer(const MatrixView& arms) const {
    return {model, radius, radius != 0 ? Quantity::ucb : Quantity::mean, arms};
  }

  // NormBound::value_for and NormBound::charge, or without a `norm` the fixed bound and nothing.
  double widest(double cycles) const {
    return radius != 0 && norm != nullptr ? norm->value_for(*estimator, cycles) : max_width;
  }
  void charge(double cycles) const {
    if (radius != 0 && norm != nullptr) norm->charge(*estimator, cycles);
  }
};

}  // namespace linucb::detail
