// Hands the runs of a simulation to the threads.
#include "linucb/simulate.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "drivers/run_group.hpp"

namespace linucb {

using namespace detail;

namespace {

// At worst, in cycles.
double round_cost(const LinearBandit& bandit) {
  const Index d = bandit.dim();
  const std::optional<ArmSet>& set = bandit.arms();
  const Index arms = set ? bandit.offer().value_or(set->size()) : 100 * d;
  return choice_cost(d, arms) + update_cost(d);
}

void require_plan(const Plan& plan, Index dim, const std::vector<LinearBandit>& bandits) {
  require_positive("runs", plan.runs);
  require_positive("the number of checkpoints", length(plan.checkpoints));
  Index previous = 0;
  for (const Index round : plan.checkpoints) {
    if (round <= previous) fail("checkpoints must increase from 1, got ", round);
    previous = round;
  }
  const double cells =
      static_cast<double>(plan.runs) * static_cast<double>(plan.checkpoints.size());
  require_memory("the results", 32 * cells);
  if (bandits.size() != 1) require_size("bandits", length(bandits), plan.runs, "entries, or one");
  for (const LinearBandit& bandit : bandits) {
    require_size("the bandit", bandit.dim(), dim, "features, as the policy has");
  }
}

}  // namespace

class Simulation::Engine {
 public:
  Engine(Policy policy, std::vector<LinearBandit> bandits, Plan plan)
      : policy_(std::move(policy)), bandits_(std::move(bandits)), plan_(std::move(plan)) {
    require_plan(plan_, policy_.dim(), bandits_);
    const Index rounds = plan_.checkpoints.back();
    const Index cells = plan_.runs * length(plan_.checkpoints);
    for (auto* trace : {&traces.regret, &traces.potential, &traces.log_det_ratio}) {
      trace->resize(cells);
    }
    if (policy_.method() == Method::ucb) {
      traces.radius.resize(cells);
      traces.covered.resize(plan_.runs);
    }

    double cost = 0;
    for (const LinearBandit& each : bandits_) cost = std::max(cost, round_cost(each));
    const int threads =
        threads_for(cost * static_cast<double>(plan_.runs) * static_cast<double>(rounds));
    workers_.resize(std::min<Index>(threads, plan_.runs));
    burst_ = static_cast<Index>(threading::burst / cost) + 1;

    const LinearBandit& bandit = bandits_[0];
    const bool same_arms = bandits_.size() == 1 && bandit.arms() && !bandit.offer();
    const Index lanes = same_arms ? policy_.lanes_for(*bandit.arms()) : 1;
    const Index share = (plan_.runs - 1) / length(workers_) + 1;
    if (lanes > 1 && interleaving::fills(share, lanes)) {
      // Several vectors of runs at once share the cost of a call, and overlap their latencies.
      const Index groups = (share - 1) / interleaving::max_runs + 1;
      group_size_ = std::min(share, ((share - 1) / (groups * lanes) + 1) * lanes);
    }
    burst_ = burst_ / group_size_ + 1;
  }

  bool advance(double seconds) {
    using Clock = std::chrono::steady_clock;
    const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
    const Index count = length(workers_);
    parallel_ranges(count, 1, static_cast<int>(count), [&](Index first, Index size) {
      for (Worker& worker : Span<Worker>(&workers_[first], size)) {
        while (work(worker) && Clock::now() < deadline) continue;
      }
    });
    const auto busy = [](const Worker& worker) { return worker.group != nullptr; };
    return next_run_ < plan_.runs || std::any_of(workers_.begin(), workers_.end(), busy);
  }

  Traces traces;
  std::atomic<Index> played{0};

 private:
  // One thread's work in progress.
  struct alignas(128) Worker {
    std::unique_ptr<RunGroup> group;
    Index round = 0;
    Index checkpoint = 0;
  };

  Worker next_group() {
    const Index run = next_run_.fetch_add(group_size_);
    const Index count = std::min(group_size_, plan_.runs - run);
    if (count <= 0) return {};
    const LinearBandit& bandit = bandits_[run % length(bandits_)];
    return {std::make_unique<RunGroup>(policy_, bandit, plan_, run, count)};
  }

  // Plays for some milliseconds at most, or one round. False if there was nothing to play.
  bool work(Worker& worker) {
    if (!worker.group) worker = next_group();
    if (!worker.group) return false;
    const Index end = std::min(worker.round + burst_, plan_.checkpoints.back());
    played += (end - worker.round) * worker.group->size();
    while (worker.round < end) {
      const Index mark = plan_.checkpoints[worker.checkpoint];
      const Index rounds = std::min(end, mark) - worker.round;
      worker.group->advance(rounds);
      worker.round += rounds;
      if (worker.round == mark) worker.group->take_readings(traces, worker.checkpoint++);
    }
    if (end == plan_.checkpoints.back()) worker.group.reset();
    return true;
  }

  Policy policy_;
  std::vector<LinearBandit> bandits_;
  Plan plan_;
  std::vector<Worker> workers_;
  Index group_size_ = 1;
  Index burst_ = 1;
  std::atomic<Index> next_run_{0};
};

Simulation::Simulation(const Policy& policy, std::vector<LinearBandit> bandits, Plan plan)
    : engine_(std::make_unique<Engine>(policy, std::move(bandits), std::move(plan))) {}

Simulation::~Simulation() = default;

bool Simulation::advance(double seconds) { return engine_->advance(seconds); }
Index Simulation::rounds_played() const { return engine_->played; }
const Traces& Simulation::traces() const { return engine_->traces; }
Traces Simulation::take_traces() { return std::exchange(engine_->traces, {}); }

}  // namespace linucb
