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
  // Whether k is so small a share of the rows that a screen could rule most of them out.
  static bool suits(Index rows, Index k) { return 4 * k <= rows && rows <= UINT32_MAX; }

  // `max_width` ≥ ‖W‖₂. If the ranking is `shared`, other threads offer to it too.
  Contenders(const RowScorer& scorer, double max_width, Ranking& ranking, bool shared);

  // Adds a row if it is allowed. A row with a huge or NaN ceiling is added even if not, since it
  // may not be finite, and scoring it raises that error.
  void add(Index row, double ceiling) {
    rows_[count_] = static_cast<std::uint32_t>(row);
    ceilings_[count_] = sanitised(ceiling);
    const bool is_unbounded = ceilings_[count_] == DBL_MAX;
    const bool is_kept = is_unbounded || ranking_.allowed()(row);
    if (ranking_.has_offsets() && !is_unbounded) {
      if (!is_kept) return;
      ceilings_[count_] = ranking_.ceiling(ceiling, row);
      if (ceilings_[count_] < ranking_.threshold()) return;
    }
    count_ += static_cast<Index>(is_kept);
    if (count_ == due_) score_some();
  }
  void add(Span<const std::uint32_t> rows, const double* ceilings);
  // Offers every row that could enter the ranking, and returns the cycles of all its scores.
  double finish();

  // How many rows are added between two rounds of scoring. Only such a round raises the threshold.
  Index step() const { return step_; }
  // Whether it can rule rows out by widths in float32, and so beats a scan even if all are added.
  bool has_rough_widths() const;

 private:
  // A ceiling that is huge or NaN becomes DBL_MAX, which no threshold rules out.
  static double sanitised(double ceiling) {
    return std::abs(ceiling) < limit::safe_norm ? ceiling : DBL_MAX;
  }
  void score_some();
  void score_best(Index wanted);
  double cut(Index wanted) const;
  void tighten();
  void rule_out();

  const RowScorer scorer_;
  const double max_width_;
  Ranking& ranking_;
  const bool shared_;
  const Index first_group_;  // how many rows are scored first: a few more than k
  const Index step_;
  Index count_ = 0;    // of the rows that are waiting
  Index due_ = step_;  // the count at which some are next scored
  double cycles_ = 0;
  Scratch<> ceilings_;
  Scratch<std::uint32_t> rows_;
};

}  // namespace linucb::detail
