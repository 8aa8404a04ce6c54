#include "memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <new>

#include "errors.hpp"

namespace linucb::detail {
namespace {

constexpr std::size_t huge_page = std::size_t{1} << 21U;

std::align_val_t alignment(std::size_t bytes) {
  return std::align_val_t{bytes >= 2 * huge_page ? huge_page : 64};
}

double memory_limit() {
  double limit =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    double bytes = 0;
    if (std::ifstream(path) >> bytes) limit = std::min(limit, bytes);
  }
  return limit;
}

}  // namespace

void* allocate_aligned(std::size_t bytes) {
  void* block = ::operator new(bytes, alignment(bytes));
#ifdef MADV_HUGEPAGE
  if (bytes >= 2 * huge_page) madvise(block, bytes, MADV_HUGEPAGE);
#endif
  return block;
}

void free_aligned(void* block, std::size_t bytes) noexcept {
  ::operator delete(block, alignment(bytes));
}

void require_memory(const char* what, double bytes) {
  static const double limit = memory_limit();
  if (bytes > limit) {
    fail(what, " would need ", std::ceil(bytes / 1e8) / 10, " GB of memory, but there is only ",
         std::floor(limit / 1e8) / 10, " GB");
  }
}

}  // namespace linucb::detail
