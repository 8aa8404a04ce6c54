#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "base/memory.hpp"
#include "score/rows.hpp"

namespace linucb::detail {

// Rules rows out in O(d) each. With B = r·‖W‖₂, and for any s > 0,
//
//   score(x) ≤ ⟨x, θ⟩ + B‖x‖ ≤ ⟨x, θ⟩ + B(‖x‖²/2s + s/2) = Bs·(Σⱼ xⱼ(vⱼ + κxⱼ) + ½),
//
// where v = θ/Bs and κ = 1/2s². It is tight at ‖x‖ = s, so s is a typical length. The sum is taken
// in the rows' own precision, with an error below γ(‖x‖‖v‖ + κ‖x‖²); B and κ are raised to cover
// that, and the rounding of the score itself. A row that is not finite always passes.
class RowBound {
 public:
  // A pass that takes O(d) for each row pays only if a score costs this many times more.
  static constexpr double min_gain = 2.5;

  // `max_width` ≥ ‖W‖₂.
  RowBound(const RowScorer& scorer, double max_width)
      : doubles_(scorer.arms.cols), floats_(scorer.arms.cols) {
    const Index d = scorer.arms.cols;
    const VectorView theta(scorer.model, d);
    const bool is_float32 = scorer.arms.values.is_float32;
    gamma_ = static_cast<double>(d + 8) * (is_float32 ? FLT_EPSILON : DBL_EPSILON);
    const double slope =
        (scorer.radius * max_width + 2 * gamma_ * std::sqrt(squared_norm(theta))) * (1 + gamma_);
    const double s = typical_norm(scorer.arms);
    if (!(s > 1 / limit::max_screened_norm && s < limit::max_screened_norm)) return;
    if (!(slope > limit::negligible && slope < limit::max_value)) return;
    unit_ = slope * s;
    kappa_ = (1 + 2 * gamma_) / (2 * s * s);
    for (Index j = 0; j < d; ++j) doubles_[j] = theta[j] * (1 / unit_);
    for (Index j = 0; is_float32 && j < d; ++j) floats_[j] = static_cast<float>(doubles_[j]);
    v_ = is_float32 ? static_cast<const void*>(floats_.data()) : doubles_.data();
  }

  // Whether the bound applies to these arms, and is enough cheaper than a score.
  static bool suits(const MatrixView& arms) {
    return arms.rows > block_rows && arms.rows <= UINT32_MAX && arms.col_stride == 1 &&
           score_cost(arms.cols) > min_gain * dot_cost(arms.cols);
  }
  // False if `max_width` is infinite, or the scales leave no safe range.
  bool usable() const { return v_ != nullptr; }

  // Lists the rows whose score may reach `threshold`, and returns how many.
  Index pass(const Rows& rows, double threshold, std::uint32_t* out) const {
    const double floor =
        std::clamp(threshold / unit_ - 0.5, -limit::max_float32, limit::max_float32);
    return kernels().screen(rows, v_, kappa_, floor - gamma_ * (std::abs(floor) + 1), out);
  }

 private:
  // The root mean square length of a few rows.
  double typical_norm(const MatrixView& arms) const {
    constexpr Index count = 8;
    double squares[count];
    std::fill_n(doubles_.data(), arms.cols, 0.0);
    kernels().dots({arms.slice(0, count, arms.rows / count), 0, count}, doubles_.data(), 1,
                   squares);
    return std::sqrt(std::accumulate(squares, squares + count, 0.0) / count);
  }

  Scratch<double> doubles_;
  Scratch<float> floats_;
  const void* v_ = nullptr;  // one of those two
  double gamma_ = 0, kappa_ = 0;
  double unit_ = 0;  // Bs
};

}  // namespace linucb::detail
