// The exact best arms of a catalogue, without scoring most of them. PROOF.md gives the bounds.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "linucb/detail/buffer.hpp"
#include "linucb/detail/estimator.hpp"
#include "search/catalogue.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

// One policy's view of one catalogue: for each distinct arm, a mean and a width from some earlier
// round. A cluster's arms are split into nested shortlists, the most promising innermost, and each
// shortlist has a snapshot of the estimator that turns the old figures into upper bounds.
// It stays valid for as long as the estimator only learns.
class Shortlists {
 public:
  Shortlists(const Catalogue& catalogue, const Estimator& estimator);

  // Offers every arm that could enter the ranking, and returns the cycles that took.
  double rank(const Estimator& estimator, double radius, Ranking& ranking);

 private:
  // The arms of a shortlist that are not on the next one in: positions begin, ..., end − 1.
  struct Level {
    Index begin = 0;
    Index end = 0;

    std::vector<double> theta;        // θ̂ at the snapshot
    std::optional<Estimator> metric;  // V at the snapshot; a small level makes do with today's
    double theta_norm = 0;
    std::int64_t taken = 0;  // the odometer's steps at the snapshot

    double drift = 0;  // ≥ ‖θ̂ − theta‖ in that norm, when the odometer read `measured`
    Odometer measured;

    double widest = 0;  // max width
    double knot = 0;    // a ρ at which...
    double top = 0;     // ...max mean + ρ·width is known
    double debt = 0;    // cycles spent on this level since the snapshot
  };

  class Query;

  const Catalogue& catalogue_;
  std::int64_t born_;
  Buffer<std::uint32_t> rows_;
  Buffer<double> means_, widths_;
  std::vector<std::vector<Level>> ladders_;  // for each cluster, innermost first
  Index leader_ = 0;                         // the cluster that last gave a winner
  bool scored_ = false;
};

}  // namespace linucb::detail
