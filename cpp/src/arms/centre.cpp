#include "arms/centre.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "base/memory.hpp"

namespace linucb::detail {
namespace {

constexpr Index min_sample = 12, max_sample = 256, sample_ratio = 64;
constexpr double max_square = 0.99;  // a longer centre would magnify the bound's rounding
// A bound at a centre p costs as much as scoring this many rows, and spares a share of about ‖p‖⁴.
constexpr double bound_cost = 24;

// Adds x/‖x‖ to `sum`, and returns ‖x‖².
template <class T, class Stride>
double add_direction(const VectorView& row, Stride stride, double* sum) {
  const auto* values = static_cast<const T*>(row.values.data);
  const auto x = Eigen::VectorX<T>::Map(values, row.size, stride).template cast<double>();
  const double square = x.squaredNorm();
  Eigen::VectorXd::Map(sum, row.size) += x * (1 / std::sqrt(square + limit::underflow));
  return square;
}

template <class T>
double add_direction(const VectorView& row, double* sum) {
  if (row.stride == 1) return add_direction<T>(row, Eigen::InnerStride<1>(), sum);
  return add_direction<T>(row, Eigen::InnerStride<>(row.stride), sum);
}

}  // namespace

double find_centre(const MatrixView& rows, double* centre) {
  const Index count =
      std::min(rows.rows, std::clamp(rows.rows / sample_ratio, min_sample, max_sample));
  auto mean = Eigen::VectorXd::Map(centre, rows.cols).setZero();
  double squares = 0;
  for (Index i = 0; i < count; ++i) {
    const VectorView x = rows.row(i * (rows.rows / count));
    squares +=
        x.values.is_float32 ? add_direction<float>(x, centre) : add_direction<double>(x, centre);
  }
  const auto n = static_cast<double>(count);
  mean /= n;

  // Chance alone adds about 1/n to the square, which is taken off.
  const double measured = mean.squaredNorm();
  const double square = std::min((n * measured - 1) / std::max(1.0, n - 1), max_square);
  if (square > 0 && static_cast<double>(rows.rows) * square * square > bound_cost) {
    mean *= std::sqrt(square / measured);
  } else {
    mean.setZero();
  }
  return std::sqrt(squares / n);
}

}  // namespace linucb::detail
