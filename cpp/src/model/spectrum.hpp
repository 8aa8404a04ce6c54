// What needs the eigenvalues of V⁻¹, and so takes O(d³).
#pragma once

#include "model/estimator.hpp"

namespace linucb::detail {

// ‖W‖₂, the largest width of a unit vector, with a relative error of a few d·ε.
double max_width(const Estimator& estimator);
// An upper bound on it in O(d²), and its value if W is diagonal.
double frobenius_norm(const Estimator& estimator);
double max_diagonal(const Estimator& estimator);

// The unit vector with the largest upper bound.
void best_unit_vector(const Estimator& estimator, double radius, Span<double> out);

// Scales x to length 1. The zero vector becomes the first axis.
void normalise(Span<double> x);

}  // namespace linucb::detail
