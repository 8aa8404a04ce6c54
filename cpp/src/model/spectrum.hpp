// What needs the eigenvalues of V⁻¹, and so takes O(d³).
#pragma once

#include "model/estimator.hpp"

namespace linucb::detail {

// ‖W‖₂, the largest width of a unit vector, with a relative error of a few d·ε.
double max_width(const double* model, Index d);
// Computing ‖W‖₂ pays once the widths that it could have saved have cost this many cycles. It pays
// `first_measure_ratio` times sooner if there is no earlier value to go on with.
inline double max_width_break_even(Index d) { return static_cast<double>(16 * d * d * (d + 100)); }
constexpr double first_measure_ratio = 8;

// Upper bounds on ‖W‖₂ in O(d²). The first is close if W is nearly diagonal, and has the relative
// error of `max_width`.
double max_width_bound(const double* model, Index d);
double frobenius_norm(const Estimator& estimator);
// ‖W‖₂, if W is diagonal.
double max_diagonal(const Estimator& estimator);

// The unit vector with the largest upper bound.
void best_unit_vector(const Estimator& estimator, double radius, Span<double> out);

// Scales x to length 1. The zero vector becomes the first axis.
void normalise(Span<double> x);

}  // namespace linucb::detail
