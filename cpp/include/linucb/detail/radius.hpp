#pragma once

#include "linucb/detail/estimator.hpp"
#include "linucb/settings.hpp"

namespace linucb::detail {

// Checks the settings and fills in the defaults of those that apply. Here and below, "resolved"
// settings are the result.
Settings resolve(Index dim, Settings settings);

// r = √β for an estimator, under resolved settings.
double radius_of(const Settings& settings, Index dim, double weight, double log_det_ratio);
inline double radius_of(const Settings& settings, const Estimator& estimator) {
  if (settings.alpha) return *settings.alpha;
  return radius_of(settings, estimator.dim(), estimator.totals().weight, estimator.log_det_ratio());
}

// Whether a point this far from θ̂ is in the ellipsoid. Its computed boundary counts as inside.
inline bool within(double distance, double radius) { return distance <= radius * (1 + 1e-9); }

// Throws if a row is longer than the bound by more than float32 rounding.
void require_within(double arm_bound, const Totals& rows);

// Throws if a model with these totals cannot take more rows: they overflow, or break the worst-case
// rule.
inline void admit(const Settings& settings, const Totals& totals, const Totals& more) {
  totals.admit(more, *settings.ridge);
  if (settings.arm_bound) require_within(*settings.arm_bound, more);
}

// Throws unless the radius is fixed and `alpha` is valid.
void assign_alpha(Settings& settings, double alpha);

// A saved `first_alpha`, checked against the settings that it belongs to.
std::optional<double> checked_alpha(Settings settings, std::optional<double> alpha);

// Throws unless the two are different models with the same dimension and prior.
void require_mergeable(bool same, Index dim, Index other_dim, double ridge, double other_ridge);

}  // namespace linucb::detail
