// For any CPU; on x86-64 this is SSE2, which has no fused multiply-add.
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "kernels/target.hpp"

namespace linucb::detail {
namespace {

#include "kernels/generic/portable.hpp"

constexpr int registers = 16;

template <class V>
LINUCB_INLINE V madd(V a, V b, V c) {
  return a * b + c;
}

LINUCB_INLINE Sums pair_products(const std::int8_t* codes, Shorts v) {
#ifdef __SSE2__
  const __m128i bytes = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(codes));
  return Sums(_mm_madd_epi16(_mm_srai_epi16(_mm_unpacklo_epi8(bytes, bytes), 8), __m128i(v)));
#else
  Sums sums = {};
  for (int j = 0; j < 8; ++j) sums[j / 2] += codes[j] * v[j];
  return sums;
#endif
}

#include "kernels/generic/table.hpp"

}  // namespace

constexpr Kernels baseline_kernels = table("baseline");

}  // namespace linucb::detail
