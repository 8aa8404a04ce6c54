#pragma once

#include "linucb/detail/facade.hpp"

namespace linucb {

// Thompson sampling with a model for each arm: a decision scores each as mean + noise·width·ξ, with
// a new standard normal ξ. It takes LinTS's settings. Its other calls are in DisjointFacade and
// PerArmFacade.
class DisjointLinTS final : public detail::DisjointFacade {
 public:
  DisjointLinTS(Index dim, const Labels& arms, const Settings& settings = {},
                const PriorSettings& prior = {});

  // As DisjointLinUCB::merge.
  void merge(const DisjointLinTS& other, bool add_arms = true);
};

}  // namespace linucb
