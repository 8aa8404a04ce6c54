#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/memory.hpp"

namespace linucb::detail {

// An immutable set of row numbers, as bits. Sets share the pages in which they do not differ. The
// rows that it lacks are the live ones.
class Retired {
 public:
  Index count() const { return counts_.back(); }
  bool operator()(Index row) const {
    const auto at = static_cast<std::size_t>(row);
    if (at / page_bits >= pages_.size() || !pages_[at / page_bits]) return false;
    return ((pages_[at / page_bits]->words[at % page_bits / 64] >> (at % 64)) & 1U) != 0;
  }
  // The number of live rows before this one, in O(1).
  Index live_before(Index row) const;
  // The live row that has this many before it, in O(log K).
  Index live_row(Index position) const;

  // A copy that has these rows too.
  Retired with(Span<const Index> rows) const;
  // Whether it has every row from `begin` to `end` − 1 that `other` has. It compares whole words,
  // so a row just outside that range may also make it false.
  bool covers(const Retired& other, Index begin, Index end) const;
  std::vector<Index> list() const;
  // Calls visit(row) for each retired row, in order.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (Index first = 0, left = count(); left > 0; first += 64) {
      std::uint64_t word = page(first / page_bits).words[first % page_bits / 64];
      for (; word != 0; word &= word - 1, --left) visit(first + __builtin_ctzll(word));
    }
  }
  // The live rows from `begin` to `end` − 1, counted from `begin`.
  Buffer<std::uint32_t> live_rows(Index begin, Index end) const;

 private:
  static constexpr Index page_bits = 1 << 14, page_words = page_bits / 64;
  struct Page {
    std::array<std::uint64_t, page_words> words;
    std::array<std::uint16_t, page_words + 1> counts;  // of the bits that are set before each word
  };

  const Page& page(Index number) const;

  std::vector<std::shared_ptr<const Page>> pages_;  // null for a page of zeros
  std::vector<Index> counts_{0};  // of the retired rows before each page, then all
};

}  // namespace linucb::detail
