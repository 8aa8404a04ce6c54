#include "linucb/detail/radius.hpp"

#include <cmath>

#include "errors.hpp"

namespace linucb::detail {
namespace {

// The limits here keep every radius, and every product with the prior, finite.
void resolve_rule(Index dim, Settings& s) {
  if (s.alpha) fail("give alpha for a fixed radius or noise for one with a guarantee, not both");
  const double noise = require_between("noise", s.noise.value(), 0.0, 1e50);
  const double bound = require_between("theta_bound", s.theta_bound.value_or(1), 1e-50, 1e50);
  s.theta_bound = bound;
  s.delta = s.delta.value_or(0.01);
  if (!(*s.delta > 0 && *s.delta < 1)) fail("delta must be above 0 and below 1, got ", *s.delta);
  s.rule = s.rule.value_or(Rule::mixture);
  if (s.rule == Rule::worst_case) {
    s.arm_bound = require_between("arm_bound", s.arm_bound.value_or(1), 1e-50, 1e50);
  } else if (s.arm_bound) {
    fail("arm_bound applies only to rule='worst_case'");
  }
  if (noise == 0 && !s.ridge) fail("noise=0 needs a ridge, since the default would be 0");
  s.ridge = s.ridge.value_or(static_cast<double>(dim) * (noise * noise) / (bound * bound));
}

void resolve_fixed(Settings& s) {
  const auto refuse = [](const char* name, bool given) {
    if (given) fail(name, " applies only together with noise; a fixed radius is set by alpha");
  };
  refuse("rule", s.rule.has_value());
  refuse("theta_bound", s.theta_bound.has_value());
  refuse("arm_bound", s.arm_bound.has_value());
  refuse("delta", s.delta.has_value());
  assign_alpha(s, s.alpha.value_or(1));
}

}  // namespace

Settings resolve(Index dim, Settings settings) {
  require_dim("dim", dim);
  if (settings.noise) {
    resolve_rule(dim, settings);
  } else {
    resolve_fixed(settings);
  }
  settings.ridge = require_between("ridge", settings.ridge.value_or(1), 1e-100, 1e100);
  return settings;
}

void assign_alpha(Settings& settings, double alpha) {
  if (settings.noise) fail("alpha cannot be set: this policy takes its radius from noise");
  settings.alpha = require_between("alpha", alpha, 0.0, 1e100);
}

std::optional<double> checked_alpha(Settings settings, std::optional<double> alpha) {
  if (alpha) assign_alpha(settings, *alpha);
  return settings.alpha;
}

double radius_of(const Settings& settings, Index dim, double weight, double log_det_ratio) {
  if (settings.alpha) return *settings.alpha;
  const double noise = *settings.noise;
  const double bias = std::sqrt(*settings.ridge) * *settings.theta_bound;  // √λ·S
  double gamma = -2 * std::log(*settings.delta);
  if (settings.rule == Rule::worst_case) {
    const auto d = static_cast<double>(dim);
    const double mass = weight * *settings.arm_bound * *settings.arm_bound;
    gamma += d * std::log1p(std::min(mass / (d * *settings.ridge), 1e300));
  } else {
    gamma += log_det_ratio;
  }
  if (settings.rule == Rule::mixture) return std::sqrt(bias * bias + noise * noise * gamma);
  return bias + noise * std::sqrt(gamma);
}

void require_within(double arm_bound, const Totals& rows) {
  if (std::sqrt(rows.longest) <= arm_bound * (1 + 1e-6)) return;
  fail("rule='worst_case' needs every row to be at most arm_bound=", arm_bound,
       " long, got one of length ", std::sqrt(rows.longest));
}

void require_mergeable(bool same, Index dim, Index other_dim, double ridge, double other_ridge) {
  if (same) fail("other is this policy itself: merging would count every row twice");
  if (other_dim != dim) fail("other must have dim=", dim, ", got ", other_dim);
  if (other_ridge != ridge) fail("other must have the same ridge, ", ridge, ", got ", other_ridge);
}

}  // namespace linucb::detail
