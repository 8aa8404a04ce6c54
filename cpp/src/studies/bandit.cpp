#include "linucb/bandit.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <string>

#include "arms/catalogue.hpp"
#include "base/errors.hpp"
#include "base/memory.hpp"
#include "model/spectrum.hpp"

namespace linucb {

using namespace detail;

namespace {

void require_no_overflow(double mean) {
  if (!std::isfinite(mean)) fail("the arms and theta are too large: their products overflow");
}

// Theta and then the arms, each of length 1. With `intercept`, each is (1, u)/√2.
Buffer<double> random_vectors(Index n_arms, Index dim, std::uint64_t seed, bool intercept) {
  require_positive("n_arms", n_arms);
  require_dim("dim", dim);
  Buffer<double> vectors(array_size(n_arms, dim) + dim);
  // A branch that is neither a run's nor the stream of a policy with the same seed.
  Random::seeded(seed).branch(std::uint64_t{1} << 63U).fill_normal(vectors);
  for (Index i = 0; i <= n_arms; ++i) {
    const Span<double> vector(&vectors[i * dim], dim);
    if (intercept) {
      vector[0] = 1;
      normalise({vector.data + 1, dim - 1});
    }
    normalise(vector);
  }
  return vectors;
}

}  // namespace

void LinearBandit::Truth::add_phase(Index first_round, const std::vector<double>& in_force) {
  Phase& phase = phases.emplace_back(Phase{first_round, in_force});
  if (arms) {
    phase.means.resize(arms->size());
    kernels().dots({arms->features(), 0, arms->size()}, in_force.data(), 0, phase.means.data());
    std::for_each(phase.means.begin(), phase.means.end(), require_no_overflow);
    const auto [worst, best] = std::minmax_element(phase.means.begin(), phase.means.end());
    phase.worst = *worst;
    phase.best = *best;
  } else {
    phase.best = std::sqrt(squared_norm(in_force));
    phase.worst = -phase.best;
  }
  require_no_overflow(phase.best - phase.worst);
  require_payable(feedback, phase.worst, phase.best);
  max_gap = std::max(max_gap, phase.best - phase.worst);
}

LinearBandit::LinearBandit(Truth truth) {
  if (truth.changes.count(1) == 0) truth.add_phase(1, truth.theta);
  for (const auto& [round, theta] : truth.changes) truth.add_phase(round, theta);
  truth_ = std::make_shared<Truth>(std::move(truth));
}

LinearBandit::Truth LinearBandit::checked(const VectorView& theta, double noise) {
  require_finite("theta", MatrixView::of_row(theta));
  Truth truth{{}, std::vector<double>(require_dim("the length of theta", theta.size))};
  copy(theta, truth.theta.data());
  truth.noise = require_between("noise", noise, 0.0, limit::max_scale);
  return truth;
}

LinearBandit::LinearBandit(const ArmSet& arms, const VectorView& theta, double noise,
                           std::optional<Index> offer)
    : LinearBandit([&] {
        require_positive("the number of arms", arms.size());
        require_size("theta", theta.size, arms.dim(), "values, one for each feature");
        Truth truth = checked(theta, noise);
        const Catalogue& catalogue = *arms.catalogue();
        if (catalogue.retired) fail("a bandit's arms must have no retired rows: leave those out");
        // One segment, so that an episode can show the arms as one matrix.
        truth.arms = catalogue.has_changed() ? ArmSet(arms.features()) : arms;
        if (offer) truth.offer = require_between<Index>("offer", *offer, 1, arms.size());
        return truth;
      }()) {}

LinearBandit LinearBandit::ball(const VectorView& theta, double noise) {
  return LinearBandit(checked(theta, noise));
}

LinearBandit LinearBandit::random(Index n_arms, Index dim, double noise, std::uint64_t seed,
                                  std::optional<Index> offer) {
  const Buffer<double> vectors = random_vectors(n_arms, dim, seed, false);
  return {ArmSet({&vectors[dim], n_arms, dim}), {vectors.data(), dim}, noise, offer};
}

LinearBandit LinearBandit::random_bernoulli(Index n_arms, Index dim, std::uint64_t seed,
                                            std::optional<Index> offer) {
  require_between<Index>("dim, for Bernoulli rewards,", dim, 2, limit::max_dim);
  const Buffer<double> vectors = random_vectors(n_arms, dim, seed, true);
  const LinearBandit means(ArmSet({&vectors[dim], n_arms, dim}), {vectors.data(), dim}, 0, offer);
  return means.with({Feedback::Reward::bernoulli});
}

LinearBandit LinearBandit::with(const Feedback& feedback, Changes changes) const {
  if (!arms() && feedback.reward == Feedback::Reward::bernoulli) {
    fail("reward='bernoulli' needs a list of arms, since half of the ball has negative means");
  }
  for (const auto& [round, theta] : changes) {
    if (round < 1) fail("changes must be at rounds from 1 on, got ", round);
    const std::string name = "changes[" + std::to_string(round) + "]";
    require_size(name.c_str(), length(theta), dim(), "values, one for each feature");
    require_finite(name.c_str(), MatrixView::of_row(theta));
  }
  const auto means_each = static_cast<double>(arms() ? arms()->size() : 0);
  require_memory("the means after each change",
                 8 * means_each * static_cast<double>(changes.size()));
  return LinearBandit(Truth{arms(), theta(), truth_->noise, offer(), feedback, std::move(changes)});
}

Episode::Episode(const LinearBandit& bandit, std::uint64_t seed, Index run)
    : EpisodeBase(bandit.feedback(), seed, run), bandit_(bandit) {
  enter(bandit_.truth_->phases.data());
  if (const std::optional<Index> offer = bandit.offer()) {
    order_.resize(bandit.arms()->size());
    std::iota(order_.begin(), order_.end(), 0);
    offered_.resize(*offer * bandit.dim());
    draw_offer();
  }
}

void Episode::enter(const LinearBandit::Phase* phase) {
  const bool is_last = phase == &bandit_.truth_->phases.back();
  const Index end = is_last ? std::numeric_limits<Index>::max() : phase[1].first_round;
  phase_ = phase;
  rounds_left_ = end - phase->first_round;
  best_ = phase->best;
}

// The first steps of a Fisher-Yates shuffle.
void Episode::draw_offer() {
  const LinearBandit::Truth& truth = *bandit_.truth_;
  best_ = phase_->worst;
  for (Index i = 0; i < *truth.offer; ++i) {
    std::swap(order_[i], order_[i + offer_stream_.below(length(order_) - i)]);
    copy((*truth.arms)[order_[i]], &offered_[i * bandit_.dim()]);
    best_ = std::max(best_, phase_->means[order_[i]]);
  }
}

Arms Episode::arms() const {
  if (!order_.empty()) return MatrixView(offered_.data(), *bandit_.offer(), bandit_.dim());
  if (!bandit_.arms()) fail("the ball has no list of arms: play a vector");
  return *bandit_.arms();
}

double Episode::pull(Index arm) {
  const Index on_offer = bandit_.offer().value_or(length(phase_->means));
  require_between<Index>("the chosen arm", arm, 0, on_offer - 1);
  return pay(phase_->means[row_in_bandit(arm)], bandit_.truth_->noise, best_);
}

double Episode::pull(const VectorView& x) {
  if (bandit_.arms()) fail("this bandit has a list of arms: play a row number");
  require_size("the chosen vector", x.size, bandit_.dim(), "features");
  require_between("the length of the chosen vector", std::sqrt(squared_norm(x)), 0.0,
                  1 + limit::float32_slack);
  double mean = 0;
  for (Index j = 0; j < x.size; ++j) mean += x[j] * phase_->theta[j];
  return pay(mean, bandit_.truth_->noise, best_);
}

}  // namespace linucb
