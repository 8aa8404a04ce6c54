#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "score/linear_bound.hpp"
#include "score/rows.hpp"

namespace linucb::detail {

// A LinearBound on rows whose lengths are not known, in one pass. With its slope B, for any s > 0,
//
//   ⟨x, v⟩ + B‖x‖ ≤ ⟨x, v⟩ + B(‖x‖²/2s + s/2) = Bs·(Σⱼ xⱼ(uⱼ + κxⱼ) + ½),
//
// where u = v/Bs and κ = 1/2s². It is tight at ‖x‖ = s, so s is a typical length. The sum is taken
// in the rows' own precision, with an error below γ(‖x‖‖u‖ + κ‖x‖²); B and κ are raised to cover
// that. A row that is not finite always passes.
class RowBound {
 public:
  // A pass that takes O(d) for each row pays only if a score costs this many times more.
  static constexpr double min_gain = 2.5;
  static constexpr Index few_rows = 64;  // up to this many are scanned, however wide they are

  RowBound(const LinearBound& bound, double s, bool is_float32)
      : doubles_(bound.v().size), floats_(bound.v().size) {
    const Index d = bound.v().size;
    const double epsilon = is_float32 ? FLT_EPSILON : DBL_EPSILON;
    const double slope = bound.slope_in(2 * epsilon);
    if (!(s > 1 / limit::max_screened_norm && s < limit::max_screened_norm)) return;
    if (!(slope > limit::negligible && slope < limit::max_value)) return;
    gamma_ = static_cast<double>(d + 8) * epsilon;
    unit_ = slope * s;
    kappa_ = (1 + 2 * gamma_) / (2 * s * s);
    for (Index j = 0; j < d; ++j) doubles_[j] = bound.v()[j] * (1 / unit_);
    for (Index j = 0; is_float32 && j < d; ++j) floats_[j] = static_cast<float>(doubles_[j]);
    u_ = is_float32 ? static_cast<const void*>(floats_.data()) : doubles_.data();
  }

  // Whether the bound applies to these arms, and is enough cheaper than a score.
  static bool suits(const MatrixView& arms) {
    return arms.rows > (arms.cols >= 48 ? few_rows : block_rows) && arms.col_stride == 1 &&
           score_cost(arms.cols) > min_gain * dot_cost(arms.cols);
  }
  // False if the slope is infinite, or the scales leave no safe range.
  bool usable() const { return u_ != nullptr; }

  // Lists the rows whose score may reach `threshold`, with a ceiling on each, and returns how many.
  Index pass(const Rows& rows, double threshold, std::uint32_t* out, double* ceilings) const {
    const double floor =
        std::clamp(threshold / unit_ - 0.5, -limit::max_float32, limit::max_float32);
    const Index count =
        kernels().screen(rows, u_, kappa_, floor - gamma_ * (std::abs(floor) + 1), out, ceilings);
    for (double& sum : Span(ceilings, count))
      sum = unit_ * (sum + 0.5 + gamma_ * (std::abs(sum) + 1));
    return count;
  }

 private:
  Scratch<double> doubles_;
  Scratch<float> floats_;
  const void* u_ = nullptr;  // u, in whichever of those two has the rows' precision
  double gamma_ = 0, kappa_ = 0;
  double unit_ = 0;  // Bs
};

}  // namespace linucb::detail
