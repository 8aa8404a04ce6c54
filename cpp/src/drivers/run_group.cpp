#include "drivers/run_group.hpp"

#include <algorithm>

namespace linucb::detail {

// With no reward yet.
static Totals totals_of(const VectorView& x) { return row_totals(Batch::of_row(x, 0, 1), 0, "x"); }

struct RunGroup::OnArms {
  RunGroup& group;
  const Arms arms = group.runs_[0].episode.arms();  // a view, which shows each round's offer
  Index chosen[interleaving::max_runs];
  std::uint32_t played[interleaving::max_runs];

  explicit OnArms(RunGroup& runs) : group(runs) {}
  const Arms& offer() const { return arms; }
  Span<Index> action() { return {chosen, group.size()}; }
  bool respond() {
    for (Index i = 0, n = group.size(); i < n; ++i) {
      group.rewards_[i] = group.runs_[i].episode.pull(chosen[i]);
      played[i] = static_cast<std::uint32_t>(chosen[i]);
    }
    return true;
  }
  void teach(Policy& policy) {
    group.teach(policy, {arms.matrix, 0, group.size(), played});
    group.runs_[0].episode.next_round();
  }
};

struct RunGroup::OnBall {
  RunGroup& group;
  std::vector<double> x = std::vector<double>(group.policy_.dim());

  static UnitBall offer() { return {}; }
  Span<double> action() { return x; }
  bool respond() {
    group.rewards_[0] = group.runs_[0].episode.pull(x);
    return true;
  }
  void teach(Policy& policy) { group.teach(policy, {MatrixView::of_row(x), 0, 1}); }
};

RunGroup::RunGroup(const Policy& policy, const LinearBandit& bandit, const Plan& plan, Index first,
                   Index count)
    : policy_(policy, 0, count), first_(first), checkpoints_(length(plan.checkpoints)) {
  for (Index i = 0; i < count; ++i)
    runs_.push_back({{bandit, plan.seed, plan.first_run + first + i}});
  policy_.reseed(runs_[0].episode.policy_seed());
  for (Index arm = 0; count > 1 && arm < bandit.arms()->size(); ++arm) {
    arm_totals_.push_back(totals_of((*bandit.arms())[arm]));
  }
}

void RunGroup::advance(Index rounds) {
  if (runs_[0].episode.bandit().arms()) return play(policy_, OnArms(*this), rounds);
  play(policy_, OnBall{*this}, rounds);
}

// The running sum has rounding errors, so a distance that it puts outside the radius is measured.
inline void RunGroup::Run::check_coverage(const ModelBank& models, Index i) {
  const double radius = models.radii()[i];
  if (!covered || square_distance <= radius * radius) return;
  const double distance = models.with_model(
      i, [&](const Estimator& model) { return model.distance(episode.bandit().theta()); });
  covered = within(distance, radius);
  square_distance = distance * distance;
}

void RunGroup::teach(Policy& policy, const Rows& played) {
  const Index n = size();
  const Batch outcomes{played.matrix, {rewards_, n}};
  const Scratch<Totals> totals(n);
  for (Index i = 0; i < n; ++i) {
    runs_[i].check_coverage(policy.models(), i);
    totals[i] = n == 1 ? totals_of(played.matrix.row(played[0])) : arm_totals_[played[i]];
    totals[i].rewards = rewards_[i] * rewards_[i];
  }
  Step steps[interleaving::max_runs];
  policy.models().learn_each({outcomes, played, totals.data()}, steps);
  // The square distance grows by noise² − error²/(1 + w²), so coverage costs O(1). After
  // forgetting it must be measured again.
  for (Index i = 0; i < n; ++i) {
    const auto [error, variance] = steps[i];
    const double noise = runs_[i].episode.last_noise();
    runs_[i].potential += std::min(1.0, variance);
    runs_[i].square_distance += noise * noise - error * error / (1 + variance);
  }
  const ModelBank& models = policy.models();
  if (!models.discount() || !models.discount().is_due(models.totals(0))) return;
  for (Run& run : runs_) run.square_distance = std::numeric_limits<double>::infinity();
}

void RunGroup::take_readings(Traces& traces, Index checkpoint) const {
  for (Index i = 0; i < size(); ++i) {
    const Index at = (first_ + i) * checkpoints_ + checkpoint;
    traces.regret[at] = runs_[i].episode.regret();
    traces.potential[at] = runs_[i].potential;
    traces.log_det_ratio[at] = policy_.models().log_det_ratio(i);
    if (traces.radius.empty()) continue;
    traces.radius[at] = policy_.models().radii()[i];
    traces.covered[first_ + i] = runs_[i].covered ? 1 : 0;
  }
}

}  // namespace linucb::detail
