#include <string>
#include <vector>

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "base/platform.hpp"
#include "kernels/kernels.hpp"
#include "linucb/runtime.hpp"

namespace linucb {
namespace {

#ifdef __x86_64__
// The CPU is asked directly, since clang-cl does not link the library of __builtin_cpu_supports.
struct Cpuid {
  unsigned eax, ebx, ecx, edx;
};

Cpuid cpuid(unsigned leaf) {
  Cpuid out{};
  __asm__("cpuid" : "=a"(out.eax), "=b"(out.ebx), "=c"(out.ecx), "=d"(out.edx) : "a"(leaf), "c"(0));
  return out;
}

// XCR0: the kinds of register that the system saves when it switches threads.
unsigned saved_registers() {
  unsigned low = 0;
  __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

bool has_all(unsigned flags, unsigned wanted) { return (flags & wanted) == wanted; }

bool has_avx2_and_fma() {
  constexpr unsigned fma = 1U << 12U, xgetbv = 1U << 27U, avx = 1U << 28U, avx2 = 1U << 5U;
  constexpr unsigned xmm_and_ymm = 0x06;
  return cpuid(0).eax >= 7 && has_all(cpuid(1).ecx, fma | xgetbv | avx) &&
         has_all(cpuid(7).ebx, avx2) && has_all(saved_registers(), xmm_and_ymm);
}

bool has_avx512() {
#ifdef __APPLE__
  return false;  // before 12.2, macOS may corrupt the mask registers
#else
  constexpr unsigned avx512f = 1U << 16U, masks_and_zmm = 0xe0;
  return has_avx2_and_fma() && has_all(cpuid(7).ebx, avx512f) &&
         has_all(saved_registers(), masks_and_zmm);
#endif
}
#endif

std::vector<const detail::Kernels*> runnable() {
  std::vector<const detail::Kernels*> tables;
#ifdef __x86_64__
  if (has_avx512()) tables.push_back(&detail::avx512_kernels);
  if (has_avx2_and_fma()) tables.push_back(&detail::avx2_kernels);
#endif
#ifdef __aarch64__
  tables.push_back(&detail::neon_kernels);
#endif
  tables.push_back(&detail::baseline_kernels);
  return tables;
}

}  // namespace

const detail::Kernels& detail::choose_kernels() {
  const std::string wanted = platform::environment("LINUCB_ISA");
  std::string names;
  for (const Kernels* table : runnable()) {
    if (wanted.empty() || wanted == table->name) return *table;
    names += (names.empty() ? "" : ", ") + std::string(table->name);
  }
  fail("LINUCB_ISA must be one of ", names, " on this CPU, got '", wanted, "'");
}

void detail::squared_norms(const Rows& rows, double* out) {
  const Scratch<> zero(rows.matrix.cols);
  std::fill_n(zero.data(), rows.matrix.cols, 0.0);
  kernels().dots(rows, zero.data(), 1, out);
}

std::string instruction_set() { return detail::kernels().name; }

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const detail::Kernels* table : runnable()) names.emplace_back(table->name);
  return names;
}

}  // namespace linucb
