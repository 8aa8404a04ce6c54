#include "arms/codes.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <mutex>
#include <tuple>

#include "arms/centre.hpp"
#include "base/threads.hpp"

namespace linucb::detail {
namespace {

constexpr Index scale_sample = 256;  // rows that set the scale of each column
constexpr int max_code = 127;
// Added to the error of each entry, in units of its row's scale. It covers the float32 arithmetic
// of `encode`, and the rounding of a mean and of its bound, in float32 too.
constexpr double rounding = 1e-3;

// The point to subtract from every row. It is 0 unless the rows all point nearly one way. Then
// subtracting their common part leaves more bits for their differences.
std::vector<float> origin_of(const MatrixView& rows) {
  constexpr double crowded = 0.6;  // ‖centre‖²
  Eigen::VectorXd centre(rows.cols);
  const double norm = find_centre(rows, centre.data());
  std::vector<float> origin(rows.cols);
  if (centre.squaredNorm() < crowded) return origin;
  Eigen::VectorXf::Map(origin.data(), rows.cols) = (norm * centre).cast<float>();
  return origin;
}

// One over each column's size: the median of its largest entries in three samples, so that a rare
// outlier coarsens only its own row. A column that is 0 in all three counts as the smallest one.
std::vector<float> column_factors(const MatrixView& rows, const std::vector<float>& origin) {
  Eigen::ArrayX3d largest = Eigen::ArrayX3d::Zero(rows.cols, 3);
  for (Index i = 0, n = 0; i < rows.rows; i += rows.rows / scale_sample + 1, ++n) {
    const VectorView x = rows.row(i);
    auto own = largest.col(n % 3);
    for (Index j = 0; j < rows.cols; ++j) own[j] = std::max(own[j], std::abs(x[j] - origin[j]));
  }
  const auto [a, b, c] = std::tuple(largest.col(0), largest.col(1), largest.col(2));
  const Eigen::ArrayXd median = a.max(b).min(a.min(b).max(c));
  const Eigen::ArrayXd sizes = (median > 0).select(median, largest.rowwise().maxCoeff());
  const double least = (sizes > 0).select(sizes, limit::max_coded).minCoeff();
  std::vector<float> factors(rows.cols);
  Eigen::ArrayXf::Map(factors.data(), rows.cols) =
      sizes.max(least).max(1 / limit::max_coded).inverse().cast<float>();
  return factors;
}

// Writes the integers and scales of some rows, and returns the largest squared error of a row.
template <class T>
float encode(const MatrixView& rows, Index first, Index count, Codes& codes) {
  const Index d = rows.cols;
  const Scratch<float> space(2 * d);
  auto scaled = Eigen::ArrayXf::Map(space.data(), d);
  auto nearest = Eigen::ArrayXf::Map(space.data() + d, d);
  const auto columns = Eigen::ArrayXf::Map(codes.columns.data(), d);
  const auto origin = Eigen::ArrayXf::Map(codes.origin.data(), d);
  float worst = 0;
  for (Index i = first; i < first + count; ++i) {
    poll(static_cast<double>(2 * d));
    const auto* x = static_cast<const T*>(rows.row(i).values.data);
    scaled = ((Eigen::ArrayX<T>::Map(x, d) - origin.cast<T>()) * columns.cast<T>())
                 .template cast<float>();
    codes.scales[i] = std::max<float>(scaled.abs().maxCoeff(), limit::least_coded) / max_code;
    scaled *= 1 / codes.scales[i];
    nearest = scaled.rint();
    std::copy_n(nearest.data(), d, &codes.integers[i * d]);
    worst = std::max(worst, (scaled - nearest).square().sum());
  }
  return worst;
}

}  // namespace

Codes::Codes(const MatrixView& rows)
    : origin(origin_of(rows)),
      columns(column_factors(rows, origin)),
      integers(rows.rows * rows.cols + code_padding),
      scales(rows.rows) {
  std::fill(integers.end() - code_padding, integers.end(), 0);
  std::mutex mutex;
  double worst = 0;
  const int threads = threads_for(static_cast<double>(2 * rows.rows * rows.cols));
  parallel_ranges(rows.rows, block_rows, threads, [&](Index first, Index count) {
    const double own = rows.values.is_float32 ? encode<float>(rows, first, count, *this)
                                              : encode<double>(rows, first, count, *this);
    const std::lock_guard lock(mutex);
    worst = std::max(worst, own);
  });
  error = std::sqrt(worst) + rounding * std::sqrt(static_cast<double>(rows.cols));
}

Codes Codes::in_panels(const MatrixView& rows) {
  Codes codes(rows);
  const Index d = rows.cols;
  const Index even = d + d % 2;
  const Index n = (rows.rows + code_panel - 1) / code_panel * code_panel;
  Buffer<std::int8_t> panels(n * even, 0);
  for (Index i = 0; i < n; ++i) {
    poll_at_row(i);
    const std::int8_t* from = &codes.integers[std::min(i, rows.rows - 1) * d];
    std::int8_t* to = &panels[(i - i % code_panel) * even + i % code_panel * 2];
    for (Index j = 0; j < d; ++j) to[(j - j % 2) * code_panel + j % 2] = from[j];
  }
  codes.integers = std::move(panels);
  codes.scales.resize(n, codes.scales.back());
  return codes;
}

MeanBound::MeanBound(const Codes& codes, const double* theta, const double* earlier)
    : matrix_{codes.integers.data(), codes.scales.data(), length(codes.columns)},
      integers_(matrix_.cols + code_padding) {
  const Index d = matrix_.cols;
  const Scratch<> space(d);
  auto v = Eigen::ArrayXd::Map(space.data(), d);
  v = Eigen::ArrayXd::Map(theta, d);
  if (earlier != nullptr) v -= Eigen::ArrayXd::Map(earlier, d);
  is_zero_ = v.isZero(0);
  const auto origin = Eigen::ArrayXf::Map(codes.origin.data(), d).cast<double>();
  const double sizes = (origin * v).abs().sum();
  const double offset = (origin * v).sum() + 2 * static_cast<double>(d + 4) * DBL_EPSILON * sizes;
  v /= Eigen::ArrayXf::Map(codes.columns.data(), d).cast<double>();
  // No sum of d products may overflow 32 bits.
  const Index range = std::min<Index>(INT16_MAX, INT32_MAX / (max_code * d));
  const double unit = std::max(v.abs().maxCoeff(), limit::negligible) / static_cast<double>(range);
  v *= 1 / unit;
  const double slack = codes.error * v.matrix().norm() + 0.5 * static_cast<double>(max_code * d);
  v = v.rint();
  std::fill_n(std::copy_n(v.data(), d, integers_.data()), code_padding, 0);
  vector_ = {integers_.data(), unit, unit * slack, offset};
}

}  // namespace linucb::detail
