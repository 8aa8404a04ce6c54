// Observations, and the checks on them. All are made before anything is learned.
#pragma once

#include <algorithm>

#include "linucb/view.hpp"

namespace linucb::detail {

// What decays under forgetting is set to zero long before it could become a slow denormal.
inline double flushed(double value, double least = 1e-200) {
  return value < least && value > -least ? 0 : value;
}

[[noreturn]] void fail_overflow(const char* subject, const char* term, double sum, double limit);

// Sums over the rows (x, y) of weight c that a model has learned.
struct Totals {
  double rows = 0;
  double weight = 0;    // Σc
  double features = 0;  // Σc‖x‖²
  double rewards = 0;   // Σcy²
  double longest = 0;   // max ‖x‖²

  void add(const Totals& more) {
    rows += more.rows;
    weight += more.weight;
    features += more.features;
    rewards += more.rewards;
    longest = std::max(longest, more.longest);
  }
  void scale(double keep);

  // Throws if a model with this ridge could overflow on adding `more`. Within the limit every t of
  // the update is at most 1e150, and ‖θ̂‖ at most 1e75.
  void admit(const Totals& more, double ridge) const {
    const auto require = [](const char* subject, const char* term, double sum, double limit) {
      if (!(sum <= limit)) fail_overflow(subject, term, sum, limit);
    };
    const double limit = 1e150 * std::min(1.0, ridge);
    require("the features are", "weight·‖x‖²", features + more.features, limit);
    require("reward is", "weight·reward²", rewards + more.rewards, limit);
    require("weight is", "weight", weight + more.weight, 1e150);
  }
};

// Observations: row i is (x.row(i), rewards[i]) with weight weights[i], or 1 if there are none.
struct Batch {
  MatrixView x;
  VectorView rewards;
  VectorView weights;

  // One row. It borrows the two numbers.
  static Batch of_row(const VectorView& x, const double& reward, const double& weight) {
    return {MatrixView::of_row(x), {&reward, 1}, {&weight, 1}};
  }

  double weight(Index i) const { return weights.values.data != nullptr ? weights[i] : 1.0; }
};

// Checks the shapes and every value of a batch, and returns its totals.
Totals survey(const Batch& batch, Index dim, const char* name);
// The totals of row i, once `require_shapes` has passed.
Totals survey_row(const Batch& batch, Index i, const char* name);
// The same for every row.
void survey_each(const Batch& batch, const char* name, Totals* out);
void require_shapes(const Batch& batch, Index dim, const char* name);

}  // namespace linucb::detail
