#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "linucb/arm_set.hpp"
#include "search/scan.hpp"

namespace linucb::detail {

class SegmentSearch;

// Fills one ranking by the cheapest exact method that keeps no state: a scan, a scan of the few
// arms that are on offer, or a screen. For crossed arms, the objective scores the items.
void rank_rows(const Objective& objective, const Arms& arms, Ranking& ranking);

// The search state of one bank's models: a bound on each ‖W‖₂, and shortlists for those models that
// meet an ArmSet again and again. It never changes an answer, and is not saved. Calls for different
// models may run at once.
class Search {
 public:
  Search();
  Search(const Search& other);  // copies the bounds, and not the shortlists
  Search(Search&& other) noexcept;
  Search& operator=(Search&& other) noexcept;
  ~Search();

  // Call this before any search. It catches up with every change to the bank except the removal of
  // models, which `erase` must be told of.
  void follow(const ModelBank& models) {
    if (!is_following(models)) catch_up(models);
  }
  bool is_following(const ModelBank& models) const {
    return epoch_ == models.epoch() && length(bounds_) == models.size();
  }
  void erase(Span<const Index> models) noexcept;

  Span<NormBound> bounds() { return bounds_; }
  // Notes a call in which a mature model meets an ArmSet, and returns whether shortlists would pay.
  // They do once the model's searches without them have cost as much as building them would. The
  // only model of a policy that has learned nothing gets them at once.
  bool meets_set(const ModelBank& models, Index model, bool in_batch);
  // Fills a ranking from an ArmSet, with the model's shortlists, or for a draw with its leaders.
  // The objective must have an estimator.
  void rank(Index model, const Objective& objective, const Catalogue& catalogue, Ranking& ranking);
  // Fills a ranking from named arms.
  void rank(const PerArmScorer& scorer, Ranking& ranking);

 private:
  void catch_up(const ModelBank& models);

  Index epoch_ = 0;  // the bank's, when it was last followed
  // These three have an entry for each model.
  std::vector<NormBound> bounds_;
  std::vector<std::uint8_t> spent_;  // on searches of sets without shortlists
  std::vector<std::unique_ptr<SegmentSearch>> segments_;
  bool backwards_ = false;  // the order of the last pass over named arms
};

}  // namespace linucb::detail
