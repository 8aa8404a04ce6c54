#include "model/fit.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/errors.hpp"
#include "base/memory.hpp"

namespace linucb::detail {
namespace {

constexpr std::array saved_numbers{&Fit::level,        &Fit::unit,         &Fit::radius,
                                   &Fit::trial_radius, &Fit::trial_rows,   &Fit::long_trial_rows,
                                   &Fit::due,          &Fit::least_reward, &Fit::most_reward};
constexpr std::array saved_vectors{&Fit::precisions, &Fit::centre, &Fit::spreads};

}  // namespace

bool Fit::is_refuted_by(const VectorView& x) const {
  for (Index j = 0; j < x.size; ++j) {
    const double step = std::abs(x[j] - centre[j]);
    if (step <= limit::max_misfit * spreads[j]) continue;
    if (spreads[j] > 0) return true;
    if (step <= 8 * limit::least_spread * std::abs(centre[j])) continue;  // a constant's rounding
    if (j == intercept || step > limit::max_misfit * unit || step * limit::max_misfit < unit) {
      return true;
    }
  }
  return false;
}

bool Fit::is_far_from(const Fit& other) const {
  const auto is_near = [](double a, double b) {
    return std::max(a, b) <= limit::max_misfit * limit::max_misfit * std::min(a, b);
  };
  return intercept != other.intercept ||
         !std::equal(precisions.begin(), precisions.end(), other.precisions.begin(), is_near);
}

Index Fit::saved_size(Index dim) { return 1 + length(saved_numbers) + length(saved_vectors) * dim; }

void Fit::save(std::vector<double>& out) const {
  out.push_back(static_cast<double>(intercept));
  for (const auto number : saved_numbers) out.push_back(this->*number);
  for (const auto vector : saved_vectors) {
    out.insert(out.end(), (this->*vector).begin(), (this->*vector).end());
  }
}

Fit Fit::load(Span<const double> saved, Index dim) {
  const auto require = [](bool is_possible) {
    if (!is_possible) fail("impossible state: the fitted prior holds a NaN or an impossible value");
  };
  for (const double value : saved) require(std::isfinite(value));
  require(saved[0] >= none && saved[0] < static_cast<double>(dim));
  Fit fit;
  fit.intercept = static_cast<Index>(saved[0]);
  const double* next = saved.data + 1;
  for (const auto number : saved_numbers) fit.*number = *next++;
  for (const auto vector : saved_vectors) {
    (fit.*vector).assign(next, next + dim);
    next += dim;
  }
  for (const double p : fit.precisions) require(p >= limit::min_ridge && p <= limit::max_value);
  for (const double r : {fit.radius, fit.trial_radius}) require(r >= 0 && r <= limit::max_value);
  require(fit.intercept == none || fit.centre[fit.intercept] != 0);
  return fit;
}

}  // namespace linucb::detail
