#include "linucb/simulate.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <type_traits>

#include "errors.hpp"
#include "kernels/kernels.hpp"
#include "linucb/runtime.hpp"
#include "memory.hpp"
#include "search/ball.hpp"
#include "threads.hpp"

namespace linucb {

using namespace detail;

namespace {

// One policy in one episode.
template <class Policy>
class Run {
 public:
  static constexpr bool has_ellipsoid = std::is_same_v<Policy, LinUCB>;

  Run(const Policy& policy, const LinearBandit& bandit, const Plan& plan, Index number)
      : policy_(policy),
        episode_(bandit, plan.seed, plan.first_run + number),
        number_(number),
        direction_(bandit.dim()) {
    policy_.reseed(episode_.policy_seed());
    measure_miss();
  }

  void choose() {
    if constexpr (has_ellipsoid) {
      if (covered_ && !(miss_ <= policy_.radius() * policy_.radius())) {
        covered_ = policy_.contains(episode_.bandit().theta());
        measure_miss();
      }
    }
    if (episode_.bandit().arms()) {
      const Arms arms = episode_.arms();
      const Index arm = policy_.select(arms);
      x_ = arms.matrix.row(arm);
      reward_ = episode_.pull(arm);
      return;
    }
    if constexpr (has_ellipsoid) {
      policy_.best_direction(direction_);
    } else {
      policy_.sample(direction_);
      normalise(direction_);
    }
    x_ = direction_;
    reward_ = episode_.pull(x_);
  }

  // ‖θ* − θ̂‖² in the norm of V grows by noise² − error²/(1 + w²), so coverage costs O(1).
  void learn() {
    policy_.update(x_, reward_);
    const auto [error, variance] = policy_.estimator().last_step();
    potential_ += std::min(1.0, variance);
    miss_ += episode_.last_noise() * episode_.last_noise() - error * error / (1 + variance);
    episode_.next_round();
  }

  void record(Traces& traces, Index checkpoint, Index checkpoints) const {
    const Index at = number_ * checkpoints + checkpoint;
    traces.regret[at] = episode_.regret();
    traces.potential[at] = potential_;
    traces.log_det_ratio[at] = policy_.log_det_ratio();
    if constexpr (has_ellipsoid) {
      traces.radius[at] = policy_.radius();
      traces.covered[number_] = covered_;
    }
  }

 private:
  void measure_miss() {
    const Estimator& estimator = policy_.estimator();
    for (Index j = 0; j < estimator.dim(); ++j) {
      direction_[j] = episode_.bandit().theta()[j] - estimator.theta()[j];
    }
    miss_ = estimator.norm(direction_.data());
    miss_ *= miss_;
  }

  Policy policy_;
  Episode episode_;
  Index number_;
  std::vector<double> direction_;
  VectorView x_;
  double reward_ = 0;
  double potential_ = 0;
  double miss_ = 0;
  bool covered_ = true;
};

// At worst, in cycles.
double round_cost(const LinearBandit& bandit) {
  const Index d = bandit.dim();
  const Index arms = bandit.arms() ? bandit.offer().value_or(bandit.arms()->size()) : 100 * d;
  return static_cast<double>(arms + 16) * score_cost(d) + 200;
}

void require_plan(const Plan& plan, Index dim, const std::vector<LinearBandit>& bandits) {
  require_positive("runs", plan.runs);
  require_positive("the number of checkpoints", length(plan.checkpoints));
  Index previous = 0;
  for (const Index round : plan.checkpoints) {
    if (round <= std::exchange(previous, round))
      fail("checkpoints must increase from 1, got ", round);
  }
  require_memory("the results", 32 * static_cast<double>(plan.runs) *
                                    static_cast<double>(plan.checkpoints.size()));
  if (bandits.size() != 1) require_size("bandits", length(bandits), plan.runs, "entries, or one");
  for (const LinearBandit& bandit : bandits) {
    require_size("the bandit", bandit.dim(), dim, "features, as the policy has");
  }
}

}  // namespace

class Simulation::Engine {
 public:
  virtual ~Engine() = default;
  virtual bool advance(double seconds) = 0;

  Traces traces;
  std::atomic<Index> played{0};
};

template <class Policy>
class Simulation::EngineFor final : public Engine {
 public:
  EngineFor(const Policy& policy, std::vector<LinearBandit> bandits, Plan plan)
      : policy_(policy), bandits_(std::move(bandits)), plan_(std::move(plan)) {
    require_plan(plan_, policy.dim(), bandits_);
    const Index cells = plan_.runs * length(plan_.checkpoints);
    for (auto* trace : {&traces.regret, &traces.potential, &traces.log_det_ratio})
      trace->resize(cells);
    if (Run<Policy>::has_ellipsoid) {
      traces.radius.resize(cells);
      traces.covered.resize(plan_.runs);
    }
    double cost = 0;
    for (const LinearBandit& bandit : bandits_) cost = std::max(cost, round_cost(bandit));
    const double total =
        cost * static_cast<double>(plan_.runs) * static_cast<double>(plan_.checkpoints.back());
    lanes_.resize(std::min<Index>(threads_for(total), plan_.runs));
    abreast_ = cost < 2000 ? std::clamp<Index>(plan_.runs / (4 * length(lanes_)), 1, 4) : 1;
    burst_ = static_cast<Index>(2e7 / cost) + 1;
  }

  bool advance(double seconds) override {
    using Clock = std::chrono::steady_clock;
    const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
    const Index count = length(lanes_);
    parallel_ranges(count, 1, static_cast<int>(count), [&](Index first, Index size) {
      for (Lane& lane : Span<Lane>(&lanes_[first], size)) {
        while (play(lane) && Clock::now() < deadline) continue;
      }
    });
    return next_run_ < plan_.runs ||
           std::any_of(
               lanes_.begin(), lanes_.end(), [](const Lane& lane) { return !lane.runs.empty(); });
  }

 private:
  // One thread's work: a few runs abreast, since the CPU overlaps their chains of latencies.
  struct alignas(128) Lane {
    std::vector<Run<Policy>> runs;
    Index round = 0;
    Index checkpoint = 0;
  };

  bool fill(Lane& lane) {
    const Index first = next_run_.fetch_add(abreast_);
    lane.runs.reserve(abreast_);
    for (Index number = first; number < std::min(plan_.runs, first + abreast_); ++number) {
      lane.runs.emplace_back(policy_, bandits_[number % length(bandits_)], plan_, number);
    }
    lane.round = lane.checkpoint = 0;
    return !lane.runs.empty();
  }

  // Plays for a few milliseconds at most, or one round. False if there was nothing to play.
  bool play(Lane& lane) {
    if (lane.runs.empty() && !fill(lane)) return false;
    const Index rounds = std::min(burst_, plan_.checkpoints.back() - lane.round);
    for (Index i = 0; i < rounds; ++i) {
      for (Run<Policy>& run : lane.runs) run.choose();
      for (Run<Policy>& run : lane.runs) run.learn();
      if (++lane.round < plan_.checkpoints[lane.checkpoint]) continue;
      for (const Run<Policy>& run : lane.runs) {
        run.record(traces, lane.checkpoint, length(plan_.checkpoints));
      }
      ++lane.checkpoint;
    }
    played += rounds * length(lane.runs);
    if (lane.round == plan_.checkpoints.back()) lane.runs.clear();
    return true;
  }

  Policy policy_;
  std::vector<LinearBandit> bandits_;
  Plan plan_;
  std::vector<Lane> lanes_;
  Index abreast_ = 1;
  Index burst_ = 1;
  std::atomic<Index> next_run_{0};
};

Simulation::Simulation(const LinUCB& policy, std::vector<LinearBandit> bandits, Plan plan)
    : engine_(std::make_unique<EngineFor<LinUCB>>(policy, std::move(bandits), std::move(plan))) {}

Simulation::Simulation(const LinTS& policy, std::vector<LinearBandit> bandits, Plan plan)
    : engine_(std::make_unique<EngineFor<LinTS>>(policy, std::move(bandits), std::move(plan))) {}

Simulation::~Simulation() = default;

bool Simulation::advance(double seconds) { return engine_->advance(seconds); }
Index Simulation::rounds_played() const { return engine_->played; }
const Traces& Simulation::traces() const { return engine_->traces; }

}  // namespace linucb
