#pragma once

#include <memory>

#include "linucb/simulate.hpp"

namespace linucb::detail {

constexpr Index max_group_size = 32;  // runs

// Runs of a simulation that step together on one thread, each with its own copy of the policy.
class RunGroup {
 public:
  RunGroup() = default;
  RunGroup(const RunGroup&) = delete;
  RunGroup& operator=(const RunGroup&) = delete;
  virtual ~RunGroup() = default;

  virtual Index size() const = 0;
  virtual void advance(Index rounds) = 0;
  // Fills those of the traces that are not empty.
  virtual void take_readings(Traces& traces, Index checkpoint) const = 0;
};

// A group whose first run is number `first`, counted from the plan's own first. It may have several
// runs only if all meet the same arms.
std::unique_ptr<RunGroup> start_runs(const Policy& policy, const LinearBandit& bandit,
                                     const Plan& plan, Index first, Index count);
std::unique_ptr<RunGroup> start_run(const Policy& policy, const ContextualBandit& bandit,
                                    const Plan& plan, Index run);

}  // namespace linucb::detail
