// Learning many rows at once, by matrix products. With their Moments G and h,
//
//   S = I + WGWᵀ = CCᵀ        W ← C⁻¹W        θ̂ ← θ̂ + WᵀW(h − Gθ̂),
//
// since V + G = LSLᵀ. It takes 2d³ operations, whatever the number of rows.
//
// Sums of products square the condition number, where rotations do not. So the result is used only
// if no feature, whitened or not, is nearly a combination of the others.
#pragma once

#include <optional>

#include "model/moments.hpp"

namespace linucb::detail {

// Writes the new W into a model, and turns the moments' h into h − Gθ̂, for the caller to move θ̂
// by. It returns a bound on the share by which rounding can have raised any width. If the rows are
// too nearly collinear it returns nothing. Then, or if it throws, the model is as it was. The
// moments' G is overwritten.
std::optional<double> update_factor(double* model, Index d, Moments& moments);

}  // namespace linucb::detail
