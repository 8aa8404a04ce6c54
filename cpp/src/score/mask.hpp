// Scoring only the arms that a mask allows.
#pragma once

#include <cstdint>

#include "base/memory.hpp"

namespace linucb::detail {

// The number of flags that are set. The count may stop once it is above `most`.
Index count_flags(Span<const bool> flags, Index most);

// The number of flags that are set, if they are so few that it pays to list those arms and to
// visit no other; and else −1.
inline Index count_if_few(Span<const bool> flags) {
  constexpr Index min_arms = 32, ratio = 8;
  if (flags.size < min_arms || flags.size > UINT32_MAX) return -1;
  const Index count = count_flags(flags, flags.size / ratio);
  return count <= flags.size / ratio ? count : -1;
}

// The positions of the flags that are set, in working memory.
class Listed {
 public:
  // `count` of the flags are set.
  Listed(Span<const bool> flags, Index count);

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
