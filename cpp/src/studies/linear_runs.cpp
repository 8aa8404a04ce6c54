// Runs against a LinearBandit. Each is played by one member of a copy of the policy.
#include <algorithm>
#include <limits>

#include "studies/backlog.hpp"
#include "studies/play.hpp"
#include "studies/run_group.hpp"

namespace linucb::detail {
namespace {

constexpr double unknown = std::numeric_limits<double>::infinity();

// The totals of a row that has no reward yet.
Totals totals_of(const VectorView& x) { return row_totals(Batch::of_row(x, 0, 1), 0, "x"); }

struct Run {
  Episode episode;
  bool covered;  // whether θ* has always been in the ellipsoid; false if that is not tracked
  double potential = 0;
  // ‖θ* − θ̂‖² in the norm of V, as a running sum, once it has been measured.
  double square_distance = unknown;
  SharedPrior prior{};  // the prior under which the distance was last measured

  // Updates `covered`. The running sum has rounding errors, so if it puts θ* outside the ellipsoid,
  // the distance is measured afresh.
  void check_coverage(const ModelBank& models, Index i) {
    const double radius = models.radii()[i];
    if (!covered || (square_distance <= radius * radius && prior.get() == &models.prior(i))) return;
    prior = models.storage().prior(i);
    const double distance = models.storage().with_estimator(
        i, [&](const Estimator& model) { return model.distance(episode.bandit().theta()); });
    covered = within(distance, radius);
    square_distance = distance * distance;
  }
};

// What OnArms and OnBall, the two environments for `play`, share.
class LinearRuns : public RunGroup {
 public:
  LinearRuns(const Policy& policy, const LinearBandit& bandit, const Plan& plan, Index first,
             Index count)
      : RunGroup(count),
        policy_(policy, 0, count),
        first_(first),
        checkpoints_(length(plan.checkpoints)),
        outcomes_(bandit.feedback().delay, plan.checkpoints.back(), 2 * count) {
    const bool may_cover = policy.method() == Method::ucb && bandit.changes().empty();
    std::uint64_t seeds[max_group_size];
    for (Index i = 0; i < count; ++i) {
      runs_.push_back({{bandit, plan.seed, plan.first_run + first + i}, may_cover});
      seeds[i] = runs_[i].episode.policy_seed();
    }
    policy_.reseed_each({seeds, count});
  }

  void take_readings(Traces& traces, Index checkpoint) const final {
    for (Index i = 0; i < size; ++i) {
      const Index at = (first_ + i) * checkpoints_ + checkpoint;
      traces.regret[at] = runs_[i].episode.regret();
      traces.potential[at] = runs_[i].potential;
      traces.log_det_ratio[at] = policy_.models().log_det_ratio(i);
      if (!traces.radius.empty()) traces.radius[at] = policy_.models().radii()[i];
      if (!traces.covered.empty()) traces.covered[first_ + i] = runs_[i].covered ? 1 : 0;
    }
  }

 protected:
  // Run i plays its round, and keeps the outcome.
  template <class Action>
  void pull(Index i, const Action& action) {
    Run& run = runs_[i];
    run.check_coverage(policy_.models(), i);
    rewards()[i] = run.episode.pull(action);
    noises()[i] = run.episode.last_noise();
    run.episode.next_round();
  }
  bool end_round() { return outcomes_.end_round(); }

  // Each run learns the row that it played, with the reward that is now due. `totals` has those of
  // each row, without its reward.
  void learn_due(const Rows& played, Totals* totals) {
    const Index n = size;
    const double* reward = rewards();
    const double* noise = noises();
    const ModelBank& models = policy_.models();
    for (Index i = 0; i < n; ++i) totals[i].rewards = reward[i] * reward[i];
    Step steps[max_group_size];
    const CheckedRows checked{totals, played.picks, steps};
    policy_.learn({{played.matrix, {reward, n}}, {}, {}, &checked});
    // The square distance grows by noise² − error²/(1 + w²), so coverage costs O(1). After
    // forgetting it must be measured again.
    for (Index i = 0; i < n; ++i) {
      const auto [error, variance] = steps[i];
      runs_[i].potential += std::min(1.0, variance);
      runs_[i].square_distance += noise[i] * noise[i] - error * error / (1 + variance);
    }
    if (!models.discount() || !models.discount().is_due(models.totals(0))) return;
    for (Run& run : runs_) run.square_distance = unknown;
  }

  Policy policy_;
  std::vector<Run> runs_;

 private:
  double* rewards() { return outcomes_.current(); }
  double* noises() { return outcomes_.current() + size; }

  Index first_, checkpoints_;
  Backlog<double> outcomes_;  // each run's reward, and then each one's noise
};

class OnArms final : public LinearRuns {
 public:
  OnArms(const Policy& policy, const LinearBandit& bandit, const Plan& plan, Index first,
         Index count)
      : LinearRuns(policy, bandit, plan, first, count),
        request_(runs_[0].episode.arms()),
        arms_(bandit.arms()->features()),
        played_(bandit.feedback().delay, plan.checkpoints.back(), count) {
    for (Index arm = 0; arms_.rows <= block_rows && arm < arms_.rows; ++arm) {
      arm_totals_.push_back(totals_of(arms_.row(arm)));
    }
    if (!bandit.offer() && policy.is_deterministic()) repeats_ = bandit.feedback().delay;
    if (repeats_ > 0) decide(policy_);
  }

  void advance(Index rounds) override {
    for (; rounds > 0 && repeats_ > 0; --rounds, --repeats_) respond();
    play(policy_, *this, rounds);
  }

  void decide(Policy& policy) { select(policy, request_, {chosen_, size}); }
  bool respond() {
    std::uint32_t* played = played_.current();
    for (Index i = 0, n = size; i < n; ++i) {
      played[i] = static_cast<std::uint32_t>(runs_[i].episode.row_in_bandit(chosen_[i]));
      pull(i, chosen_[i]);
    }
    played_.end_round();
    return end_round();
  }
  void learn(Policy& /*policy*/) {
    const Index n = size;
    const std::uint32_t* played = played_.current();
    for (Index i = 0; i < n; ++i) {
      totals_[i] = arm_totals_.empty() ? totals_of(arms_.row(played[i])) : arm_totals_[played[i]];
    }
    learn_due({arms_, 0, n, played}, totals_);
  }

 private:
  Request request_;  // its arms are a view, which shows each round's offer
  MatrixView arms_;
  std::vector<Totals> arm_totals_;  // the totals of each arm, kept only if the arms are few
  Totals totals_[max_group_size];
  Index chosen_[max_group_size] = {};
  Backlog<std::uint32_t> played_;  // rows of `arms_`
  // How many more rounds repeat the first choice, since no delayed reward has come yet. Deciding
  // again would be slow, because a blank policy can rule no arm out.
  Index repeats_ = 0;
};

class OnBall final : public LinearRuns {
 public:
  OnBall(const Policy& policy, const LinearBandit& bandit, const Plan& plan, Index run)
      : LinearRuns(policy, bandit, plan, run, 1),
        played_(bandit.feedback().delay, plan.checkpoints.back(), bandit.dim()) {}

  void advance(Index rounds) override { play(policy_, *this, rounds); }

  void decide(Policy& policy) { policy.decide_on_ball({played_.current(), policy.dim()}); }
  bool respond() {
    pull(0, current());
    played_.end_round();
    return end_round();
  }
  void learn(Policy& /*policy*/) {
    Totals totals = totals_of(current());
    learn_due({MatrixView::of_row(current()), 0, 1}, &totals);
  }

 private:
  VectorView current() { return {played_.current(), policy_.dim()}; }

  Backlog<double> played_;
};

}  // namespace

std::unique_ptr<RunGroup> start_runs(const Policy& policy, const LinearBandit& bandit,
                                     const Plan& plan, Index first, Index count) {
  if (bandit.arms()) return std::make_unique<OnArms>(policy, bandit, plan, first, count);
  return std::make_unique<OnBall>(policy, bandit, plan, first);
}

}  // namespace linucb::detail
