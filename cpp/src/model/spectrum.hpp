// What needs the eigenvalues of V⁻¹, and so takes O(d³).
#pragma once

#include "model/estimator.hpp"

namespace linucb::detail {

// ‖W‖₂, the largest width of a unit vector, with a relative error of a few d·ε.
double max_width(const double* model, Index d);
// Two upper bounds on it in O(d²), of which the first is near it if W is nearly diagonal and has
// the same error; and its value if W is diagonal.
double max_width_bound(const double* model, Index d);
double frobenius_norm(const Estimator& estimator);
double max_diagonal(const Estimator& estimator);

// The unit vector with the largest upper bound.
void best_unit_vector(const Estimator& estimator, double radius, Span<double> out);

// Scales x to length 1. The zero vector becomes the first axis.
void normalise(Span<double> x);

}  // namespace linucb::detail
