#pragma once

#include <algorithm>

#include "base/memory.hpp"

namespace linucb::detail {

// An open-addressed hash set of at most `room` arm numbers, in working memory.
class ArmNumbers {
 public:
  explicit ArmNumbers(Index room) : last_(last_slot(room)), slots_(last_ + 1) {
    std::fill_n(slots_.data(), last_ + 1, empty);
  }

  bool contains(Index arm) const { return slot(arm) == arm; }
  void insert(Index arm) { slot(arm) = arm; }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const Index arm : Span(slots_.data(), last_ + 1)) {
      if (arm != empty) visit(arm);
    }
  }

 private:
  static constexpr Index empty = -1;

  static Index last_slot(Index room) {
    Index last = 0;
    while (last < 2 * room) last = 2 * last + 1;
    return last;
  }
  // Where the arm is, or would go.
  Index& slot(Index arm) const {
    Index at = static_cast<Index>((arm * 0x9e3779b97f4a7c15ULL) >> 32U) & last_;
    while (slots_[at] != arm && slots_[at] != empty) at = (at + 1) & last_;
    return slots_[at];
  }

  Index last_;
  Scratch<Index> slots_;
};

}  // namespace linucb::detail
