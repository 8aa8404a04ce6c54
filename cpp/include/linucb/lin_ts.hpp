#pragma once

#include "linucb/detail/facade.hpp"

namespace linucb {

// Linear Thompson sampling: plays the best arm for one draw θ ~ N(θ̂, noise²·V⁻¹).
// It takes the settings `noise`, `ridge`, `seed`, `discount` and `epsilon`. With no noise, ridge or
// prior it tunes itself. Its other calls are in LinearFacade.
class LinTS : public detail::LinearFacade {
 public:
  explicit LinTS(Index dim, const Settings& settings = {}, const PriorSettings& prior = {});

  // One draw of θ.
  void sample(Span<double> out);
  void merge(const LinTS& other);
};

}  // namespace linucb
