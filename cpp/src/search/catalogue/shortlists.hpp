// The exact best arms of a catalogue, without scoring most of them. PROOF.md gives the bounds.
#pragma once

#include <cstdint>
#include <vector>

#include "search/catalogue/cached_scores.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

// One policy's search state for one catalogue. It stays valid for as long as the estimator only
// learns, and a ranking gets from it exactly what a scan would offer.
class Shortlists {
 public:
  Shortlists(const Catalogue& catalogue, const Estimator& estimator, double radius);

  // Offers every arm that could enter the ranking, and returns the cycles spent since the last
  // call.
  double rank(const Estimator& estimator, double radius, Ranking& ranking);

 private:
  class Query;

  CachedScores cached_;
  std::vector<Levels> levels_;  // one for each cluster
  std::int64_t first_step_;     // the count of steps when the oldest width was computed
  Index best_cluster_ = 0;      // the cluster that last gave a winner
  double threshold_ = 0;        // the last call's, as a first guess for the next
  double jitter_ = 0;           // its typical change from one call to the next
};

}  // namespace linucb::detail
