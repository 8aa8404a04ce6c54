#include "policy/settings.hpp"

#include "base/errors.hpp"

namespace linucb::detail {
namespace {

constexpr double default_delta = 0.01;

// The limits keep every radius, and every product with the prior, finite.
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

void resolve_rule(Settings& s) {
  if (s.alpha) fail("give alpha for a fixed radius or noise for one with a guarantee, not both");
  checked_bound("theta_bound", s.theta_bound);
  s.delta = s.delta.value_or(default_delta);
  if (!(*s.delta > 0 && *s.delta < 1)) fail("delta must be above 0 and below 1, got ", *s.delta);
  s.rule = s.rule.value_or(Rule::mixture);
  if (s.rule == Rule::worst_case) {
    s.arm_bound = checked_bound("arm_bound", s.arm_bound);
  } else if (s.arm_bound) {
    fail("arm_bound applies only to rule='worst_case'");
  }
}

bool has_prior(const Settings& s, const PriorSettings& prior) {
  return s.ridge || prior.mean || prior.precision;
}

}  // namespace

double checked_epsilon(double epsilon) {
  if (!(epsilon >= 0 && epsilon <= 1))
    fail("epsilon must be between 0 and 1, got ", Shown{epsilon});
  return epsilon;
}

// With a noise R and a bound S on ‖θ*‖, the default ridge is dR²/S². Each entry of θ then has the
// prior variance S²/d.
double first_ridge(Index dim, const Settings& s) {
  if (s.ridge || !s.noise) return s.ridge.value_or(1);
  if (s.noise == 0) fail("noise=0 needs a ridge, since the default would be 0");
  const double bound = s.theta_bound.value_or(1);
  return static_cast<double>(dim) * (*s.noise * *s.noise) / (bound * bound);
}

Settings resolve(Method method, const Shape& shape, Settings s, const PriorSettings& prior) {
  require_dim("dim", shape.dim);
  if (s.ridge && prior.precision) fail("give ridge or prior_precision, not both");
  if (s.discount && !(*s.discount > 0 && *s.discount <= 1)) {
    fail("discount must be above 0 and at most 1, got ", Shown{*s.discount});
  }
  if (s.discount == 1) s.discount.reset();
  if (s.epsilon && checked_epsilon(*s.epsilon) == 0) s.epsilon.reset();
  if (s.noise) require_between("noise", *s.noise, 0.0, limit::max_scale);
  const bool is_self_tuned = !s.alpha && !s.noise && !has_prior(s, prior);
  if (method == Method::thompson) {
    if (s.alpha || rule_setting(s) != nullptr || s.ties == Ties::random) {
      fail("Thompson sampling takes only the settings noise, ridge, seed, discount and epsilon");
    }
  } else if (s.noise) {
    if (shape.shared_dim)
      fail("HybridLinUCB has no radius with a guarantee: it takes alpha, and not noise");
    resolve_rule(s);
  } else if (const char* name = rule_setting(s)) {
    fail(name, " applies only together with noise; a fixed radius is set by alpha");
  } else if (!is_self_tuned) {
    s.alpha = require_between("alpha", s.alpha.value_or(1), 0.0, limit::max_value);
  }
  if (method == Method::ucb) s.ties = s.ties.value_or(is_self_tuned ? Ties::random : Ties::first);
  if (is_self_tuned) return s;
  if (!prior.precision) {
    const double ridge =
        require_between("ridge", first_ridge(shape.dim, s), limit::min_ridge, limit::max_value);
    if (!s.noise || s.theta_bound) s.ridge = ridge;  // else it follows the rising theta_bound
  }
  if (method == Method::thompson) s.noise = s.noise.value_or(1);
  return s;
}

Settings resolve_again(Method method, const Shape& shape, Settings s, const PriorSettings& prior) {
  if (method != Method::ucb || !s.alpha || s.noise || has_prior(s, prior)) {
    return resolve(method, shape, s, prior);
  }
  const double alpha = require_between("alpha", *s.alpha, 0.0, limit::max_value);
  s.alpha.reset();
  s = resolve(method, shape, s, prior);
  s.alpha = alpha;
  return s;
}

Tuning tuning_of(Method method, const Shape& shape, const Settings& s, const PriorSettings& prior) {
  Tuning tuning;
  tuning.is_pooled = shape.arms.has_value();
  tuning.shared_dim = shape.shared_dim.value_or(0);
  tuning.samples = method == Method::thompson;
  tuning.has_discount = s.discount.has_value();
  tuning.ridge_follows = !s.ridge && !prior.precision;
  tuning.noise = s.noise.value_or(0);
  tuning.delta = s.delta.value_or(default_delta);
  if (!s.noise && tuning.ridge_follows) {
    tuning.kind = Tuning::Kind::self_tuned;
  } else if (s.noise && !s.theta_bound && (s.rule || tuning.ridge_follows)) {
    tuning.kind = Tuning::Kind::rising_bound;
  }
  return tuning;
}

}  // namespace linucb::detail
