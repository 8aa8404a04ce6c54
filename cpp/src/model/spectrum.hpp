// The widest directions of a model: bounds on ‖W‖₂, and the best unit vector.
#pragma once

#include "kernels/costs.hpp"
#include "model/estimator.hpp"

namespace linucb::detail {

// Writes a model's W as a dense, column-major matrix.
void unpack(const double* model, Index d, double* w);

// An upper bound on ‖W‖₂, the largest width of a unit vector, in O(d³). It is within 4% of ‖W‖₂,
// and its relative rounding error is at most 2d²ε.
double max_width(const double* model, Index d);
inline double max_width_cost(Index d) {
  return static_cast<double>(d + 4) * (6 * score_cost(d) + 500);
}

// An upper bound on ‖W‖₂ in O(d²), which is close if W is nearly diagonal. It has the rounding
// error of `max_width`.
double max_width_bound(const double* model, Index d);
// ‖W‖_F, rounded up, which is an upper bound on ‖W‖₂ too.
double frobenius_norm(const Estimator& estimator);
// The largest Wᵢᵢ. It is at most ‖W‖₂, and equal to it if W is diagonal.
double max_diagonal(const double* model, Index d);

// The unit vector x with the largest ⟨x, θ̂⟩ + radius·‖Wx‖.
void best_unit_vector(const Estimator& estimator, double radius, Span<double> out);

// Scales x to length 1. The zero vector becomes the first axis.
void normalise(Span<double> x);

}  // namespace linucb::detail
