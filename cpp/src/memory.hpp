#pragma once

#include <cstddef>

#include "linucb/detail/buffer.hpp"
#include "linucb/view.hpp"

namespace linucb::detail {

// Throws if `bytes` exceed the machine's memory or the container's limit.
void require_memory(const char* what, double bytes);

// Working space that only grows, so that a `thread_local` one stops allocating.
template <class T = double>
class Scratch {
 public:
  T* get(Index count) {
    if (static_cast<std::size_t>(count) > buffer_.size()) buffer_ = Buffer<T>(count);
    return buffer_.data();
  }

 private:
  Buffer<T> buffer_;
};

inline void copy(const VectorView& x, double* out) {
  for (Index j = 0; j < x.size; ++j) out[j] = x[j];
}

// x as consecutive doubles: in place if it already is, else copied to `spare`.
inline const double* contiguous(const VectorView& x, double* spare) {
  if (!x.values.single && x.stride == 1) return static_cast<const double*>(x.values.data);
  copy(x, spare);
  return spare;
}

template <class Container>
Index length(const Container& items) {
  return static_cast<Index>(items.size());
}

}  // namespace linucb::detail
