#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/memory.hpp"

namespace linucb::detail {

// An immutable set of row numbers, as bits. Sets share the pages in which they do not differ.
class Retired {
 public:
  Index count() const { return count_; }
  bool operator()(Index row) const {
    const auto at = static_cast<std::size_t>(row);
    if (at / page_bits >= pages_.size() || !pages_[at / page_bits]) return false;
    return (((*pages_[at / page_bits])[at % page_bits / 64] >> (at % 64)) & 1U) != 0;
  }

  Retired with(Span<const Index> rows) const;
  // Whether it has all that the other has of rows begin, ..., end − 1. Rows just outside may count.
  bool covers(const Retired& other, Index begin, Index end) const;
  std::vector<Index> list() const;
  // Calls visit(row) for each, in order.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (Index first = 0, left = count_; left > 0; first += 64) {
      std::uint64_t word = page(first / page_bits)[first % page_bits / 64];
      for (; word != 0; word &= word - 1, --left) visit(first + __builtin_ctzll(word));
    }
  }
  // Writes the rows from begin to end − 1 that it lacks, less `begin`, and returns how many.
  Index list_others(Index begin, Index end, std::uint32_t* out) const;

 private:
  static constexpr Index page_bits = 1 << 15;
  using Page = std::array<std::uint64_t, page_bits / 64>;

  const Page& page(Index number) const;

  std::vector<std::shared_ptr<const Page>> pages_;  // null for a page of zeros
  Index count_ = 0;
};

}  // namespace linucb::detail
