// Reading a vector of either precision and any stride.
#pragma once

#include "linucb/view.hpp"

namespace linucb::detail {

inline void copy(VectorView x, double* out, Index stride = 1) {
  for (Index j = 0; j < x.size; ++j) out[j * stride] = x[j];
}

// x as consecutive doubles: in place if it already is, else copied to `spare`.
inline const double* contiguous(const VectorView& x, double* spare) {
  if (!x.values.is_float32 && x.stride == 1) return static_cast<const double*>(x.values.data);
  copy(x, spare);
  return spare;
}

template <class T>
double squared_norm(const T* x, Index d, Index stride) {
  double sums[4] = {};
  Index j = 0;
  for (; stride == 1 && j + 4 <= d; j += 4) {
    for (int k = 0; k < 4; ++k) sums[k] += static_cast<double>(x[j + k]) * x[j + k];
  }
  for (; j < d; ++j) sums[0] += static_cast<double>(x[j * stride]) * x[j * stride];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// ‖x‖², with the same bits for a float32 vector as for its values in float64.
inline double squared_norm(const VectorView& x) {
  return x.values.is_float32
             ? squared_norm(static_cast<const float*>(x.values.data), x.size, x.stride)
             : squared_norm(static_cast<const double*>(x.values.data), x.size, x.stride);
}

}  // namespace linucb::detail
