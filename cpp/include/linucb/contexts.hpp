#pragma once

#include "linucb/view.hpp"

namespace linucb {

// The input of one decision, or of a batch, for a policy with a model for each of K arms.
struct Contexts {
  MatrixView rows;       // count × d, or with `per_arm` (count·K) × d: K rows for each decision
  Index count = 1;       // the number of decisions
  bool batch = false;    // whether even a single decision follows the rules of a batch
  bool per_arm = false;  // whether each arm has a context of its own
  MatrixView shared{};   // (count·K) × shared_dim, for the hybrid model

  // One decision, or one for each row, in which all the arms have the same context.
  static Contexts one(const VectorView& context) { return {MatrixView::of_row(context)}; }
  static Contexts many(const MatrixView& contexts) { return {contexts, contexts.rows, true}; }

  // The same contexts, with the hybrid model's shared features.
  Contexts with_shared(const MatrixView& features) const {
    return {rows, count, batch, per_arm, features};
  }
};

}  // namespace linucb
