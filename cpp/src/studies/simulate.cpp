// Hands the runs of a simulation to the threads.
#include "linucb/simulate.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>

#include "policy/policy.hpp"
#include "studies/run_group.hpp"

namespace linucb {

using namespace detail;

namespace detail {

// What the engine needs to know of a policy, its bandits and a plan.
struct Study {
  // Starts a group of runs, as `start_runs` does.
  std::function<std::unique_ptr<RunGroup>(const Plan&, Index first, Index count)> start;
  double round_cost = 0;     // at worst, in cycles
  bool interleaves = false;  // whether runs are faster together, one in each vector lane
  Traces traces;             // with room for each reading that applies
};

}  // namespace detail

namespace {

constexpr double burst_cycles = 1e7;  // between two looks at the clock

// Checks a plan for this many bandits, and returns how many readings of one kind it takes.
Index count_readings(const Plan& plan, Index bandits) {
  require_positive("runs", plan.runs);
  require_positive("the number of checkpoints", length(plan.checkpoints));
  Index previous = 0;
  for (const Index round : plan.checkpoints) {
    if (round <= previous) fail("checkpoints must increase from 1, got ", round);
    previous = round;
  }
  const Index readings = array_size(plan.runs, length(plan.checkpoints));
  require_memory("the results", 32 * static_cast<double>(readings));
  if (bandits != 1) require_size("bandits", bandits, plan.runs, "entries, or one");
  return readings;
}

Study study_of(const Policy& policy, std::vector<LinearBandit> bandits, const Plan& plan) {
  const Index readings = count_readings(plan, length(bandits));
  if (policy.shape().arms || policy.shape().members) {
    fail("a LinearBandit needs a LinUCB or a LinTS");
  }
  const Index d = policy.dim();
  Study study;
  bool has_coverage = policy.method() == Method::ucb;
  for (const LinearBandit& bandit : bandits) {
    require_size("the bandit", bandit.dim(), d, "features, as the policy has");
    const Index arms = bandit.arms() ? bandit.offer().value_or(bandit.arms()->size()) : 100 * d;
    study.round_cost = std::max(study.round_cost, choice_cost(d, arms) + update_cost(d));
    has_coverage = has_coverage && bandit.changes().empty();
  }
  study.traces.regret.resize(readings);
  study.traces.potential.resize(readings);
  study.traces.log_det_ratio.resize(readings);
  if (policy.method() == Method::ucb) study.traces.radius.resize(readings);
  if (has_coverage) study.traces.covered.resize(plan.runs);
  const bool same_arms = bandits.size() == 1 && bandits[0].arms() && !bandits[0].offer();
  study.interleaves = same_arms && policy.interleaves_on(*bandits[0].arms());
  study.start = [policy, all = std::move(bandits)](const Plan& own, Index first, Index count) {
    return start_runs(policy, all[first % length(all)], own, first, count);
  };
  return study;
}

Study study_of(const Policy& policy, std::vector<ContextualBandit> bandits, const Plan& plan) {
  const Index readings = count_readings(plan, length(bandits));
  if (!policy.shape().arms || policy.models().coupling()) {
    fail("a ContextualBandit needs a DisjointLinUCB or a DisjointLinTS");
  }
  const Index d = policy.dim();
  const Index arms = policy.size();
  for (const ContextualBandit& bandit : bandits) {
    require_size("the bandit", bandit.dim(), d, "features, as the policy has");
    require_size("the bandit", bandit.n_arms(), arms, "arms, as the policy has");
    bandit.require_rounds(plan.checkpoints.back());
  }
  Study study;
  study.traces.regret.resize(readings);
  study.round_cost = choice_cost(d, (1 + call_rows) * arms) + update_cost(d);
  study.start = [policy, all = std::move(bandits)](const Plan& own, Index run, Index /*count*/) {
    return start_run(policy, all[run % length(all)], own, run);
  };
  return study;
}

}  // namespace

class Simulation::Engine {
 public:
  template <class Bandit>
  Engine(const Policy& policy, std::vector<Bandit> bandits, Plan plan)
      : plan_(std::move(plan)), study_(study_of(policy, std::move(bandits), plan_)) {
    const double rounds =
        static_cast<double>(plan_.runs) * static_cast<double>(plan_.checkpoints.back());
    workers_.resize(std::min<Index>(threads_for(study_.round_cost * rounds), plan_.runs));
    const Index lanes = InterleavedModels::lanes();
    const Index share = (plan_.runs - 1) / length(workers_) + 1;
    if (study_.interleaves && InterleavedModels::fills_lanes(share)) {
      // Several vectors of runs at once share the cost of a call, and overlap their latencies.
      const Index groups = (share - 1) / max_group_size + 1;
      group_size_ = std::min(share, ((share - 1) / (groups * lanes) + 1) * lanes);
    }
    burst_ = static_cast<Index>(burst_cycles / study_.round_cost) / group_size_ + 1;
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

  Traces& traces() { return study_.traces; }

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
    return {study_.start(plan_, run, count)};
  }

  // Plays one burst: some milliseconds, or one round if that is longer. Returns false if no run is
  // left to play.
  bool work(Worker& worker) {
    if (!worker.group) worker = next_group();
    if (!worker.group) return false;
    const Index end = std::min(worker.round + burst_, plan_.checkpoints.back());
    played += (end - worker.round) * worker.group->size;
    while (worker.round < end) {
      const Index mark = plan_.checkpoints[worker.checkpoint];
      const Index rounds = std::min(end, mark) - worker.round;
      worker.group->advance(rounds);
      worker.round += rounds;
      if (worker.round == mark) worker.group->take_readings(study_.traces, worker.checkpoint++);
    }
    if (end == plan_.checkpoints.back()) worker.group.reset();
    return true;
  }

  Plan plan_;
  Study study_;
  std::vector<Worker> workers_;
  Index group_size_ = 1;
  Index burst_ = 1;  // the rounds between two looks at the clock
  std::atomic<Index> next_run_{0};
};

Simulation::Simulation(const Policy& policy, std::vector<LinearBandit> bandits, Plan plan)
    : engine_(std::make_unique<Engine>(policy, std::move(bandits), std::move(plan))) {}

Simulation::Simulation(const Policy& policy, std::vector<ContextualBandit> bandits, Plan plan)
    : engine_(std::make_unique<Engine>(policy, std::move(bandits), std::move(plan))) {}

Simulation::~Simulation() = default;

bool Simulation::advance(double seconds) { return engine_->advance(seconds); }
Index Simulation::rounds_played() const { return engine_->played; }
const Traces& Simulation::traces() const { return engine_->traces(); }
Traces Simulation::take_traces() { return std::exchange(engine_->traces(), {}); }

}  // namespace linucb
