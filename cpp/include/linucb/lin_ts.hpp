#pragma once

#include "linucb/detail/facade.hpp"

namespace linucb {

// Linear Thompson sampling: plays the best arm for one draw θ ~ N(θ̂, noise²·V⁻¹).
// It takes the settings `noise`, `ridge`, `seed`, `discount` and `epsilon`. With no noise, ridge or
// prior it tunes itself. It inherits its other calls from LinearFacade and Facade, in
// detail/facade.hpp.
class LinTS : public detail::LinearFacade {
 public:
  explicit LinTS(Index dim, const Settings& settings = {}, const PriorSettings& prior = {});

  // Writes one draw of θ, and moves the random stream on.
  void sample(Span<double> out);
  // Adds another policy's observations, as LinUCB::merge does.
  void merge(const LinTS& other);
};

}  // namespace linucb
