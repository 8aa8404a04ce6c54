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

  static constexpr Index grain = widest_tile;

  Index size() const { return arms.rows; }
  // Whether a score takes O(d).
  bool is_linear() const {
    return quantity == Quantity::mean || (model.diagonal && !model.is_young());
  }
  double cost() const {
    if (is_linear()) return 2 * dot_cost(arms.cols);
    const double of_gains = model.is_young() ? young_cost(arms.cols, model.gains.cols) : 0;
    return of_gains + (model.diagonal ? 0 : score_cost(arms.cols));
  }

  void score(Index first, Index count, double* out) const { score({arms, first, count}, out); }
  void score(const Rows& rows, double* out) const {
    alignas(64) double means[block_rows];
    alignas(64) double widths[block_rows];
    poll(static_cast<double>(rows.count) * cost());
    if (quantity == Quantity::mean) {
      kernels().score({&model.theta, 1}, rows, {means});
    } else if (model.is_young()) {
      kernels().score_young(model, rows, {means, widths});
    } else {
      kernels().score({&model.model, 1}, rows, {means, widths, 0, model.diagonal});
    }
    // The score is base + factor·extra.
    const double* base = quantity == Quantity::width ? widths : means;
    const double* extra = quantity == Quantity::ucb ? widths : base;
    const double factor = quantity == Quantity::ucb ? radius : 0;
    if (!kernels().combine(base, extra, rows.count, factor, out)) fail_not_finite("arms", arms);
  }
};

// Scores the rows that a list names.
struct ListedRowScorer {
  const RowScorer& all;
  Span<const std::uint32_t> rows;

  static constexpr Index grain = RowScorer::grain;

  Index size() const { return rows.size; }
  double cost() const { return all.cost(); }
  void score(Index first, Index count, double* out) const {
    all.score({all.arms, first, count, rows.data}, out);
  }
};

}  // namespace linucb::detail
