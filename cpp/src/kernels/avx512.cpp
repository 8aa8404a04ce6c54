#ifdef __x86_64__
// GCC 12 warns of the deliberately undefined vectors inside its own intrinsics.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>

#include "kernels/target.hpp"

LINUCB_BEGIN_TARGET("avx512f,avx2,fma")
namespace linucb::detail {
namespace {

using Doubles = double __attribute__((vector_size(64)));
using Floats = float __attribute__((vector_size(64)));
constexpr int registers = 32;

LINUCB_INLINE double madd(double a, double b, double c) { return __builtin_fma(a, b, c); }
LINUCB_INLINE Doubles madd(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
LINUCB_INLINE Floats madd(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
LINUCB_INLINE Doubles root(Doubles a) { return _mm512_sqrt_pd(a); }
LINUCB_INLINE Doubles larger(Doubles a, Doubles b) { return _mm512_max_pd(a, b); }
LINUCB_INLINE Doubles widen(Floats a) { return _mm512_cvtps_pd(_mm512_castps512_ps256(a)); }
LINUCB_INLINE Doubles widen(const float* p) { return _mm512_cvtps_pd(_mm256_loadu_ps(p)); }
LINUCB_INLINE unsigned not_below(Doubles a, Doubles b) {
  return _mm512_cmp_pd_mask(a, b, _CMP_NLT_UQ);
}
LINUCB_INLINE unsigned not_below(Floats a, Floats b) {
  return _mm512_cmp_ps_mask(a, b, _CMP_NLT_UQ);
}
LINUCB_INLINE Doubles load_first(const double* p, Index n) {
  return _mm512_maskz_loadu_pd(static_cast<__mmask8>((1U << n) - 1), p);
}
LINUCB_INLINE Floats load_first(const float* p, Index n) {
  return _mm512_maskz_loadu_ps(static_cast<__mmask16>((1U << n) - 1), p);
}

#include "kernels/generic/pairs_avx2.hpp"
#include "kernels/generic/table.hpp"

}  // namespace

constexpr Kernels avx512_kernels = table("avx512");

}  // namespace linucb::detail
LINUCB_END_TARGET
#endif
