#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "linucb/bandit.hpp"
#include "linucb/contextual_bandit.hpp"
#include "linucb/detail/facade.hpp"

namespace linucb {

// Which runs to play, and when to take readings.
struct Plan {
  std::vector<Index> checkpoints;  // increasing round numbers; a run ends at the last
  Index runs = 1;
  std::uint64_t seed = 0;
  Index first_run = 0;  // the number of the first run, so that a study can be played in parts
};

// The readings of a simulation. Each array but `covered` is runs × checkpoints, row-major. One that
// does not apply is empty, as all but `regret` are on a ContextualBandit.
struct Traces {
  std::vector<double> regret;     // the cumulative pseudo-regret
  std::vector<double> potential;  // Σ min(1, width²) over the rows learned
  std::vector<double> log_det_ratio;
  std::vector<double> radius;  // only for a LinUCB
  // For each run, whether θ* never left the ellipsoid. Only for a LinUCB, and a θ* that is fixed.
  std::vector<std::uint8_t> covered;
};

// Plays a copy of a policy in each run, reseeded from (seed, run), with the runs spread over the
// threads. It works in slices of time, between which a caller can report progress or give up.
class Simulation {
 public:
  // One bandit for all the runs, or one for each. A LinearBandit needs a LinUCB or a LinTS, and a
  // ContextualBandit a DisjointLinUCB or a DisjointLinTS.
  Simulation(const detail::Facade& policy, std::vector<LinearBandit> bandits, Plan plan)
      : Simulation(core_of(policy), std::move(bandits), std::move(plan)) {}
  Simulation(const detail::Facade& policy, std::vector<ContextualBandit> bandits, Plan plan)
      : Simulation(core_of(policy), std::move(bandits), std::move(plan)) {}
  // For the library's own use.
  Simulation(const detail::Policy& policy, std::vector<LinearBandit> bandits, Plan plan);
  Simulation(const detail::Policy& policy, std::vector<ContextualBandit> bandits, Plan plan);
  ~Simulation();

  // Works for about this long, and returns whether any work is left.
  bool advance(double seconds);
  Index rounds_played() const;   // in all the runs together
  const Traces& traces() const;  // a reading that has not been taken yet is 0
  // Moves the traces out of the simulation. Call it only once no work is left.
  Traces take_traces();

 private:
  class Engine;

  std::unique_ptr<Engine> engine_;
};

// Plays a Simulation to its end, with one bandit for all the runs.
template <class Bandit>
Traces simulate(const detail::Facade& policy, const Bandit& bandit, const Plan& plan) {
  Simulation simulation(policy, std::vector{bandit}, plan);
  while (simulation.advance(1)) continue;
  return simulation.take_traces();
}

}  // namespace linucb
