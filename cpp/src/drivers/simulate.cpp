// Hands the runs of a simulation to the threads.
#include "linucb/simulate.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <variant>

#include "drivers/team.hpp"
#include "errors.hpp"
#include "kernels/kernels.hpp"
#include "linucb/detail/cohort.hpp"
#include "memory.hpp"
#include "threads.hpp"

namespace linucb {

using namespace detail;

namespace {

// At worst, in cycles.
double round_cost(const LinearBandit& bandit) {
  const Index d = bandit.dim();
  const std::optional<ArmSet>& set = bandit.arms();
  const Index arms = set ? bandit.offer().value_or(set->size()) : 100 * d;
  return static_cast<double>(arms + 16) * score_cost(d) + 200;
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
  template <class Policy>
  Engine(const Policy& policy, std::vector<LinearBandit> bandits, Plan plan)
      : policy_(policy), bandits_(std::move(bandits)), plan_(std::move(plan)) {
    require_plan(plan_, policy.dim(), bandits_);
    const Index rounds = plan_.checkpoints.back();
    const Index cells = plan_.runs * length(plan_.checkpoints);
    for (auto* trace : {&traces.regret, &traces.potential, &traces.log_det_ratio})
      trace->resize(cells);

    double cost = 0;
    for (const LinearBandit& bandit : bandits_) cost = std::max(cost, round_cost(bandit));
    const int threads =
        threads_for(cost * static_cast<double>(plan_.runs) * static_cast<double>(rounds));
    desks_.resize(std::min<Index>(threads, plan_.runs));
    burst_ = static_cast<Index>(1e7 / cost) + 1;

    if constexpr (std::is_same_v<Policy, LinUCB>) {
      traces.radius.resize(cells);
      traces.covered.resize(plan_.runs);
      if (bandits_.size() == 1 && suits_cohort(policy, bandits_[0], rounds)) {
        team_size_ = std::min(Cohort::size(), (plan_.runs - 1) / length(desks_) + 1);
        if (2 * team_size_ < Cohort::size()) team_size_ = 1;
      }
    }
  }

  bool advance(double seconds) {
    using Clock = std::chrono::steady_clock;
    const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
    const Index count = length(desks_);
    parallel_ranges(count, 1, static_cast<int>(count), [&](Index first, Index size) {
      for (Desk& desk : Span<Desk>(&desks_[first], size)) {
        while (play(desk) && Clock::now() < deadline) continue;
      }
    });
    const auto busy = [](const Desk& desk) { return desk.team != nullptr; };
    return next_run_ < plan_.runs || std::any_of(desks_.begin(), desks_.end(), busy);
  }

  Traces traces;
  std::atomic<Index> played{0};

 private:
  // One thread's work in progress.
  struct alignas(128) Desk {
    std::unique_ptr<Team> team;
    Index runs = 0;
    Index round = 0;
    Index checkpoint = 0;
  };

  Desk next_desk() {
    const Index run = next_run_.fetch_add(team_size_);
    const Index count = std::min(team_size_, plan_.runs - run);
    if (count <= 0) return {};
    const LinearBandit& bandit = bandits_[run % length(bandits_)];
    if (count > 1)
      return {make_cohort(std::get<LinUCB>(policy_), bandit, plan_, run, count), count};
    const auto solo = [&](const auto& policy) { return make_solo(policy, bandit, plan_, run); };
    return {std::visit(solo, policy_), 1};
  }

  // Plays for some milliseconds at most, or one round. False if there was nothing to play.
  bool play(Desk& desk) {
    if (!desk.team) desk = next_desk();
    if (!desk.team) return false;
    const Index end = std::min(desk.round + burst_, plan_.checkpoints.back());
    played += (end - desk.round) * desk.runs;
    while (desk.round < end) {
      const Index mark = plan_.checkpoints[desk.checkpoint];
      const Index rounds = std::min(end, mark) - desk.round;
      desk.team->play(rounds);
      desk.round += rounds;
      if (desk.round == mark) desk.team->record(traces, desk.checkpoint++);
    }
    if (end == plan_.checkpoints.back()) desk.team.reset();
    return true;
  }

  std::variant<LinUCB, LinTS> policy_;
  std::vector<LinearBandit> bandits_;
  Plan plan_;
  std::vector<Desk> desks_;
  Index team_size_ = 1;
  Index burst_ = 1;
  std::atomic<Index> next_run_{0};
};

Simulation::Simulation(const LinUCB& policy, std::vector<LinearBandit> bandits, Plan plan)
    : engine_(std::make_unique<Engine>(policy, std::move(bandits), std::move(plan))) {}

Simulation::Simulation(const LinTS& policy, std::vector<LinearBandit> bandits, Plan plan)
    : engine_(std::make_unique<Engine>(policy, std::move(bandits), std::move(plan))) {}

Simulation::~Simulation() = default;

bool Simulation::advance(double seconds) { return engine_->advance(seconds); }
Index Simulation::rounds_played() const { return engine_->played; }
const Traces& Simulation::traces() const { return engine_->traces; }

}  // namespace linucb
