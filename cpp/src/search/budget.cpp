#include "search/budget.hpp"

#include <algorithm>
#include <atomic>

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "linucb/runtime.hpp"

namespace linucb {
namespace {

std::atomic<Index> reserved{0};

// At first 1 GiB, or an eighth of the memory if that is less.
std::atomic<Index>& budget() {
  static std::atomic<Index> bytes{static_cast<Index>(std::min(0x1p30, detail::memory_limit() / 8))};
  return bytes;
}

}  // namespace

Index get_cache_budget() { return budget(); }

void set_cache_budget(Index bytes) {
  if (bytes < 0) detail::fail("bytes must be at least 0, got ", bytes);
  budget() = bytes;
}

namespace detail {

Index cache_bytes() { return reserved; }

bool budget_has_room(double bytes) { return static_cast<Index>(bytes) <= budget() - reserved; }

Reservation::Reservation(double bytes) : bytes_(static_cast<Index>(bytes)) {
  Index before = reserved;
  do {
    if (bytes_ > budget() - before) throw std::bad_alloc();
  } while (!reserved.compare_exchange_weak(before, before + bytes_));
}

Reservation::~Reservation() { reserved -= bytes_; }

}  // namespace detail
}  // namespace linucb
