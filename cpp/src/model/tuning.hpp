#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "model/estimator.hpp"

namespace linucb::detail {

// What a bank changes by itself as it learns, and what it must know of its policy to do that.
struct Tuning {
  enum class Kind : std::uint8_t {
    none,
    rising_bound,  // theta_bound, and perhaps the ridge with it: see tuning/rising_bound.cpp
    self_tuned,    // the prior and the radius: see tuning/self_tuning.hpp
  };

  Kind kind = Kind::none;
  bool is_pooled = false;  // whether all the models have one prior, as named arms do
  Index shared_dim = 0;    // of the hybrid model
  bool samples = false;    // whether the policy is Thompson sampling
  bool has_discount = false;
  bool ridge_follows = false;   // whether the ridge falls as the bound rises
  double noise = 0, delta = 0;  // for the test of a rising bound

  explicit operator bool() const { return kind != Kind::none; }
  bool is_self_tuned() const { return kind == Kind::self_tuned; }
  bool refits_all_at_once() const { return is_pooled && is_self_tuned(); }
  // The prior of a self-tuned model that has no rows.
  SharedPrior cold_prior(Index dim) const;

  // Whether a rising bound is tested as a model's rows go from one count to another. That is so at
  // each power of two, and halfway to the next: wherever the count's two highest bits change.
  static bool tests_between(double before, double after) {
    const auto last = static_cast<std::int64_t>(after);
    const std::int64_t changed = static_cast<std::int64_t>(before) ^ last;
    // The first condition follows from the second, and as a rule spares its logarithm.
    return changed > last / 4 && changed >> std::max(0, std::ilogb(after) - 1) != 0;
  }
  // The doublings of the bound that a model's data call for. `theta` is its θ̂, and it had `before`
  // rows until it last learned.
  int doublings_for(const Estimator& model, const double* theta, double before) const;
  // What the first prior becomes once the bound has doubled this many times.
  SharedPrior raised(const Prior& prior, int doublings) const;
};

}  // namespace linucb::detail
