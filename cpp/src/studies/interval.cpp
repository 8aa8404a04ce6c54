#include "studies/interval.hpp"

#include <algorithm>
#include <cmath>
#include <unsupported/Eigen/SpecialFunctions>

#include "base/errors.hpp"

namespace linucb::detail {
namespace {

constexpr double reach = 3;  // a mean lies within this many spans of the rewards that were seen
constexpr double max_size = 1e12;  // of a + b, beyond which the beta function loses its digits

// The rewards, on a scale on which their mean must lie in [0, 1].
struct Scale {
  double zero, one;  // the rewards at the two ends, in either order
  double span;       // of the rewards that were seen

  double of(double reward) const { return (reward - zero) / (one - zero); }
  double reward_at(double share) const { return share == 1 ? one : zero + share * (one - zero); }
};

Scale scale_of(const VectorView& rewards) {
  double low = rewards[0];
  double high = low;
  for (Index i = 1; i < rewards.size; ++i) {
    low = std::min(low, rewards[i]);
    high = std::max(high, rewards[i]);
  }
  const double span = high > low ? high - low : std::max(1.0, std::abs(low));
  Scale scale{low - reach * span, high + reach * span, span};
  if (low >= 0) scale.zero = std::max(0.0, scale.zero);
  if (low >= 0 && high <= 1) scale.one = std::min(1.0, scale.one);
  return scale;
}

// How far above the mean the imagined reward is: Σd³/Σd² over the excesses d. For clicks it is a
// click, and for normal rewards 1.6 standard deviations.
double extreme_excess(const VectorView& rewards, const Scale& scale, double mean) {
  double squares = 0;
  double cubes = 0;
  for (Index i = 0; i < rewards.size; ++i) {
    const double excess = std::max(0.0, scale.of(rewards[i]) - mean);
    squares += excess * excess;
    cubes += excess * excess * excess;
  }
  if (cubes > 0) return cubes / squares;
  return std::min(1 - mean, scale.span / std::abs(scale.one - scale.zero));
}

// The x above which Beta(a, b) has probability `tail`, by bisection.
double beta_quantile(double a, double b, double tail) {
  double low = 0;
  double high = 1;
  for (int step = 0; step < 64; ++step) {
    const double x = (low + high) / 2;
    (Eigen::numext::betainc(a, b, x) < 1 - tail ? low : high) = x;
  }
  return high;
}

// The end of the interval that lies towards `scale.one`.
double end_of(const VectorView& rewards, const Scale& scale, const Estimate& estimate,
              double tail) {
  const double unit = scale.one - scale.zero;
  const double seen = std::clamp(scale.of(estimate.mean), 0.0, 1.0);
  const double c = estimate.unseen;
  // The moments of a mean whose rows, the imagined one among them, have Dirichlet weights.
  const auto [least, most] = estimate.replaced.value_or(std::pair(estimate.mean, estimate.mean));
  const double replaced = std::clamp(std::min(scale.of(least), scale.of(most)), 0.0, 1.0);
  const double rise = c * extreme_excess(rewards, scale, replaced);
  const double spread = (1 - c) * (estimate.variance / unit / unit) + rise * rise;
  const double variance = (1 - c) / (1 + c) * spread;
  // With a mean below its deviation, a beta distribution would have a short tail.
  const double mean = std::max(seen + rise, std::sqrt(variance));
  const double size = std::min(mean * (1 - mean) / variance - 1, max_size);
  if (!(size > 0 && mean < 1)) return scale.one;
  return scale.reward_at(std::max(seen, beta_quantile(size * mean, size * (1 - mean), tail)));
}

}  // namespace

std::pair<double, double> interval(const VectorView& rewards, const Estimate& estimate,
                                   double level) {
  require_positive("the number of rewards", rewards.size);
  const Scale up = scale_of(rewards);
  const Scale down{up.one, up.zero, up.span};
  const double tail = (1 - level) / 2;
  return {end_of(rewards, down, estimate, tail), end_of(rewards, up, estimate, tail)};
}

// t²/(ν + t²) has the distribution Beta(1/2, ν/2).
double student_quantile(double degrees, double level) {
  const double share = beta_quantile(0.5, degrees / 2, 1 - level);
  return std::sqrt(degrees * share / (1 - share));
}

}  // namespace linucb::detail
