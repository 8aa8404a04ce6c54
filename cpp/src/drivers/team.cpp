#include "drivers/team.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <type_traits>

#include "kernels/kernels.hpp"
#include "linucb/detail/cohort.hpp"
#include "linucb/detail/radius.hpp"
#include "memory.hpp"
#include "search/ball.hpp"
#include "search/catalogue.hpp"

namespace linucb::detail {
namespace {

// An episode, with the readings taken of the policy that plays it.
class Ledger : public Episode {
 public:
  Ledger(const LinearBandit& bandit, const Plan& plan, Index run)
      : Episode(bandit, plan.seed, plan.first_run + run),
        run_(run),
        checkpoints_(length(plan.checkpoints)) {}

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

// Lanes beyond the last run learn rows of zeros, and nobody reads them.
class Abreast final : public Team {
 public:
  Abreast(const LinUCB& policy, const LinearBandit& bandit, const Plan& plan, Index run,
          Index count)
      : cohort_(policy.settings(), policy.estimator()), arms_(bandit.arms().value().features()) {
    packed_.assign(arms_);
    for (Index i = 0; i < arms_.rows; ++i) {
      totals_.push_back(survey(Batch::of_row(arms_.row(i), 0, 1), arms_.cols, "x"));
    }
    for (Index lane = 0; lane < count; ++lane) ledgers_.emplace_back(bandit, plan, run + lane);
  }

  void play(Index rounds) override {
    const Index count = length(ledgers_);
    for (; rounds > 0; --rounds) {
      const Cohort::Each<Index> best = cohort_.select(packed_);
      for (Index lane = 0; lane < count; ++lane) {
        const Index arm = best[lane];
        ledgers_[lane].watch(cohort_.radius(lane), [&] { return cohort_.estimator(lane); });
        cohort_.stage(lane, arms_.row(arm), ledgers_[lane].pull(arm), totals_[arm]);
      }
      const Cohort::Each<Step> steps = cohort_.update();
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
  MatrixView arms_;
  PackedArms packed_;
  std::vector<Totals> totals_;  // of each arm, leaving out the rewards
  std::vector<Ledger> ledgers_;
};

}  // namespace

std::unique_ptr<Team> make_solo(const LinUCB& policy, const LinearBandit& bandit, const Plan& plan,
                                Index run) {
  return std::make_unique<Solo<LinUCB>>(policy, bandit, plan, run);
}

std::unique_ptr<Team> make_solo(const LinTS& policy, const LinearBandit& bandit, const Plan& plan,
                                Index run) {
  return std::make_unique<Solo<LinTS>>(policy, bandit, plan, run);
}

bool suits_cohort(const LinUCB& policy, const LinearBandit& bandit, Index rounds) {
  const std::optional<ArmSet>& arms = bandit.arms();
  if (!arms || bandit.offer() || !Cohort::suits(policy.settings(), policy.dim(), arms->size()))
    return false;
  const double reach = arms->catalogue()->reach;
  // On more arms than this, the shortlists are faster.
  if (static_cast<double>(arms->size()) * score_cost(policy.dim()) > 2000 || reach >= 1e40)
    return false;
  double reward = 20 * bandit.noise();  // the sampler cannot go so far
  for (const double entry : bandit.theta()) reward += reach * std::abs(entry);
  const auto n = static_cast<double>(rounds);
  const double longest = reach * reach * (1 + 1e-12);
  try {
    admit(policy.settings(), policy.estimator().totals(),
          {n, n, n * longest, n * reward * reward, longest});
  } catch (const std::invalid_argument&) {
    return false;
  }
  return true;
}

std::unique_ptr<Team> make_cohort(const LinUCB& policy, const LinearBandit& bandit,
                                  const Plan& plan, Index run, Index count) {
  return std::make_unique<Abreast>(policy, bandit, plan, run, count);
}

}  // namespace linucb::detail
