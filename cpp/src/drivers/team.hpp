// The round loops of a simulation.
#pragma once

#include <memory>

#include "linucb/simulate.hpp"

namespace linucb::detail {

// One run, or a few that step together on one thread.
class Team {
 public:
  virtual ~Team() = default;
  virtual void play(Index rounds) = 0;
  virtual void record(Traces& traces, Index checkpoint) const = 0;
};

// Plays the plan's run number `run`, counted from its first.
std::unique_ptr<Team> make_solo(const LinUCB& policy, const LinearBandit& bandit, const Plan& plan, Index run);
std::unique_ptr<Team> make_solo(const LinTS& policy, const LinearBandit& bandit, const Plan& plan, Index run);
// Plays `count` runs from that one on, as a Cohort. The policy must outlive it.
std::unique_ptr<Team> make_cohort(const LinUCB& policy, const LinearBandit& bandit, const Plan& plan, Index run, Index count);

}  // namespace linucb::detail
