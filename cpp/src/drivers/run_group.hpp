#pragma once

#include <limits>
#include <vector>

#include "drivers/play.hpp"
#include "linucb/simulate.hpp"

namespace linucb::detail {

// A few runs of a simulation that step together on one thread, each played by one member of a copy
// of the policy. There are several only if all meet the same arms, and no member needs a random
// stream.
class RunGroup {
 public:
  // `count` runs from number `first` on, counted from the plan's own first.
  RunGroup(const Policy& policy, const LinearBandit& bandit, const Plan& plan, Index first,
           Index count);

  Index size() const { return length(runs_); }
  void advance(Index rounds);
  void take_readings(Traces& traces, Index checkpoint) const;

 private:
  struct Run {
    Episode episode;
    double potential = 0;
    // ‖θ* − θ̂‖² in the norm of V, as a running sum, once it has been measured.
    double square_distance = std::numeric_limits<double>::infinity();
    bool covered = true;

    void check_coverage(const ModelBank& models, Index i);
  };
  // The environments of `play`.
  struct OnArms;
  struct OnBall;

  void teach(Policy& policy, const Rows& played);

  Policy policy_;
  Index first_, checkpoints_;
  std::vector<Run> runs_;
  std::vector<Totals> arm_totals_;  // of each arm with no reward, if there are several runs
  double rewards_[interleaving::max_runs] = {};
};

}  // namespace linucb::detail
