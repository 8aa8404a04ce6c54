#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "score/rows.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

// The rows that a screen could not rule out, each with a ceiling on its score. They are scored best
// first, so that the ranking's threshold rises and rules out most of the others.
class Contenders {
 public:
  // Whether few enough of so many rows are wanted for a screen to rule most of them out.
  static bool suits(Index rows, Index k) { return 4 * k <= rows && rows <= UINT32_MAX; }

  // `max_width` ≥ ‖W‖₂. If the ranking is `shared`, other threads offer to it too.
  Contenders(const RowScorer& scorer, double max_width, Ranking& ranking, bool shared);

  // A row that may not be finite is kept even if it is not allowed, since it is still an error.
  void add(Index row, double ceiling) {
    rows_[count_] = static_cast<std::uint32_t>(row);
    ceilings_[count_] = kept(ceiling);
    const bool is_unbounded = ceilings_[count_] == DBL_MAX;
    const bool is_kept = is_unbounded || ranking_.allowed()(row);
    if (ranking_.has_offsets() && !is_unbounded) {
      if (!is_kept) return;
      ceilings_[count_] = ranking_.ceiling(ceiling, row);
      if (ceilings_[count_] < ranking_.threshold()) return;
    }
    count_ += static_cast<Index>(is_kept);
    if (count_ == due_) make_room();
  }
  void add(Span<const std::uint32_t> rows, const double* ceilings);
  // Offers every row that could enter the ranking, and returns the cycles of all its scores.
  double finish();

  // The rows that it takes in before it first raises the threshold.
  Index step() const { return step_; }
  // Whether it can rule rows out by widths in float32, and so beats a scan even if all are added.
  bool has_rough_widths() const;

 private:
  // A ceiling that is huge or NaN becomes one that no threshold passes.
  static double kept(double ceiling) {
    return std::abs(ceiling) < limit::safe_norm ? ceiling : DBL_MAX;
  }
  void make_room();
  void score_best(Index wanted);
  double cut(Index wanted) const;
  void tighten();
  void rule_out();

  const RowScorer scorer_;
  const double max_width_;
  Ranking& ranking_;
  const bool shared_;
  const Index leaders_, step_;
  Index count_ = 0, due_ = step_;
  double cycles_ = 0;
  Scratch<> ceilings_;
  Scratch<std::uint32_t> rows_;
};

}  // namespace linucb::detail
