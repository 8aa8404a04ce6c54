// Nested shortlists, and how they are rebuilt. A poor split is slow, but never wrong.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/memory.hpp"
#include "model/estimator.hpp"
#include "search/catalogue/catalogue.hpp"

namespace linucb::detail {

// The arms of a shortlist that are not on the next one in: positions begin, ..., end − 1. With a
// snapshot of the estimator, their old means and widths give upper bounds.
struct Level {
  Index begin = 0;
  Index end = 0;
  bool rolling = false;  // whether scoring an arm also renews its cached mean and width

  std::vector<double> theta;          // θ̂ at the snapshot
  std::optional<Estimator> snapshot;  // for its V; a small level uses the current one
  double theta_norm = 0;
  std::int64_t snapshot_step = 0;  // the estimator's count of steps at the snapshot

  double drift = 0;  // ≥ ‖θ̂ − theta‖ in that norm, at the time of `measured`
  Movement measured;

  double max_width = 0;
  double top = 0;  // max mean + ρ·width, for ρ = top_rho
  double top_rho = 0;
  double cost = 0;  // the cycles spent on this level since the snapshot
};

// The levels of one cluster, innermost and most promising first.
using Levels = std::vector<Level>;

// For each distinct arm of a catalogue, a mean and a width from some earlier round.
class CachedScores {
 public:
  explicit CachedScores(const Catalogue& source);

  // Scores a cluster's arms and splits them.
  Levels build(const Cluster& cluster, const Estimator& estimator, double radius);
  // Takes a new snapshot for a level and those inside it, and splits their arms afresh.
  void refresh(Levels& levels, Index outer, const Estimator& estimator, double radius);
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
  void split(Levels& levels, Index outer, const Estimator& estimator, double radius);

  double renewed_share_;  // the share of a level's widths that a refresh computes again
};

}  // namespace linucb::detail
