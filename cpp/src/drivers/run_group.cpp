#include "drivers/run_group.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "drivers/play.hpp"
#include "search/catalogue/catalogue.hpp"

namespace linucb::detail {
namespace {

// An episode, with the readings taken of the model that plays it.
class Run : public Episode {
 public:
  Run(const LinearBandit& bandit, const Plan& plan, Index number, const ModelBank& models,
      Index model)
      : Episode(bandit, plan.seed, plan.first_run + number),
        models_(models),
        model_(model),
        number_(number),
        checkpoints_(length(plan.checkpoints)) {}

  // Notes whether θ* was in the ellipsoid for this choice, and plays it.
  template <class Action>
  double play(const Action& action) {
    const double radius = models_.radii()[model_];
    if (covered_ && square_distance_ > radius * radius) {  // the running sum may be off by rounding
      const double distance = models_.with_model(
          model_, [&](const Estimator& estimator) { return estimator.distance(bandit().theta()); });
      covered_ = within(distance, radius);
      square_distance_ = distance * distance;
    }
    return pull(action);
  }

  // ‖θ* − θ̂‖² in the norm of V grows by noise² − error²/(1 + w²), so coverage costs O(1).
  void record(const Step& step) {
    potential_ += std::min(1.0, step.variance);
    square_distance_ += last_noise() * last_noise() - step.error * step.error / (1 + step.variance);
  }

  void take_readings(Traces& traces, Index checkpoint) const {
    const Index at = number_ * checkpoints_ + checkpoint;
    traces.regret[at] = regret();
    traces.potential[at] = potential_;
    traces.log_det_ratio[at] = models_.log_det_ratio(model_);
    if (traces.radius.empty()) return;
    traces.radius[at] = models_.radii()[model_];
    traces.covered[number_] = covered_ ? 1 : 0;
  }

 private:
  const ModelBank& models_;
  Index model_, number_, checkpoints_;
  double potential_ = 0;
  double square_distance_ = std::numeric_limits<double>::infinity();  // until it is first measured
  bool covered_ = true;
};

// The environments of `play`: one run on a list of arms, one on the ball, and several on fixed
// arms.

struct ListedArms {
  Span<Run> runs;
  Index arm = 0;

  Arms offer() const { return runs[0].arms(); }
  Span<Index> action() { return {&arm, 1}; }
  std::optional<Feedback> respond() const {
    return Feedback{0, offer().matrix.row(arm), runs[0].play(arm), "x"};
  }
  void record(const Step& step) const {
    runs[0].record(step);
    runs[0].next_round();
  }
};

struct Ball {
  Span<Run> runs;
  std::vector<double> x = std::vector<double>(runs[0].bandit().dim());

  static UnitBall offer() { return {}; }
  Span<double> action() { return x; }
  std::optional<Feedback> respond() const {
    return Feedback{0, x, runs[0].play(VectorView(x)), "x"};
  }
  void record(const Step& step) const { runs[0].record(step); }
};

// `capacity` has made every check on its rows in advance.
struct FixedArms {
  Span<Run> runs;
  MatrixView arms = runs[0].arms().matrix;
  std::vector<double> space = std::vector<double>(PackedArms::room(arms));
  PackedArms packed = PackedArms::pack(arms, space.data()).value();
  std::vector<Totals> totals = totals_without_rewards();
  Index chosen[max_lanes] = {};
  double rewards[max_lanes] = {};

  std::vector<Totals> totals_without_rewards() const {
    const double zero = 0;
    std::vector<Totals> each(arms.rows);
    row_totals({arms, {&zero, arms.rows, 0}}, "x", each.data());
    return each;
  }

  const PackedArms& offer() const { return packed; }
  Span<Index> action() { return {chosen, runs.size}; }
  std::optional<RowForEach> respond() {
    for (Index i = 0; i < runs.size; ++i) rewards[i] = runs[i].play(chosen[i]);
    return RowForEach{{arms, {rewards, runs.size}}, totals.data(), chosen};
  }
  void record(Span<const Step> steps) const {
    for (Index i = 0; i < runs.size; ++i) runs[i].record(steps[i]);
  }
};

template <class Environment>
class RunsIn final : public RunGroup {
 public:
  RunsIn(const Policy& policy, const LinearBandit& bandit, const Plan& plan, Index first,
         Index count)
      : policy_(policy, 0, count), environment_{start_runs(bandit, plan, first, count)} {
    policy_.reseed(runs_[0].policy_seed());  // several runs need no random stream
  }

  void advance(Index rounds) override { play(policy_, environment_, rounds); }
  void take_readings(Traces& traces, Index checkpoint) const override {
    for (const Run& run : runs_) run.take_readings(traces, checkpoint);
  }

 private:
  Span<Run> start_runs(const LinearBandit& bandit, const Plan& plan, Index first, Index count) {
    for (Index i = 0; i < count; ++i)
      runs_.emplace_back(bandit, plan, first + i, policy_.models(), i);
    return runs_;
  }

  Policy policy_;
  std::vector<Run> runs_;
  Environment environment_;
};

// Whether no check on the rows of a run could fail.
bool is_safe(const Policy& policy, const LinearBandit& bandit, Index rounds) {
  const double max_norm = bandit.arms().value().catalogue()->max_norm;
  double reward = limit::normal * bandit.noise();
  for (const double entry : bandit.theta()) reward += max_norm * std::abs(entry);
  const auto n = static_cast<double>(rounds);
  const double square = max_norm * max_norm * (1 + 1e-12);  // as summed in any order
  try {
    policy.models().require_learnable(0, {n, n, n * square, n * reward * reward, square});
  } catch (const std::invalid_argument&) {
    return false;
  }
  return max_norm < limit::safe_norm;
}

}  // namespace

Index RunGroup::capacity(const Policy& policy, const LinearBandit& bandit, Index rounds) {
  if (!bandit.arms() || bandit.offer()) return 1;
  const Index arms = bandit.arms()->size();
  const bool too_few_to_shortlist =
      static_cast<double>(arms) * score_cost(policy.dim()) <= shortlisting::min_scan;
  const bool suits =
      policy.suits_interleaving(arms) && too_few_to_shortlist && is_safe(policy, bandit, rounds);
  return suits ? InterleavedModels::lanes() : 1;
}

std::unique_ptr<RunGroup> RunGroup::start(const Policy& policy, const LinearBandit& bandit,
                                          const Plan& plan, Index first, Index count) {
  if (count > 1) return std::make_unique<RunsIn<FixedArms>>(policy, bandit, plan, first, count);
  if (bandit.arms()) return std::make_unique<RunsIn<ListedArms>>(policy, bandit, plan, first, 1);
  return std::make_unique<RunsIn<Ball>>(policy, bandit, plan, first, 1);
}

}  // namespace linucb::detail
