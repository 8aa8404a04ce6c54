#pragma once

#include "linucb/detail/estimator.hpp"

namespace linucb::detail {

// The unit vector with the largest upper bound.
void best_unit_vector(const Estimator& estimator, double radius, Span<double> out);

// Scales x to length 1. The zero vector becomes the first axis.
void normalise(Span<double> x);

}  // namespace linucb::detail
