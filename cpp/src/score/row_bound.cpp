#include "score/row_bound.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace linucb::detail {
namespace {

// The root mean square length of a few rows.
double typical_length(const MatrixView& arms) {
  constexpr Index count = 8;
  const Scratch<> zero(arms.cols);
  std::fill_n(zero.data(), arms.cols, 0.0);
  double squares[count];
  kernels().dots({arms.slice(0, count, arms.rows / count), 0, count}, zero.data(), 1, squares);
  return std::sqrt(std::accumulate(squares, squares + count, 0.0) / count);
}

template <class T>
const T* scaled(const double* theta, Index d, double factor, T* v) {
  for (Index j = 0; j < d; ++j) v[j] = static_cast<T>(theta[j] * factor);
  return v;
}

}  // namespace

RowBound::RowBound(const RowScorer& scorer, double max_width)
    : doubles_(scorer.arms.cols), floats_(scorer.arms.cols) {
  const MatrixView& arms = scorer.arms;
  const Index d = arms.cols;
  const double* theta = scorer.model;
  const bool single = arms.values.single;
  gamma_ = static_cast<double>(d + 8) * (single ? std::numeric_limits<float>::epsilon()
                                                : std::numeric_limits<double>::epsilon());
  const double size = std::sqrt(std::inner_product(theta, theta + d, theta, 0.0));
  const double slope = (scorer.radius * max_width + 2 * gamma_ * size) * (1 + gamma_);
  const double s = typical_length(arms);
  if (!(s > 1 / limit::screened_length && s < limit::screened_length)) return;
  if (!(slope > limit::negligible && slope < limit::value)) return;
  unit_ = slope * s;
  kappa_ = (1 + 2 * gamma_) / (2 * s * s);
  v_ = single ? static_cast<const void*>(scaled(theta, d, 1 / unit_, floats_.data()))
              : scaled(theta, d, 1 / unit_, doubles_.data());
}

bool RowBound::suits(const MatrixView& arms) {
  return arms.rows > block_rows && arms.rows <= std::numeric_limits<std::uint32_t>::max() &&
         arms.col_stride == 1 && score_cost(arms.cols) > screening::min_gain * dot_cost(arms.cols);
}

Index RowBound::pass(const Rows& rows, double threshold, std::uint32_t* out) const {
  const double floor = std::clamp(threshold / unit_ - 0.5, -limit::float32, limit::float32);
  return kernels().screen(rows, v_, kappa_, floor - gamma_ * (std::abs(floor) + 1), out);
}

}  // namespace linucb::detail
