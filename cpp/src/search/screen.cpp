#include "search/screen.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "memory.hpp"

namespace linucb::detail {
namespace {

// The root mean square length of a few rows.
double typical_length(const MatrixView& arms) {
  constexpr Index count = 8;
  thread_local Scratch<> space;
  double* zero = space.get(arms.cols);
  std::fill_n(zero, arms.cols, 0.0);
  double squares[count];
  kernels().dots({arms.slice(0, count, arms.rows / count), 0, count}, zero, 1, squares);
  return std::sqrt(std::accumulate(squares, squares + count, 0.0) / count);
}

template <class T>
const T* scaled(const double* theta, Index d, double factor) {
  thread_local Scratch<T> space;
  T* v = space.get(d);
  for (Index j = 0; j < d; ++j) v[j] = static_cast<T>(theta[j] * factor);
  return v;
}

}  // namespace

Screen::Screen(const Objective& objective, const MatrixView& arms, double widest) {
  const Index d = arms.cols;
  const double* theta = objective.model;
  const bool single = arms.values.single;
  gamma_ = static_cast<double>(d + 8) * (single ? std::numeric_limits<float>::epsilon()
                                                : std::numeric_limits<double>::epsilon());
  const double size = std::sqrt(std::inner_product(theta, theta + d, theta, 0.0));
  const double slope = (objective.radius * widest + 2 * gamma_ * size) * (1 + gamma_);
  const double s = typical_length(arms);
  if (!(s > 1e-12 && s < 1e12 && slope > 1e-100 && slope < 1e100)) return;
  unit_ = slope * s;
  kappa_ = (1 + 2 * gamma_) / (2 * s * s);
  v_ = single ? static_cast<const void*>(scaled<float>(theta, d, 1 / unit_))
              : scaled<double>(theta, d, 1 / unit_);
}

Index Screen::pass(const Rows& rows, double threshold, std::uint32_t* out) const {
  const double floor = std::clamp(threshold / unit_ - 0.5, -1e36, 1e36);
  return kernels().screen(rows, v_, kappa_, floor - gamma_ * (std::abs(floor) + 1), out);
}

}  // namespace linucb::detail
