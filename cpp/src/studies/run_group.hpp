#pragma once

#include <memory>

#include "linucb/simulate.hpp"

namespace linucb::detail {

constexpr Index max_group_size = 32;  // runs

// Runs of a simulation that step together on one thread, each with its own copy of the policy.
class RunGroup {
 public:
  explicit RunGroup(Index runs) : size(runs) {}
  RunGroup(const RunGroup&) = delete;
  RunGroup& operator=(const RunGroup&) = delete;
  virtual ~RunGroup() = default;

  virtual void advance(Index rounds) = 0;
  // Writes each run's readings at this checkpoint into those of the traces that are not empty.
  virtual void take_readings(Traces& traces, Index checkpoint) const = 0;

  const Index size;  // the number of runs
};

// These start a group. Runs are numbered from the plan's `first_run`. A group may have several runs
// only if all meet the same arms.
std::unique_ptr<RunGroup> start_runs(const Policy& policy, const LinearBandit& bandit,
                                     const Plan& plan, Index first, Index count);
std::unique_ptr<RunGroup> start_run(const Policy& policy, const ContextualBandit& bandit,
                                    const Plan& plan, Index run);

}  // namespace linucb::detail
