// The widest directions of a model: bounds on ‖W‖₂, and the best unit vector.
#pragma once

#include "kernels/costs.hpp"
#include "model/estimator.hpp"

namespace linucb::detail {

// An upper bound on ‖W‖₂, the largest width of a unit vector. It is within 4% of it, and has a
// relative error of at most 2d²ε.
double max_width(const double* model, Index d);
inline double max_width_cost(Index d) {
  return static_cast<double>(d + 4) * (6 * score_cost(d) + 500);
}

// Upper bounds on ‖W‖₂ in O(d²). The first is close if W is nearly diagonal, and has the relative
// error of `max_width`.
double max_width_bound(const double* model, Index d);
double frobenius_norm(const Estimator& estimator);
// At most ‖W‖₂, and equal to it if W is diagonal.
double max_diagonal(const double* model, Index d);

// The unit vector with the largest upper bound.
void best_unit_vector(const Estimator& estimator, double radius, Span<double> out);

// Scales x to length 1. The zero vector becomes the first axis.
void normalise(Span<double> x);

}  // namespace linucb::detail
