#ifdef __aarch64__
#include <arm_neon.h>

#include "kernels/target.hpp"

namespace linucb::detail {
namespace {

#include "kernels/generic/portable.hpp"

constexpr int registers = 32;

LINUCB_INLINE double madd(double a, double b, double c) { return __builtin_fma(a, b, c); }
LINUCB_INLINE Doubles madd(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
LINUCB_INLINE Floats madd(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
LINUCB_INLINE Sums pair_products(const std::int8_t* codes, Shorts v) {
  const int16x8_t wide = vmovl_s8(vld1_s8(codes));
  return vpaddq_s32(vmull_s16(vget_low_s16(wide), vget_low_s16(v)), vmull_high_s16(wide, v));
}

#include "kernels/generic/table.hpp"

}  // namespace

constexpr Kernels neon_kernels = table("neon");

}  // namespace linucb::detail
#endif
