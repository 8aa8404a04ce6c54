#pragma once

#include <algorithm>
#include <cstdint>

#include "arms/retired.hpp"

namespace linucb::detail {

// Translates between the three numbers that an arm of a catalogue has:
//
//   its row        in the catalogue, where retired rows count
//   its position   which users see: its row, or in a set with IDs the number of live rows before
//   that as visited     by a search, which counts from 0 the rows `first` to `end` − 1, or their
//   `picks`
struct Numbering {
  Index first = 0, end = 0;
  const Retired* retired = nullptr;              // null if no row is retired
  bool skips_retired = false;                    // whether positions count the live rows alone
  const Buffer<std::uint32_t>* picks = nullptr;  // the rows visited, less `first`; null for all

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
