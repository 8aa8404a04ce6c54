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

// Writes the sum of x/‖x‖, and each ‖x‖. Only speed depends on them, so float32 will do.
template <class T>
void add_directions(const MatrixView& rows, double* sum, double* norms) {
  const Scratch<T> space(2 * rows.cols);
  auto total = Eigen::VectorX<T>::Map(space.data(), rows.cols).setZero();
  auto x = Eigen::VectorX<T>::Map(space.data() + rows.cols, rows.cols);
  for (Index i = 0; i < rows.rows; ++i) {
    const auto* row = static_cast<const T*>(rows.row(i).values.data);
    for (Index j = 0; j < rows.cols; ++j) x[j] = row[j * rows.col_stride];
    const T norm = x.norm();
    norms[i] = std::isnan(norm) ? 0 : norm;
    if (norm > 0) total += x * (1 / norm);
  }
  std::copy(total.begin(), total.end(), sum);
}

}  // namespace

double find_centre(const MatrixView& rows, double* centre) {
  const Index count =
      std::min(rows.rows, std::clamp(rows.rows / sample_ratio, min_sample, max_sample));
  // A small sample is of the first rows, which a screen is about to read anyway.
  const MatrixView sample = rows.slice(0, count, count > min_sample ? rows.rows / count : 1);
  double norms[max_sample];
  rows.values.is_float32 ? add_directions<float>(sample, centre, norms)
                         : add_directions<double>(sample, centre, norms);
  const auto n = static_cast<double>(count);
  auto mean = Eigen::VectorXd::Map(centre, rows.cols);
  mean *= 1 / n;

  // Chance alone adds about 1/n to the square, which is taken off.
  const double measured = mean.squaredNorm();
  const double square = std::min((n * measured - 1) / std::max(1.0, n - 1), max_square);
  if (square > 0 && std::isfinite(measured) &&
      static_cast<double>(rows.rows) * square * square > bound_cost) {
    mean *= std::sqrt(square / measured);
  } else {
    mean.setZero();
  }
  double* typical = norms + count * 3 / 4;
  std::nth_element(norms, typical, norms + count);
  return *typical;
}

}  // namespace linucb::detail
