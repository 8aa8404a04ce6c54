// O(d³) work on the whole factor.
#pragma once

#include "linucb/detail/estimator.hpp"

namespace linucb::detail {

// V⁻¹ = Q·diag(values)·Qᵀ, with the values ascending. The largest, ‖W‖₂², has a relative error of a
// few d·ε. A thread holds one at a time, and small ones reuse its memory.
class Spectrum {
 public:
  Spectrum(const Estimator& estimator, bool with_vectors);
  Spectrum(const Spectrum&) = delete;
  Spectrum& operator=(const Spectrum&) = delete;
  ~Spectrum();

  const double* values;
  const double* vectors;  // Q, column-major
  double widest;          // ‖W‖₂, the largest width of a unit vector
};

}  // namespace linucb::detail
