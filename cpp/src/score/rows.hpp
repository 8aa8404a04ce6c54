#pragma once

#include "base/errors.hpp"
#include "score/scorer.hpp"

namespace linucb::detail {

// Scores the rows of a matrix under one model. For means, only θ is read.
struct RowScorer {
  Factors model;
  double radius;
  Quantity quantity;
  const MatrixView& arms;
  const std::uint32_t* listed = nullptr;  // the rows to score, if not all of them
  Index rows = arms.rows;                 // how many are to be scored

  static constexpr Index grain = widest_tile;

  // A scorer of just these rows of the matrix.
  RowScorer only(Span<const std::uint32_t> some) const {
    return {model, radius, quantity, arms, some.data, some.size};
  }

  Index size() const { return rows; }
  const std::uint32_t* picks() const { return listed; }
  // Whether a score takes only O(d): it is a mean, or the model is blank.
  bool is_linear() const {
    return quantity == Quantity::mean || (model.diagonal && !model.is_young());
  }
  double cost() const {
    if (is_linear()) return 2 * dot_cost(arms.cols);
    const double of_gains = model.is_young() ? young_cost(arms.cols, model.gains.cols) : 0;
    return of_gains + (model.diagonal ? 0 : score_cost(arms.cols));
  }

  void score(Index first, Index count, double* out) const {
    const Rows block{arms, first, count, listed};
    alignas(64) double means[block_rows];
    alignas(64) double widths[block_rows];
    poll(static_cast<double>(count) * cost());
    if (quantity == Quantity::mean) {
      kernels().score({&model.theta, 1}, block, {means});
    } else if (model.is_young()) {
      kernels().score_young(model, block, {means, widths});
    } else {
      kernels().score({&model.model, 1}, block, {means, widths, 0, model.diagonal});
    }
    // The score is base + factor·extra.
    const double* base = quantity == Quantity::width ? widths : means;
    const double* extra = quantity == Quantity::ucb ? widths : base;
    const double factor = quantity == Quantity::ucb ? radius : 0;
    if (!kernels().combine(base, extra, count, factor, out)) fail_not_finite("arms", arms);
  }
};

}  // namespace linucb::detail
