// The primitives for 16-byte vectors, without intrinsics.
#pragma once

using Doubles = double __attribute__((vector_size(16)));
using Floats = float __attribute__((vector_size(16)));
using Sums = std::int32_t __attribute__((vector_size(16)));
using Shorts = std::int16_t __attribute__((vector_size(16)));

LINUCB_INLINE Doubles root(Doubles a) { return Doubles{std::sqrt(a[0]), std::sqrt(a[1])}; }
LINUCB_INLINE Doubles larger(Doubles a, Doubles b) { return a > b ? a : b; }
LINUCB_INLINE Doubles widen(Floats a) { return Doubles{a[0], a[1]}; }
LINUCB_INLINE Doubles widen(const float* p) { return Doubles{p[0], p[1]}; }
LINUCB_INLINE Doubles load_first(const double* p, Index /*one*/) { return Doubles{p[0], 0}; }
LINUCB_INLINE Floats load_first(const float* p, Index n) {
  return Floats{p[0], n > 1 ? p[1] : 0, n > 2 ? p[2] : 0, 0};
}

template <class V>
LINUCB_INLINE unsigned not_below(V a, V b) {
  unsigned bits = 0;
  LINUCB_UNROLL
  for (unsigned i = 0; i < sizeof a / sizeof a[0]; ++i) bits |= a[i] < b[i] ? 0U : 1U << i;
  return bits;
}
