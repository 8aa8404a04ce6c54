// O(d³) work on the whole factor.
#pragma once

#include "linucb/detail/estimator.hpp"

namespace linucb::detail {

// ‖W‖₂, the largest width of a unit vector, to a relative error of a few d·ε.
double spectral_norm(const Estimator& estimator);

// V⁻¹ = Q·diag(values)·Qᵀ, ascending. Valid until this thread's next call of either function.
struct Spectrum {
  const double* values;
  const double* vectors;  // Q, column-major
};
Spectrum spectrum(const Estimator& estimator);

}  // namespace linucb::detail
