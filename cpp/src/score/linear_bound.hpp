// One dot product rules most rows out. Let σ ≥ ‖W‖₂, so that M = σ²I − V⁻¹ is positive
// semidefinite. On the unit sphere, width = √(σ² − xᵀMx) is then concave, and lies below its
// tangent at any point p inside the ball. With h² = σ² − pᵀMp,
//
//   width(x) ≤ (σ²‖x‖ − ⟨Mp, x⟩)/h.
//
// At p = 0 that is σ‖x‖. It is tightest on average at the rows' centre, and far tighter there if
// they share a direction that the model has learned. PROOF.md has the rounding.
#pragma once

#include <cmath>

#include "base/memory.hpp"
#include "kernels/kernels.hpp"

namespace linucb::detail {

// score(x) ≤ ⟨x, v⟩ + slope·‖x‖, both for the exact score and for the one that a kernel computes.
class LinearBound {
 public:
  // `max_width` is σ. `centre` is p, with ‖p‖² ≤ 0.99, or is empty for p = 0.
  LinearBound(const Factors& model, Index d, double radius, double max_width,
              Span<const double> centre);

  Span<const double> v() const { return {v_.data(), d_}; }
  double slope() const { return slope_; }
  // The slope that also covers a sum in which each operation rounds by `epsilon`.
  double slope_in(double epsilon) const {
    return slope_ + static_cast<double>(d_ + 8) * epsilon * (slope_ + norm_);
  }
  // Writes v in float32, and returns a slope that covers the `ceilings` kernel.
  double to_float32(float* v, Index stride) const;

 private:
  Index d_;
  Scratch<> v_;
  double norm_, slope_;  // ‖v‖, and the slope
};

// A row's length or a slope, as the `ceilings` kernel must be given it. It is raised to cover
// underflow in float32. If a sum could overflow, it becomes infinite, and so does the ceiling.
inline double for_float32(double size) {
  return size < limit::max_coded ? size + 1 / limit::max_coded : HUGE_VAL;
}

}  // namespace linucb::detail
