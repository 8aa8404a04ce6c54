#pragma once

#include <algorithm>
#include <cstdint>

#include "arms/retired.hpp"

namespace linucb::detail {

// Which arms the rows that a search visits stand for. They are a catalogue's rows from `first` to
// `end` − 1, or some of those, and the search counts them from 0.
//
// An arm's position is its row. But in a set with IDs it is the number of live rows before that.
struct Numbering {
  Index first = 0, end = 0;
  const Retired* retired = nullptr;              // null if no row is
  bool skips_retired = false;                    // whether positions count the live rows alone
  const Buffer<std::uint32_t>* picks = nullptr;  // if only some are visited: those, less `first`

  Index row_of(Index visited) const {
    return first + (picks != nullptr ? (*picks)[visited] : visited);
  }
  bool is_retired(Index row) const { return retired != nullptr && (*retired)(row); }
  Index position_of(Index row) const { return skips_retired ? retired->live_before(row) : row; }
  Index row_at(Index position) const {
    return skips_retired ? retired->live_row(position) : position;
  }
  // The inverse of `row_of`, for a live row.
  Index visited_as(Index row) const {
    if (picks == nullptr) return row - first;
    return std::lower_bound(picks->begin(), picks->end(), row - first) - picks->begin();
  }
};

}  // namespace linucb::detail
