#pragma once

#include <memory>
#include <vector>

#include "linucb/arm_set.hpp"
#include "search/scan.hpp"

namespace linucb::detail {

class SegmentSearch;

// Fills a ranking by the cheapest exact method: a scan, a scan of the few arms that are available,
// a screened scan, or shortlists. All that it keeps is a cache for the models of one bank. That
// never changes an answer, and is not saved.
class Search {
 public:
  Search();
  Search(const Search& other);  // without the shortlists
  Search(Search&& other) noexcept;
  Search& operator=(Search&& other) noexcept;
  ~Search();

  // Call this before `rank`. It catches up with every change to the bank but a removal.
  void follow(const ModelBank& models) {
    if (!is_following(models)) catch_up(models);
  }
  bool is_following(const ModelBank& models) const {
    return epoch_ == models.epoch() && length(bounds_) == models.size();
  }
  void erase(Span<const Index> models) noexcept;

  // Calls for different models may run at once.
  void rank(Index model, const Objective& objective, const Arms& arms, Ranking& ranking);
  void rank(const PerArmScorer& scorer, Ranking& ranking);

 private:
  void rank_rows(Index model, const Objective& objective, const Arms& arms, Ranking& ranking);
  void rank(Index model, const Objective& objective, const Catalogue& catalogue, Ranking& ranking);
  void catch_up(const ModelBank& models);

  Index epoch_ = 0;
  std::vector<NormBound> bounds_;
  std::vector<std::unique_ptr<SegmentSearch>> segments_;
  bool backwards_ = false;
};

}  // namespace linucb::detail
