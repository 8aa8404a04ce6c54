#pragma once

#include <algorithm>
#include <vector>

#include "linucb/view.hpp"

namespace linucb::detail {

// The gaps in an array whose items are removed in O(1), amortised. An item has a slot, where it is
// stored, and a position among the items that are left. Removing it only leaves its slot vacant,
// until the array's owner compacts the array in one pass. Then the positions are the slots again.
class Vacancies {
 public:
  bool empty() const { return slots_.empty(); }
  Index size() const { return static_cast<Index>(slots_.size()); }
  Span<const Index> slots() const { return slots_; }  // increasing
  // Whether it is time to compact an array of this many slots.
  bool are_many_of(Index all) const { return 16 * size() > all; }

  Index position_of(Index slot) const {
    return slot - (std::lower_bound(slots_.begin(), slots_.end(), slot) - slots_.begin());
  }
  // Vacancy number j has slots_[j] − j items before it.
  Index slot_at(Index position) const {
    const auto is_before = [&](const Index& slot) {
      return slot - (&slot - slots_.data()) <= position;
    };
    return position +
           (std::partition_point(slots_.begin(), slots_.end(), is_before) - slots_.begin());
  }

  // After this call, the next `count` calls of `add` cannot fail.
  void make_room(Index count) {
    if (slots_.size() + count > slots_.capacity()) slots_.reserve(2 * slots_.size() + count);
  }
  void add(Index slot) {
    slots_.insert(std::lower_bound(slots_.begin(), slots_.end(), slot), slot);
  }
  void clear() noexcept { slots_.clear(); }

 private:
  std::vector<Index> slots_;
};

}  // namespace linucb::detail
