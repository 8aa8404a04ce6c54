#include "base/memory.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "base/platform.hpp"

namespace linucb::detail {
namespace {

constexpr std::size_t huge_page = 2U << 20U;  // bytes

bool is_huge(std::size_t bytes) { return bytes >= 2 * huge_page; }

std::align_val_t alignment(std::size_t bytes) {
  return std::align_val_t{is_huge(bytes) ? huge_page : 64};
}

}  // namespace

double memory_limit() {
  static const double bytes = platform::memory_limit();
  return bytes;
}

bool has_room_for(double bytes) { return bytes + platform::memory_in_use() <= memory_limit(); }

void require_memory(const char* what, double bytes) {
  if (!(bytes <= memory_limit())) {
    fail(what, " would need ", std::ceil(bytes / 1e8) / 10, " GB of memory, but there is only ",
         std::floor(memory_limit() / 1e8) / 10, " GB");
  }
}

void* allocate_aligned(std::size_t bytes) {
  if (is_huge(bytes)) require_memory("an array", static_cast<double>(bytes));
  void* block = ::operator new(bytes, alignment(bytes));
  if (is_huge(bytes)) platform::advise_huge_pages(block, bytes);
  return block;
}

void free_aligned(void* block, std::size_t bytes) noexcept {
  ::operator delete(block, alignment(bytes));
}

}  // namespace linucb::detail
