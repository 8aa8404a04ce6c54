// Nested shortlists, and their upkeep. Nothing here decides an answer: a poor split is only slow.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "linucb/detail/buffer.hpp"
#include "linucb/detail/estimator.hpp"
#include "search/catalogue.hpp"

namespace linucb::detail {

// The arms of a shortlist that are not on the next one in: positions begin, ..., end − 1. With a
// snapshot of the estimator, their old figures give upper bounds.
struct Level {
  Index begin = 0;
  Index end = 0;
  bool rolling = false;  // an arm's figures are renewed whenever it is scored

  std::vector<double> theta;        // θ̂ at the snapshot
  std::optional<Estimator> metric;  // V at the snapshot; a small level makes do with today's
  double theta_norm = 0;
  std::int64_t taken = 0;  // the odometer's steps at the snapshot

  double drift = 0;  // ≥ ‖θ̂ − theta‖ in that norm, when the odometer read `measured`
  Odometer measured;

  double widest = 0;  // max width
  double knot = 0;    // a ρ at which...
  double top = 0;     // ...max mean + ρ·width is known
  double debt = 0;    // the cycles spent on this level since the snapshot
};

// The levels of one cluster, innermost and most promising first.
using Ladder = std::vector<Level>;

// For each distinct arm of a catalogue, a mean and a width from some earlier round.
class Figures {
 public:
  explicit Figures(const Catalogue& source);

  // Scores a cluster's arms and splits them.
  Ladder build(const Cluster& cluster, const Estimator& estimator, double radius);
  // Takes a new snapshot for a level and those inside it, and splits their arms afresh.
  void refresh(Ladder& ladder, Index outer, const Estimator& estimator, double radius);
  double refresh_cost(Index arms) const;

  const Catalogue& catalogue;
  Buffer<std::uint32_t> rows;
  Buffer<double> means, widths;
  double spent = 0;  // cycles, for the owner to collect

 private:
  template <class Body>
  void for_rows(Index begin, Index end, double cost_each, const Body& body);
  void rescore(Index begin, Index end, const Estimator& estimator);
  Index promote(Index begin, Index end, Index wanted, double radius);
  void split(Ladder& ladder, Index outer, const Estimator& estimator, double radius);

  double renewed_;  // the share of a level's widths that a refresh computes again
};

}  // namespace linucb::detail
