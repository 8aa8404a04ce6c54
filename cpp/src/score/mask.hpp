// Scoring only the arms that a mask or a list offers.
#pragma once

#include <cstdint>

#include "base/memory.hpp"

namespace linucb::detail {

// It pays to list the arms on offer, and to visit no other, if they are at most one in this many.
constexpr Index few_ratio = 8;

// The number of flags that are set. The count may stop once it is above `most`.
Index count_flags(Span<const bool> flags, Index most);

// The number of flags that are set, if it pays to list those arms. Otherwise −1.
inline Index count_if_few(Span<const bool> flags) {
  constexpr Index min_arms = 32;
  if (flags.size < min_arms || flags.size > UINT32_MAX) return -1;
  const Index count = count_flags(flags, flags.size / few_ratio);
  return count <= flags.size / few_ratio ? count : -1;
}

// The length of a filter's `among`, or without one, `count_if_few` of its mask.
inline Index count_if_listed(const Filter& filter) {
  return filter.among ? filter.among->size : count_if_few(filter.available);
}

// The positions of the arms that a filter offers, in working memory: its `among`, or else the flags
// that are set in its mask, of which there are `count`.
class Listed {
 public:
  Listed(const Filter& filter, Index count);

  Span<const std::uint32_t> positions() const { return {positions_.data(), size_}; }

 private:
  Scratch<std::uint32_t> positions_;
  Index size_ = 0;
};

// Whether every row is finite, and too short for a score to overflow. Only then may some go
// unscored, since a bad row is an error even if its arm is not available.
bool are_safe(const MatrixView& rows);
// The cycles that `are_safe` takes for a row.
double safety_cost(const MatrixView& rows);

}  // namespace linucb::detail
