// The exact best arms of a segment, without scoring most of them. PROOF.md gives the bounds.
#pragma once

#include <memory>

#include "search/budget.hpp"
#include "search/catalogue/levels.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

// One model's search state for one segment. A ranking gets from it exactly what a scan would offer.
class Shortlists {
 public:
  // This takes O(Kd). `max_width` ≥ ‖W‖₂. `gains` are those of the estimator, or null. It throws
  // std::bad_alloc if the budget has no room.
  Shortlists(const Segment& segment, const Estimator& estimator, double max_width,
             std::shared_ptr<const Gains> gains);

  static double bytes(const Segment& segment);
  // Whether `rank` may still be called with the estimator, after all that it has done since.
  bool can_follow(const Estimator& estimator) const { return widths_.can_follow(estimator); }

  // Offers every arm that could enter the ranking, and returns the cycles spent. `retired` has the
  // catalogue's retired rows, or is null. The ranking must allow none of them.
  double rank(const Estimator& estimator, double radius,
              const std::shared_ptr<const Retired>& retired, Ranking& ranking);

 private:
  class Traversal;

  bool follow(const std::shared_ptr<const Retired>& retired);

  Reservation reservation_;
  Widths widths_;
  Levels levels_;
  bool is_new_ = true;

  std::shared_ptr<const Retired> dropped_;  // includes every row that the levels have dropped
  Index patience_ = 0;                      // calls before they may drop more

  double threshold_ = 0;  // the ranking's at the end of the last call
  double jitter_ = 0;     // the typical change in that from one call to the next
};

}  // namespace linucb::detail
