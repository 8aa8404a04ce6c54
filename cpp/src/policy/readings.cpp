// What a policy has learned and tuned, as arrays with a row for each member or named arm.
#include <algorithm>
#include <cmath>

#include "policy/policy.hpp"

namespace linucb::detail {

std::vector<Index> Policy::rounds() const {
  std::vector<Index> all(size());
  for (Index i = 0; i < size(); ++i) all[i] = static_cast<Index>(models_.totals(slot_at(i)).rows);
  return all;
}

std::vector<double> Policy::radii() const {
  std::vector<double> all(size());
  for (Index i = 0; i < size(); ++i) all[i] = models_.radii()[slot_at(i)];
  return all;
}

std::vector<double> Policy::thetas() const {
  std::vector<double> all(size() * dim());
  const double cycles = models_.storage().blank ? 32 * young_cost(dim(), 32) : dot_cost(dim());
  parallel_for(size(), cycles, [&](Index i) { models_.theta(slot_at(i), &all[i * dim()]); });
  return all;
}

std::vector<double> Policy::shared_theta() const {
  const Span<const double> theta = models_.coupling().value().shared.theta();
  return {theta.begin(), theta.end()};
}

const Prior& Policy::prior() const {
  return shape_.arms || shape_.members ? models_.prior() : models_.prior(0);
}

// Calls use(prior) for the prior of each member, if members tune their own; else for the only one.
template <class Use>
void Policy::for_priors(const Use& use) const {
  if (!shape_.members || !models_.tuning()) return use(prior());
  for (Index i = 0; i < size(); ++i) use(models_.prior(slot_at(i)));
}

double Policy::ridge() const {
  double least = HUGE_VAL;
  for_priors([&](const Prior& prior) { least = std::min(least, prior.ridge()); });
  return std::isinf(least) ? prior().ridge() : least;  // of a vector that has no members yet
}

std::optional<double> Policy::theta_bound() const {
  if (!settings_.rule) return std::nullopt;
  double most = 1;
  for_priors([&](const Prior& prior) { most = std::max(most, prior.rise()); });
  return most * settings_.theta_bound.value_or(1);
}

std::optional<double> Policy::noise() const {
  return method_ == Method::thompson && is_self_tuned() ? prior().fit()->radius : settings_.noise;
}

std::vector<double> Policy::prior_means() const {
  std::vector<double> all;
  for_priors(
      [&](const Prior& prior) { all.insert(all.end(), prior.mean().begin(), prior.mean().end()); });
  return all;
}

std::vector<double> Policy::prior_precisions() const {
  const Index count = array_size(shape_.members.value_or(1), dim() * dim());
  require_memory("the result", 8 * static_cast<double>(count));
  std::vector<double> all;
  all.reserve(count);
  for_priors([&](const Prior& prior) {
    const std::vector<double> own = prior.precision();
    all.insert(all.end(), own.begin(), own.end());
  });
  return all;
}

}  // namespace linucb::detail
