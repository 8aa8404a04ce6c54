#include "drivers/team.hpp"

#include <algorithm>
#include <limits>
#include <type_traits>

#include "drivers/cohort.hpp"
#include "linucb/detail/radius.hpp"
#include "memory.hpp"
#include "search/ball.hpp"

namespace linucb::detail {
namespace {

// An episode, with the readings taken of the policy that plays it.
class Ledger : public Episode {
 public:
  Ledger(const LinearBandit& bandit, const Plan& plan, Index run)
      : Episode(bandit, plan.seed, plan.first_run + run), run_(run), checkpoints_(length(plan.checkpoints)) {}

  // Before a choice. The estimator is asked for only if the running sum suggests an escape.
  template <class GetEstimator>
  void watch(double radius, const GetEstimator& estimator) {
    if (!covered_ || miss_ <= radius * radius) return;
    const double distance = estimator().distance(bandit().theta());
    covered_ = within(distance, radius);
    miss_ = distance * distance;
  }

  // ‖θ* − θ̂‖² in the norm of V grows by noise² − error²/(1 + w²), so coverage costs O(1).
  void account(const Step& step) {
    potential_ += std::min(1.0, step.variance);
    miss_ += last_noise() * last_noise() - step.error * step.error / (1 + step.variance);
  }

  void record(Traces& traces, Index checkpoint, double log_det_ratio, double radius) const {
    const Index at = run_ * checkpoints_ + checkpoint;
    traces.regret[at] = regret();
    traces.potential[at] = potential_;
    traces.log_det_ratio[at] = log_det_ratio;
    if (traces.radius.empty()) return;
    traces.radius[at] = radius;
    traces.covered[run_] = covered_ ? 1 : 0;
  }

 private:
  Index run_;
  Index checkpoints_;
  double potential_ = 0;
  double miss_ = std::numeric_limits<double>::infinity();  // until it is first measured
  bool covered_ = true;
};

template <class Policy>
class Solo final : public Team {
 public:
  Solo(Policy policy, const LinearBandit& bandit, const Plan& plan, Index run)
      : policy_(std::move(policy)), ledger_(bandit, plan, run), direction_(bandit.dim()) {
    policy_.reseed(ledger_.policy_seed());
  }

  void play(Index rounds) override {
    for (; rounds > 0; --rounds) {
      if constexpr (has_ellipsoid) {
        ledger_.watch(policy_.radius(), [&]() -> const Estimator& { return policy_.estimator(); });
      }
      if (ledger_.bandit().arms()) {
        const Arms arms = ledger_.arms();
        const Index arm = policy_.select(arms);
        policy_.update(arms.matrix.row(arm), ledger_.pull(arm));
      } else {
        aim();
        policy_.update(direction_, ledger_.pull(direction_));
      }
      ledger_.account(policy_.estimator().last_step());
      ledger_.next_round();
    }
  }

  void record(Traces& traces, Index checkpoint) const override {
    double radius = 0;
    if constexpr (has_ellipsoid) radius = policy_.radius();
    ledger_.record(traces, checkpoint, policy_.log_det_ratio(), radius);
  }

 private:
  static constexpr bool has_ellipsoid = std::is_same_v<Policy, LinUCB>;

  void aim() {
    if constexpr (has_ellipsoid) {
      policy_.best_direction(direction_);
    } else {
      policy_.sample(direction_);
      normalise(direction_);
    }
  }

  Policy policy_;
  Ledger ledger_;
  std::vector<double> direction_;
};

// Lanes beyond the last run play for rewards of 0, and nobody reads them.
class Abreast final : public Team {
 public:
  Abreast(const LinUCB& policy, const LinearBandit& bandit, const Plan& plan, Index run, Index count)
      : cohort_(policy, bandit.arms().value()) {
    for (Index lane = 0; lane < count; ++lane) ledgers_.emplace_back(bandit, plan, run + lane);
  }

  void play(Index rounds) override {
    const Index count = length(ledgers_);
    for (Cohort::Each<double> rewards{}; rounds > 0; --rounds) {
      const Cohort::Each<Index> arms = cohort_.select();
      for (Index lane = 0; lane < count; ++lane) {
        ledgers_[lane].watch(cohort_.radius(lane), [&] { return cohort_.estimator(lane); });
        rewards[lane] = ledgers_[lane].pull(arms[lane]);
      }
      const Cohort::Each<Step> steps = cohort_.update(arms, rewards);
      for (Index lane = 0; lane < count; ++lane) ledgers_[lane].account(steps[lane]);
    }
  }

  void record(Traces& traces, Index checkpoint) const override {
    for (Index lane = 0; lane < length(ledgers_); ++lane) {
      ledgers_[lane].record(traces, checkpoint, cohort_.log_det_ratio(lane), cohort_.radius(lane));
    }
  }

 private:
  Cohort cohort_;
  std::vector<Ledger> ledgers_;
};

}  // namespace

std::unique_ptr<Team> make_solo(const LinUCB& policy, const LinearBandit& bandit, const Plan& plan, Index run) {
  return std::make_unique<Solo<LinUCB>>(policy, bandit, plan, run);
}

std::unique_ptr<Team> make_solo(const LinTS& policy, const LinearBandit& bandit, const Plan& plan, Index run) {
  return std::make_unique<Solo<LinTS>>(policy, bandit, plan, run);
}

std::unique_ptr<Team> make_cohort(const LinUCB& policy, const LinearBandit& bandit, const Plan& plan, Index run, Index count) {
  return std::make_unique<Abreast>(policy, bandit, plan, run, count);
}

}  // namespace linucb::detail
