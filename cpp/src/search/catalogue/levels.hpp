// Nested shortlists, and how they are rebuilt. A poor split is slow, but never wrong.
#pragma once

#include <cstdint>
#include <vector>

#include "arms/retired.hpp"
#include "search/catalogue/widths.hpp"

namespace linucb::detail {

constexpr double hit_cost = 3;  // the cycles to look up one arm of a level

// The arms of a shortlist that are not on the next one in: positions begin, ..., end − 1. With a
// snapshot of the estimator, their old means and widths give upper bounds.
struct Level {
  Index begin = 0;
  Index end = 0;

  std::vector<double> theta;  // θ̂ at the snapshot
  double theta_norm = 0;
  Movement taken;  // at the snapshot
  double radius = 0;

  // ≥ ‖θ̂ − theta‖ in the norm of V, as it was at the time of `measured`. For the innermost level it
  // is instead the R of PROOF.md, and examining an arm renews its mean and width.
  double drift = 0;
  Movement measured;
  bool rolling = false;

  double max_width = 0;
  double top = 0;  // max mean + ρ·width, for ρ = top_rho
  double top_rho = 0;
  double cost = 0;    // the cycles since the snapshot that a later one would have saved
  Index retired = 0;  // the catalogue's count of retired rows when the level last had none
};

// The distinct arms of a segment in levels, innermost and most promising first.
class Levels {
 public:
  static constexpr Index ratio = 8;  // a shortlist's size over that of the next one inside it

  // The levels are empty until a refresh of the outermost.
  Levels(const Segment& source, const Estimator& estimator);

  static double bytes(const Segment& segment);
  Level& operator[](Index i) { return levels_[i]; }
  Index outermost() const { return length(levels_) - 1; }
  // The arms in a level and those inside it.
  Index arms_within(Index outer) const { return levels_[outer].end - levels_[0].begin; }
  double mean_cost() const;
  double refresh_cost(Index outer) const;

  // Whether a refresh starts again from all the arms, those that were dropped included.
  bool restarts(Index outer) const {
    return outer == outermost() && 2 * levels_[0].begin <= length(rows);
  }
  void take_back_dropped() { levels_[0].begin = 0; }
  // Takes a new snapshot for a level and those inside it, and splits their arms afresh. It drops
  // the arms of `retired`, unless that is null.
  void refresh(Index outer, const Estimator& estimator, double radius, Widths& latest,
               const Retired* retired);

  const Segment& segment;
  // By position. The last two are upper bounds, as of the level's snapshot.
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
