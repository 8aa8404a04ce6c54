#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

#include "model/spectrum.hpp"

namespace linucb::detail {

// An upper bound on an estimator's ‖W‖₂, with room for rounding: no computed width exceeds it times
// ‖x‖. It may be infinite. It stays valid while the estimator learns, and is raised when that
// forgets. Measuring ‖W‖₂ takes O(d³), so the bound is renewed only once searches have spent as
// much on widths, which a tighter bound might have saved.
class NormBound {
 public:
  NormBound() = default;
  // For an estimator that has only learned and forgotten since it was new or rebuilt.
  explicit NormBound(const Estimator& estimator)
      : norm_(estimator.prior().max_width()), measured_(0), origin_(estimator.movement().origin) {}

  // The bound for a young model, whose W is the prior's.
  static double of_prior(const Prior& prior) {
    return prior.max_width() * (1 + 2 * rounding_allowance(prior.dim(), 0));
  }

  double value(const Estimator& estimator) {
    follow(estimator);
    return norm_ + allowance(estimator);
  }

  // The value, for a search that may cost this many cycles if the bound is loose. If ‖W‖₂ has not
  // been measured since the first update, those cycles are charged in advance.
  double value_for(const Estimator& estimator, double cycles) {
    follow(estimator);
    if (std::isinf(norm_) && estimator.is_blank()) {
      take(max_diagonal(estimator.model(), estimator.dim()), estimator);
    }
    if (measured_ <= 0) charge(estimator, cycles);
    return value(estimator);
  }

  // Notes cycles spent on widths, and perhaps renews the bound.
  void charge(const Estimator& estimator, double cycles) {
    constexpr double patience = 8;  // a renewal gains less than the first measurement does
    follow(estimator);
    spent_ += cycles;
    const Index d = estimator.dim();
    if (spent_ < (measured_ > 0 ? patience : 1) * max_width_cost(d)) return;
    if (measured_ == estimator.movement().steps) return;
    // Fewer than d rows leave some direction as wide as it was.
    if (!std::isinf(norm_) && estimator.totals().rows < static_cast<double>(d)) return;
    const double rounding = static_cast<double>(d) * rounding_allowance(d, 0);
    take(std::min(value(estimator), max_width(estimator.model(), d) * (1 + rounding)), estimator);
  }

 private:
  // How far the rounding of the updates since `steps_` can have raised a width, over ‖x‖.
  double allowance(const Estimator& estimator) const {
    const double eta = rounding_allowance(estimator.dim(), estimator.movement().steps - steps_);
    return eta * (norm_ + estimator.prior().max_width());
  }

  // Raises the bound after a forgetting, a merge or a block update, or drops it if it cannot.
  void follow(const Estimator& estimator) {
    const Movement& now = estimator.movement();
    if (origin_ == now.origin && kept_ == now.kept && growth_ == now.growth) return;
    const double keep = now.kept / kept_;
    const double growth = now.growth / growth_;
    if (origin_.value_or(now.origin) != now.origin || keep < limit::least_keep ||
        growth > limit::max_growth) {
      *this = {};
    } else if (keep < 1 && !std::isinf(norm_)) {
      const double before = allowance(estimator);
      const double widest = estimator.prior().max_width() + before;
      norm_ = width_after_forgetting(norm_ + before, widest, keep) + before / std::sqrt(keep);
      steps_ = now.steps;
    }
    norm_ *= growth;
    origin_ = now.origin;
    growth_ = now.growth;
    kept_ = now.kept;
  }

  void take(double norm, const Estimator& estimator) {
    norm_ = norm;
    steps_ = measured_ = estimator.movement().steps;
    spent_ = 0;
  }

  double norm_ = std::numeric_limits<double>::infinity();  // ≥ ‖W‖₂ after `steps_` updates
  std::int64_t steps_ = 0;
  std::int64_t measured_ = -1;  // the step at which ‖W‖₂ was last measured, or −1
  double spent_ = 0;            // the cycles charged since then
  // The estimator's `Movement` fields of the same names, as last read.
  std::optional<std::uint64_t> origin_;
  double kept_ = 1, growth_ = 1;
};

}  // namespace linucb::detail
