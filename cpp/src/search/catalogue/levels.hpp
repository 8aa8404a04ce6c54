// Nested shortlists, and how they are rebuilt. A poor split is slow, but never wrong.
#pragma once

#include <cstdint>
#include <vector>

#include "arms/retired.hpp"
#include "search/catalogue/widths.hpp"

namespace linucb::detail {

constexpr double hit_cost = 3;  // the cycles to look up one arm of a level

// The arms of one shortlist that are not on the next shorter one. Their stored means and widths
// date from a snapshot of the estimator. Bounds 4 to 6 of PROOF.md carry those forward to now.
struct Level {
  Index begin = 0, end = 0;  // its arms have the positions begin, ..., end − 1

  // The snapshot.
  std::vector<double> theta;
  double theta_norm = 0;
  double radius = 0;
  Movement taken;

  // The innermost level is `rolling`: each arm that is examined gets a new mean and width, so the
  // level keeps `rise`. Every other level keeps `drift`.
  bool rolling = false;
  double rise = 0;    // R of bound 6
  double drift = 0;   // D of bound 4: at least ‖θ̂ − theta‖ in the norm of V
  Movement measured;  // when `rise` or `drift` was last set

  double max_width = 0;
  double top = 0;  // the highest mean + top_rho·width of its arms
  double top_rho = 0;
  double cost = 0;    // the cycles since the snapshot that a refresh would have saved
  Index retired = 0;  // how many rows the catalogue had retired when the level last dropped those
};

// The distinct arms of a segment, split into levels. Level 0 is the innermost, and has the most
// promising arms. The positions before it hold the retired arms that have been dropped.
class Levels {
 public:
  static constexpr Index ratio = 8;  // a shortlist's size over that of the next one inside it

  // The levels are empty until a refresh of the outermost.
  Levels(const Segment& source, const Estimator& estimator);

  static double bytes(const Segment& segment);
  Level& operator[](Index i) { return levels_[i]; }
  Index outermost() const { return length(levels_) - 1; }
  // The number of arms in a level and in those inside it.
  Index arms_within(Index outer) const { return levels_[outer].end - levels_[0].begin; }
  // The cycles to bound one arm's mean, and to refresh a level.
  double mean_cost() const;
  double refresh_cost(Index outer) const;

  // Whether a refresh of this level starts again from all the arms, even the dropped ones.
  bool restarts(Index outer) const {
    return outer == outermost() && 2 * levels_[0].begin <= length(rows);
  }
  void take_back_dropped() { levels_[0].begin = 0; }
  // Takes a new snapshot for a level and those inside it, and splits their arms afresh. It drops
  // the arms of `retired`, unless that is null.
  void refresh(Index outer, const Estimator& estimator, double radius, Widths& latest,
               const Retired* retired);

  const Segment& segment;
  // For each position: its row of the segment, and upper bounds as of its level's snapshot.
  Buffer<std::uint32_t> rows;
  Buffer<double> means, widths;
  double spent = 0;  // cycles, for the owner to collect

 private:
  void restart(const Estimator& estimator);
  void compute_means(Index begin, Index end, const Estimator& estimator);
  void move_means(const Level& level, const Estimator& estimator);
  void drop(Index outer, const Retired& retired);
  void renew_widths(Index outer, const Estimator& estimator, double radius, Widths& latest);
  template <class Visit>
  void for_reaching(Index begin, Index end, double radius, double floor, const Visit& visit);
  void swap(Index a, Index b);
  Index promote(Index begin, Index end, Index wanted, double radius);
  void split(Index outer, const Estimator& estimator, double radius);

  std::vector<Level> levels_;
};

}  // namespace linucb::detail
