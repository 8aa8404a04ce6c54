#ifdef __x86_64__
#include <immintrin.h>

#include "kernels/target.hpp"

LINUCB_BEGIN_TARGET("avx2,fma")
namespace linucb::detail {
namespace {

using Doubles = double __attribute__((vector_size(32)));
using Floats = float __attribute__((vector_size(32)));
constexpr int registers = 16;

LINUCB_INLINE double madd(double a, double b, double c) { return __builtin_fma(a, b, c); }
LINUCB_INLINE Doubles madd(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
LINUCB_INLINE Floats madd(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
LINUCB_INLINE Doubles root(Doubles a) { return _mm256_sqrt_pd(a); }
LINUCB_INLINE Doubles larger(Doubles a, Doubles b) { return _mm256_max_pd(a, b); }
LINUCB_INLINE Doubles widen(Floats a) { return _mm256_cvtps_pd(_mm256_castps256_ps128(a)); }
LINUCB_INLINE Doubles widen(const float* p) { return _mm256_cvtps_pd(_mm_loadu_ps(p)); }
LINUCB_INLINE unsigned not_below(Doubles a, Doubles b) {
  return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_NLT_UQ));
}
LINUCB_INLINE unsigned not_below(Floats a, Floats b) {
  return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_NLT_UQ));
}
LINUCB_INLINE Doubles load_first(const double* p, Index n) {
  const __m256i lane = _mm256_setr_epi64x(0, 1, 2, 3);
  return _mm256_maskload_pd(p, _mm256_cmpgt_epi64(_mm256_set1_epi64x(n), lane));
}
LINUCB_INLINE Floats load_first(const float* p, Index n) {
  const __m256i lane = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
  return _mm256_maskload_ps(p, _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(n)), lane));
}

#include "kernels/generic/pairs_avx2.hpp"
#include "kernels/generic/table.hpp"

}  // namespace

constexpr Kernels avx2_kernels = table("avx2");

}  // namespace linucb::detail
LINUCB_END_TARGET
#endif
