// For any CPU; on x86-64 this is SSE2, which has no fused multiply-add.
#include "kernels/target.hpp"

namespace linucb::detail {
namespace {

#include "kernels/generic/portable.hpp"

constexpr int registers = 16;

template <class V>
LINUCB_INLINE V madd(V a, V b, V c) {
  return a * b + c;
}

#include "kernels/generic/table.hpp"

}  // namespace

constexpr Kernels baseline_kernels = table("baseline");

}  // namespace linucb::detail
