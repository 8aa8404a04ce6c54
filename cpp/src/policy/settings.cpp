#include "policy/settings.hpp"

#include "base/errors.hpp"

namespace linucb::detail {
namespace {

// The limits keep every radius, and every product with the prior, finite.
double checked_noise(double noise) {
  return require_between("noise", noise, 0.0, limit::max_scale);
}
double checked_bound(const char* name, std::optional<double> bound) {
  return require_between(name, bound.value_or(1), limit::min_scale, limit::max_scale);
}

// The first setting given that only a radius rule uses, or null.
const char* rule_setting(const Settings& s) {
  if (s.rule) return "rule";
  if (s.theta_bound) return "theta_bound";
  if (s.arm_bound) return "arm_bound";
  return s.delta ? "delta" : nullptr;
}

void resolve_rule(Index dim, Settings& s, const PriorSettings& prior) {
  if (s.alpha) fail("give alpha for a fixed radius or noise for one with a guarantee, not both");
  const double noise = checked_noise(s.noise.value());
  const double bound = checked_bound("theta_bound", s.theta_bound);
  s.theta_bound = bound;
  s.delta = s.delta.value_or(0.01);
  if (!(*s.delta > 0 && *s.delta < 1)) fail("delta must be above 0 and below 1, got ", *s.delta);
  s.rule = s.rule.value_or(Rule::mixture);
  if (s.rule == Rule::worst_case) {
    s.arm_bound = checked_bound("arm_bound", s.arm_bound);
  } else if (s.arm_bound) {
    fail("arm_bound applies only to rule='worst_case'");
  }
  if (prior.precision) return;
  if (noise == 0 && !s.ridge) fail("noise=0 needs a ridge, since the default would be 0");
  s.ridge = s.ridge.value_or(static_cast<double>(dim) * (noise * noise) / (bound * bound));
}

}  // namespace

Settings resolve(Method method, const Shape& shape, Settings s, const PriorSettings& prior) {
  require_dim("dim", shape.dim);
  if (s.ridge && prior.precision) fail("give ridge or prior_precision, not both");
  if (s.discount && !(*s.discount > 0 && *s.discount <= 1)) {
    fail("discount must be above 0 and at most 1, got ", Shown{*s.discount});
  }
  if (s.discount == 1) s.discount.reset();
  if (s.epsilon && !(*s.epsilon >= 0 && *s.epsilon <= 1)) {
    fail("epsilon must be between 0 and 1, got ", Shown{*s.epsilon});
  }
  if (s.epsilon == 0) s.epsilon.reset();
  if (method == Method::thompson) {
    if (s.alpha || rule_setting(s) != nullptr || s.ties != Ties::first) {
      fail("Thompson sampling takes only the settings noise, ridge, seed, discount and epsilon");
    }
    s.noise = checked_noise(s.noise.value_or(1));
  } else if (s.noise) {
    if (shape.shared_dim) fail("HybridLinUCB has a fixed radius: it takes alpha, and not noise");
    resolve_rule(shape.dim, s, prior);
  } else if (const char* name = rule_setting(s)) {
    fail(name, " applies only together with noise; a fixed radius is set by alpha");
  } else {
    s.alpha = require_between("alpha", s.alpha.value_or(1), 0.0, limit::max_value);
  }
  if (!prior.precision) {
    s.ridge = require_between("ridge", s.ridge.value_or(1), limit::min_ridge, limit::max_value);
  }
  return s;
}

Settings with_changes(Settings settings, const Settings& changes) {
  if (changes.alpha && !settings.alpha) {
    fail("alpha cannot be set: this policy takes its radius from noise");
  }
  Settings::for_each_field([&](const char* /*name*/, auto member) {
    if (changes.*member != Settings().*member) settings.*member = changes.*member;
  });
  return settings;
}

Settings with_assignable(Settings settings, const Settings& source) {
  settings.alpha = source.alpha;
  settings.epsilon = source.epsilon;
  return settings;
}

}  // namespace linucb::detail
