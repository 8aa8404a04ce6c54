#pragma once

#include "linucb/detail/facade.hpp"

namespace linucb {

// Thompson sampling with a model for each arm. A decision scores each arm as mean + noise·width·ξ,
// with a new standard normal ξ. It takes LinTS's settings. It inherits its other calls from
// DisjointFacade and that class's bases, in detail/facade.hpp.
class DisjointLinTS final : public detail::DisjointFacade {
 public:
  DisjointLinTS(Index dim, const Labels& arms, const Settings& settings = {},
                const PriorSettings& prior = {});

  // Adds another policy's observations, as DisjointLinUCB::merge does.
  void merge(const DisjointLinTS& other, bool add_arms = true);
};

}  // namespace linucb
