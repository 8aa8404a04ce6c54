#include <string>
#include <vector>

#include "base/errors.hpp"
#include "base/platform.hpp"
#include "kernels/kernels.hpp"
#include "linucb/runtime.hpp"

namespace linucb {
namespace {

std::vector<const detail::Kernels*> runnable() {
  std::vector<const detail::Kernels*> tables;
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (__builtin_cpu_supports("avx512f")) tables.push_back(&detail::avx512_kernels);
    tables.push_back(&detail::avx2_kernels);
  }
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

std::string instruction_set() { return detail::kernels().name; }

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const detail::Kernels* table : runnable()) names.emplace_back(table->name);
  return names;
}

}  // namespace linucb
