#pragma once

#include <memory>

#include "linucb/simulate.hpp"
#include "policy/policy.hpp"

namespace linucb::detail {

// One run of a simulation, or a few whose models are interleaved, on one thread.
class RunGroup {
 public:
  // How many runs of this many rounds a group can hold, and be faster than as many single ones.
  static Index capacity(const Policy& policy, const LinearBandit& bandit, Index rounds);
  // `count` runs of a plan from number `first` on, counted from the plan's own first.
  static std::unique_ptr<RunGroup> start(const Policy& policy, const LinearBandit& bandit,
                                         const Plan& plan, Index first, Index count);

  virtual ~RunGroup() = default;
  virtual void advance(Index rounds) = 0;
  virtual void take_readings(Traces& traces, Index checkpoint) const = 0;
};

}  // namespace linucb::detail
