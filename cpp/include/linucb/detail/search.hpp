#pragma once

#include <memory>

#include "linucb/arm_set.hpp"
#include "linucb/detail/estimator.hpp"

namespace linucb::detail {

class Ranking;

// Ranks arms by upper bound, by the cheapest exact method: a scan, a screened scan, or shortlists.
// All that it keeps is a cache for one estimator: it never changes an answer, and a copy is empty.
class Search {
 public:
  Search();
  Search(const Search& other);
  Search& operator=(const Search& other);
  ~Search();

  void rank(const Estimator& estimator, double radius, const Arms& arms, Ranking& ranking);
  // Call this after any change to the estimator other than learning.
  void invalidate();
  void clear();

 private:
  class Cache;
  std::unique_ptr<Cache> cache_;
};

}  // namespace linucb::detail
