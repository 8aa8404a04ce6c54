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

#include "kernels/generic/table.hpp"

}  // namespace

constexpr Kernels neon_kernels = table("neon");

}  // namespace linucb::detail
#endif
