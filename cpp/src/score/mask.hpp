// Scoring only the arms that a mask allows.
#pragma once

#include <cstdint>

#include "base/memory.hpp"

namespace linucb::detail {

// The number of flags that are set. The count may stop once it is above `most`.
Index count_flags(Span<const bool> flags, Index most);

// That number, if it is so small that those arms should be listed; and else −1.
inline Index count_if_few(Span<const bool> flags) {
  if (flags.size < listing::min_arms || flags.size > UINT32_MAX) return -1;
  const Index count = count_flags(flags, flags.size / listing::ratio);
  return count <= flags.size / listing::ratio ? count : -1;
}

// The positions of the flags that are set, in working memory.
class Listed {
 public:
  // There are `count` of them.
  Listed(Span<const bool> flags, Index count);

  Span<const std::uint32_t> positions() const { return {positions_.data(), size_}; }

 private:
  Scratch<std::uint32_t> positions_;
  Index size_ = 0;
};

// Whether every row is finite, and too short for a score to overflow. Only then may some go
// unscored, since a bad row is an error even if its arm is not available.
bool are_safe(const MatrixView& rows);
// The cycles that this takes for a row.
double safety_cost(const MatrixView& rows);

}  // namespace linucb::detail
