#pragma once

#include <optional>

#include "linucb/arm_set.hpp"
#include "model/storage.hpp"
#include "score/contraction.hpp"
#include "score/rows.hpp"

namespace linucb::detail {

// A model as it scores the rows of an offer. A young model's factors are computed from its history.
// For crossed arms, the model is contracted to one of the items.
class RowModel {
 public:
  // The estimator is one of the storage's.
  RowModel(const Storage& storage, const Estimator& estimator, const Arms& arms, bool with_widths);
  // For means alone, under any θ.
  RowModel(const double* theta, const Arms& arms) : factors_{theta} { contract(arms); }

  const Factors& factors() const { return factors_; }
  const std::optional<Contraction>& contraction() const { return items_; }

 private:
  void contract(const Arms& arms) {
    if (arms.is_crossed()) {
      factors_ = items_.emplace(factors_, arms.user, arms.matrix.cols).factors();
    }
  }

  std::optional<YoungModel> young_;
  std::optional<Contraction> items_;
  Factors factors_{};
};

// Writes the quantity for each position of a matrix or a set. In a set without IDs, a retired row
// keeps its position, and so is scored too.
void score_arms(const Factors& model, Quantity quantity, double radius, const Arms& arms,
                double* out);

}  // namespace linucb::detail
