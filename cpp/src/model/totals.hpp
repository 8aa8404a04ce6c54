// Sums over observations, and the checks that they make possible before anything is learned.
#pragma once

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "kernels/kernels.hpp"

namespace linucb::detail {

// A value that decays under forgetting, or 0 once it is below `least`.
inline double flushed(double value, double least = limit::decayed) {
  return value < least && value > -least ? 0 : value;
}

[[noreturn]] void fail_overflow(const char* subject, const char* term, double sum, double most);

// Sums over rows (x, y) of weight c.
struct Totals {
  double rows = 0;
  double weight = 0;      // Σc
  double features = 0;    // Σc‖x‖²
  double rewards = 0;     // Σcy²
  double max_square = 0;  // max ‖x‖²

  void add(const Totals& more) {
    rows += more.rows;
    weight += more.weight;
    features += more.features;
    rewards += more.rewards;
    max_square = std::max(max_square, more.max_square);
  }
  void scale(double keep);

  // Throws if a model with this ridge could overflow on adding `more`. Within the limit every tᵢ of
  // rotate.hpp is at most 1e150, and ‖θ̂ − μ‖ at most 1e75·(1 + ‖μ‖).
  void check_overflow(const Totals& more, double ridge) const {
    const auto require = [](const char* subject, const char* term, double sum, double most) {
      if (!(sum <= most)) fail_overflow(subject, term, sum, most);
    };
    const double most = limit::max_total * std::min(1.0, ridge);
    require("the features are", "weight·‖x‖²", features + more.features, most);
    require("reward is", "weight·reward²", rewards + more.rewards, most);
    require("weight is", "weight", weight + more.weight, limit::max_total);
    if (rows + more.rows > limit::max_rows) fail("a model cannot count more than 2**62 rows");
  }
};

// The totals as a State holds them.
inline constexpr std::array saved_totals{&Totals::rows, &Totals::weight, &Totals::features,
                                         &Totals::rewards, &Totals::max_square};

// Rows that are already checked, one for each model. Model i learns row picks[i] of a batch's
// features, or without `picks` row i, with reward and weight number i.
struct CheckedRows {
  const Totals* totals;  // of each model's row
  const std::uint32_t* picks = nullptr;
  Step* steps = nullptr;  // if not null, it receives each model's Step

  Index row_of(Index model) const { return picks != nullptr ? picks[model] : model; }
};

// `name` is what an error calls the batch's features.
void require_shapes(const Batch& batch, Index dim, const char* name);
// These check the values of a batch whose shapes are right. They give the totals of row i, of each
// row, and of all the rows.
Totals row_totals(const Batch& batch, Index i, const char* name);
void row_totals(const Batch& batch, const char* name, Totals* out);
Totals batch_totals(const Batch& batch, const char* name);

}  // namespace linucb::detail
