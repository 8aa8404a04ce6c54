#pragma once

#include "score/rows.hpp"
#include "search/norm_bound.hpp"

namespace linucb::detail {

// What one decision maximises over rows: mean + radius·width.
struct Objective {
  Factors model;
  double radius;
  double max_width = 0;  // ≥ ‖W‖₂; it is read only if there is a radius, and no `norm`
  // These two are set if the search may keep state for the model. Under UCB, `model` is that of the
  // mature `estimator`, and `norm` is its bound on ‖W‖₂. Under Thompson sampling, θ is a draw from
  // `estimator`, and `norm` is null.
  const Estimator* estimator = nullptr;
  NormBound* norm = nullptr;

  bool is_draw() const { return estimator != nullptr && norm == nullptr; }

  RowScorer scorer(const MatrixView& arms) const {
    return {model, radius, radius != 0 ? Quantity::ucb : Quantity::mean, arms};
  }

  // An upper bound on ‖W‖₂, for a search that may cost this many cycles if the bound is loose.
  double width_bound(double cycles) const {
    return radius != 0 && norm != nullptr ? norm->value_for(*estimator, cycles) : max_width;
  }
  // Tells `norm` of the cycles that a search spent, so that it is renewed when that pays.
  void charge(double cycles) const {
    if (radius != 0 && norm != nullptr) norm->charge(*estimator, cycles);
  }
};

}  // namespace linucb::detail
