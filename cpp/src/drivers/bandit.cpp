#include "linucb/bandit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "model/spectrum.hpp"
#include "search/catalogue/catalogue.hpp"

namespace linucb {

using namespace detail;

static void require_no_overflow(double mean) {
  if (!std::isfinite(mean)) fail("the arms and theta are too large: their products overflow");
}

LinearBandit::LinearBandit(Truth truth) : truth_(std::make_shared<Truth>(std::move(truth))) {
  require_no_overflow(max_gap());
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
        for (Index i = 0; i < arms.size(); ++i) {
          poll(static_cast<double>(4 * arms.dim()));
          require_no_overflow(truth.means.emplace_back(dot(arms[i], theta)));
        }
        const auto [worst, best] = std::minmax_element(truth.means.begin(), truth.means.end());
        truth.worst = *worst;
        truth.best = *best;
        return truth;
      }()) {}

LinearBandit LinearBandit::ball(const VectorView& theta, double noise) {
  Truth truth = checked(theta, noise);
  truth.best = std::sqrt(dot(theta, theta));
  truth.worst = -truth.best;
  return LinearBandit(std::move(truth));
}

LinearBandit LinearBandit::random(Index n_arms, Index dim, double noise, std::uint64_t seed,
                                  std::optional<Index> offer) {
  require_positive("n_arms", n_arms);
  require_dim("dim", dim);
  require_memory("the arms", 16 * static_cast<double>(n_arms) * static_cast<double>(dim));
  Buffer<double> vectors((n_arms + 1) * dim);  // theta, then the arms
  // A branch that is neither a run's nor the stream of a policy with the same seed.
  Random::seeded(seed).branch(std::uint64_t{1} << 63U).fill_normal(vectors);
  for (Index i = 0; i <= n_arms; ++i) {
    poll(static_cast<double>(10 * dim));
    normalise({&vectors[i * dim], dim});
  }
  return {ArmSet({&vectors[dim], n_arms, dim}), {vectors.data(), dim}, noise, offer};
}

Episode::Episode(const LinearBandit& bandit, std::uint64_t seed, Index run)
    : bandit_(bandit), normals_(64), used_(length(normals_)), best_(bandit.truth_->best) {
  const Random streams = Random::seeded(seed).branch(run);
  noise_stream_ = streams.branch(0);
  offer_stream_ = streams.branch(1);
  policy_seed_ = streams.at(2);
  if (const std::optional<Index> offer = bandit.offer()) {
    order_.resize(bandit.truth_->means.size());
    std::iota(order_.begin(), order_.end(), 0);
    offered_.resize(*offer * bandit.dim());
  }
  next_round();
}

// The first steps of a Fisher-Yates shuffle.
void Episode::next_round() {
  if (order_.empty()) return;
  const LinearBandit::Truth& truth = *bandit_.truth_;
  for (Index i = 0; i < *truth.offer; ++i) {
    std::swap(order_[i], order_[i + offer_stream_.below(length(order_) - i)]);
    copy((*truth.arms)[order_[i]], &offered_[i * bandit_.dim()]);
    best_ = std::max(i > 0 ? best_ : truth.worst, truth.means[order_[i]]);
  }
}

Arms Episode::arms() const {
  if (!order_.empty()) return MatrixView(offered_.data(), *bandit_.offer(), bandit_.dim());
  if (!bandit_.arms()) fail("the ball has no list of arms: play a vector");
  return *bandit_.arms();
}

inline double Episode::pay(double mean) {
  if (used_ == length(normals_)) {
    noise_stream_.fill_normal(normals_);
    used_ = 0;
  }
  regret_ += std::max(0.0, best_ - mean);
  last_noise_ = bandit_.noise() * normals_[used_++];
  return mean + last_noise_;
}

double Episode::pull(Index arm) {
  const LinearBandit::Truth& truth = *bandit_.truth_;
  require_between<Index>("the chosen arm", arm, 0, truth.offer.value_or(length(truth.means)) - 1);
  return pay(truth.means[order_.empty() ? arm : order_[arm]]);
}

double Episode::pull(const VectorView& x) {
  if (bandit_.arms()) fail("this bandit has a list of arms: play a row number");
  require_size("the chosen vector", x.size, bandit_.dim(), "features");
  require_between("the length of the chosen vector", std::sqrt(dot(x, x)), 0.0,
                  1 + limit::float32_slack);
  return pay(dot(x, bandit_.theta()));
}

}  // namespace linucb
