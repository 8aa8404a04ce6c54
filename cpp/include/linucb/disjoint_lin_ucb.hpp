#pragma once

#include "linucb/detail/facade.hpp"

namespace linucb {

// One LinUCB model for each arm. Its other calls are in DisjointFacade and PerArmFacade.
class DisjointLinUCB final : public detail::DisjointFacade {
 public:
  DisjointLinUCB(Index dim, const Labels& arms, const Settings& settings = {},
                 const PriorSettings& prior = {});

  using PerArmFacade::radius;
  using PerArmFacade::set_alpha;
  using PerArmFacade::ucb;

  // Takes the union of the arms, by label, or without `add_arms` skips those that this policy
  // lacks.
  void merge(const DisjointLinUCB& other, bool add_arms = true);
};

}  // namespace linucb
