#include "search/ranking.hpp"

#include "errors.hpp"

namespace linucb::detail {

void Allowed::prepare(Index n) {
  if (filter_.available.data != nullptr) {
    require_size("available", filter_.available.size, n, "flags, one for each arm");
  }
  if (filter_.exclude.size == 0) return;
  thread_local std::vector<Index> copy;  // checked once, whatever becomes of the caller's array
  thread_local std::vector<std::uint64_t> bits;  // all zero between uses
  copy.assign(filter_.exclude.begin(), filter_.exclude.end());
  filter_.exclude = copy;
  for (const Index i : copy) {
    if (i < 0 || i >= n) fail("exclude must hold row numbers from 0 to ", n - 1, ", got ", i);
  }
  if (static_cast<Index>(bits.size()) <= n / 64) bits.resize(n / 64 + 1);
  excluded_ = bits.data();
  for (const Index i : copy) excluded_[i / 64] |= std::uint64_t{1} << (i % 64);
}

std::vector<Index> room_for_top(Index k, Index n) {
  require_positive("k", k);
  return std::vector<Index>(std::min(k, n));
}

void Ranking::insert(const Entry& entry) {
  if (size_ == capacity_) std::pop_heap(heap_, heap_ + size_--);
  heap_[size_++] = entry;
  std::push_heap(heap_, heap_ + size_);
}

}  // namespace linucb::detail
