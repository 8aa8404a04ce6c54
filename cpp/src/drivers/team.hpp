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
std::unique_ptr<Team> make_solo(const LinUCB& policy, const LinearBandit& bandit, const Plan& plan,
                                Index run);
std::unique_ptr<Team> make_solo(const LinTS& policy, const LinearBandit& bandit, const Plan& plan,
                                Index run);

// Whether a Cohort would be faster, and no check that it skips could fail in this many rounds.
bool suits_cohort(const LinUCB& policy, const LinearBandit& bandit, Index rounds);
// Plays `count` runs, from number `run` on, as a Cohort.
std::unique_ptr<Team> make_cohort(const LinUCB& policy, const LinearBandit& bandit,
                                  const Plan& plan, Index run, Index count);

}  // namespace linucb::detail
