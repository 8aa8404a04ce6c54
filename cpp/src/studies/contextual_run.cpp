// A run against a ContextualBandit, which is also its own environment for `play`.
#include "studies/backlog.hpp"
#include "studies/play.hpp"
#include "studies/run_group.hpp"

namespace linucb::detail {
namespace {

class ContextualRun final : public RunGroup {
 public:
  ContextualRun(Policy policy, const ContextualBandit& bandit, const Plan& plan, Index run)
      : RunGroup(1),
        policy_(std::move(policy)),
        episode_(bandit, plan.seed, plan.first_run + run),
        contexts_(bandit.contexts()),
        first_reading_(run * length(plan.checkpoints)),
        played_(bandit.feedback().delay, plan.checkpoints.back()) {
    policy_.reseed(episode_.policy_seed());
  }

  void advance(Index rounds) override { play(policy_, *this, rounds); }
  void take_readings(Traces& traces, Index checkpoint) const override {
    traces.regret[first_reading_ + checkpoint] = episode_.regret();
  }

  void decide(Policy& policy) {
    request_.features.matrix.values = contexts_.row(episode_.row()).values;
    select(policy, request_, {&chosen_, 1});
  }
  bool respond() {
    *played_.current() = {episode_.row(), chosen_, episode_.pull(chosen_)};
    episode_.next_round();
    return played_.end_round();
  }
  void learn(Policy& policy) {
    const Round& due = *played_.current();
    policy.learn({{contexts_.slice(due.row, 1), {&due.reward, 1}}, {due.arm}});
  }

 private:
  struct Round {
    Index row, arm;
    double reward;
  };

  Policy policy_;
  ContextualEpisode episode_;
  MatrixView contexts_;
  Request request_{Contexts{contexts_.slice(0, 1)}, policy_.size()};
  Index first_reading_;
  Index chosen_ = 0;
  Backlog<Round> played_;
};

}  // namespace

std::unique_ptr<RunGroup> start_run(const Policy& policy, const ContextualBandit& bandit,
                                    const Plan& plan, Index run) {
  return std::make_unique<ContextualRun>(policy, bandit, plan, run);
}

}  // namespace linucb::detail
