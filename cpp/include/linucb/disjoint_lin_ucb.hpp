#pragma once

#include "linucb/detail/facade.hpp"

namespace linucb {

// LinUCB with a model for each arm. `arms` is their number, or their labels. It inherits its other
// calls from DisjointFacade and that class's bases, in detail/facade.hpp.
class DisjointLinUCB final : public detail::DisjointFacade {
 public:
  DisjointLinUCB(Index dim, const Labels& arms, const Settings& settings = {},
                 const PriorSettings& prior = {});

  using PerArmFacade::radius;
  using PerArmFacade::set_alpha;
  using PerArmFacade::ucb;

  // Adds another policy's observations to the arms with the same labels, as LinUCB::merge does. An
  // arm that this policy lacks is added, or without `add_arms` skipped.
  void merge(const DisjointLinUCB& other, bool add_arms = true);
};

}  // namespace linucb
