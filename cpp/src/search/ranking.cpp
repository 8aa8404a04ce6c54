#include "search/ranking.hpp"

#include "base/errors.hpp"
#include "kernels/kernels.hpp"

namespace linucb::detail {

void Allowed::prepare(const Filter& filter, Index n) {
  if (available_.data != nullptr) {
    require_size("available", filter.available.size, n, "flags, one for each arm");
  }
  if (filter.exclude.size == 0) return;
  while (last_slot_ < 2 * filter.exclude.size) last_slot_ = 2 * last_slot_ + 1;
  std::fill_n(excluded_.emplace(last_slot_ + 1).data(), last_slot_ + 1, empty);
  for (const Index i : filter.exclude) {
    if (i < 0 || i >= n) fail("exclude must hold row numbers from 0 to ", n - 1, ", got ", i);
    if (filter.exclude.size > block_rows) poll(50);
    slot(i) = i;
  }
}

void Ranking::insert(const Entry& entry) {
  if (size_ == capacity_) std::pop_heap(heap_, heap_ + size_--);
  heap_[size_++] = entry;
  std::push_heap(heap_, heap_ + size_);
}

void Ranking::sort() {
  std::sort(heap_, heap_ + size_, [watched = size_ > block_rows](const Entry& a, const Entry& b) {
    if (watched) poll(10);
    return a < b;
  });
}

void Ranking::offer_block(const double* scores, Index first, Index count,
                          const std::uint32_t* picks, bool shared) {
  const auto arm_at = [=](Index i) -> Index {
    return picks != nullptr ? picks[first + i] : first + i;
  };
  if (capacity_ == 1 && allowed_.all() && ties_by_position() && picks == nullptr && !shared) {
    const Index best = kernels().argmax(scores, count);
    offer(scores[best], first + best);
    return;
  }
  if (count <= storage::few_arms && !shared) {
    for (Index i = 0; i < count; ++i) {
      if (scores[i] >= threshold() && allowed_(arm_at(i))) offer(scores[i], arm_at(i));
    }
    return;
  }
  const double top = kernels().highest(scores, scores, count, 0);
  if (top < threshold()) return;
  const double floor = capacity_ == 1 && allowed_.all() ? top : threshold();
  std::uint32_t found[block_rows];
  const Index hits = kernels().reaching(scores, scores, count, 0, floor, found);
  const auto lock = shared ? std::unique_lock(mutex_) : std::unique_lock<std::mutex>();
  for (const std::uint32_t i : Span<std::uint32_t>(found, hits)) {
    if (scores[i] >= threshold() && allowed_(arm_at(i))) offer(scores[i], arm_at(i));
  }
}

}  // namespace linucb::detail
