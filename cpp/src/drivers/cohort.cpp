#include "drivers/cohort.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "linucb/detail/radius.hpp"
#include "search/catalogue.hpp"

namespace linucb::detail {

bool Cohort::suits(const LinUCB& policy, const LinearBandit& bandit, Index rounds) {
  const std::optional<ArmSet>& arms = bandit.arms();
  if (!arms || bandit.offer() || policy.settings().ties != Ties::first) return false;
  const Index d = policy.dim();
  const double reach = arms->catalogue()->reach;
  if (d > 24 || static_cast<double>(arms->size()) * score_cost(d) > 1500 || reach > 1e40) return false;
  double reward = 20 * bandit.noise();  // the sampler cannot go so far
  for (const double entry : bandit.theta()) reward += reach * std::abs(entry);
  const auto n = static_cast<double>(rounds);
  const double longest = reach * reach * (1 + 1e-12);
  try {
    admit(policy.settings(), policy.estimator(), {n, n, n * longest, n * reward * reward, longest});
  } catch (const std::invalid_argument&) {
    return false;
  }
  return true;
}

Cohort::Cohort(const LinUCB& policy, const ArmSet& arms)
    : policy_(policy),
      d_(policy.dim()),
      count_((arms.size() + arms_abreast - 1) / arms_abreast * arms_abreast),
      columns_(count_ * d_),
      squares_(count_),
      played_(d_ * size()) {
  for (Index i = 0; i < count_; ++i) {
    for (Index j = 0; j < d_; ++j) {
      const double x = columns_[j * count_ + i] = arms[std::min(i, arms.size() - 1)][j];
      squares_[i] += x * x;
    }
  }
  const Estimator& start = policy.estimator();
  for (Index e = 0; e < model_size(d_); ++e) models_.insert(models_.end(), size(), start.model()[e]);
  totals_.fill(start.totals());
  radii_.fill(policy.radius());
}

Cohort::Each<Index> Cohort::select() const {
  Each<Index> best{};
  kernels().choose_abreast(models_.data(), {columns_.data(), count_, d_, 1, count_}, radii_.data(),
                           best.data());
  return best;
}

Cohort::Each<Step> Cohort::update(const Each<Index>& arms, const Each<double>& rewards) {
  const Index n = size();
  for (Index lane = 0; lane < n; ++lane) {
    for (Index j = 0; j < d_; ++j) played_[j * n + lane] = columns_[j * count_ + arms[lane]];
    totals_[lane].weight += 1;
    totals_[lane].features += squares_[arms[lane]];
  }
  Each<Step> steps;
  kernels().rotate_abreast(models_.data(), d_, played_.data(), rewards.data(), steps.data());
  for (Index lane = 0; !policy_.settings().alpha && lane < n; ++lane) {
    radii_[lane] = radius_of(policy_.settings(), d_, totals_[lane].weight, log_det_ratio(lane));
  }
  return steps;
}

double Cohort::log_det_ratio(Index lane) const {
  return policy_.estimator().log_det_ratio(&models_[lane], size(), totals_[lane]);
}

Estimator Cohort::estimator(Index lane) const {
  return policy_.estimator().with_model(&models_[lane], size());
}

}  // namespace linucb::detail
