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

// Writes the new W into a model, and returns a bound on the share by which rounding can have raised
// any width. It overwrites the moments' G, and turns their h into h − Gθ̂, with which the caller
// moves θ̂. If the rows are too nearly collinear, it returns nothing. Then, or if it throws, the
// model is as it was.
std::optional<double> update_factor(double* model, Index d, Moments& moments);

}  // namespace linucb::detail
