// The primitives of codes.hpp for AVX2, and for AVX-512F, which has no wider ones. Wider ones would
// gain nothing, since memory limits the speed.
#pragma once

using Sums = std::int32_t __attribute__((vector_size(32)));
using Shorts = std::int16_t __attribute__((vector_size(32)));

LINUCB_INLINE Sums pair_products(const std::int8_t* codes, Shorts v) {
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(codes));
  return Sums(_mm256_madd_epi16(_mm256_cvtepi8_epi16(bytes), __m256i(v)));
}
