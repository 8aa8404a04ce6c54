#include "arms/retired.hpp"

#include <algorithm>

namespace linucb::detail {

const Retired::Page& Retired::page(Index number) const {
  static constexpr Page zeros{};
  return number < length(pages_) && pages_[number] ? *pages_[number] : zeros;
}

Retired Retired::with(Span<const Index> rows) const {
  Retired more = *this;
  for (const Index row : rows) {
    if (more(row)) continue;
    const Index number = row / page_bits;
    if (&more.page(number) == &page(number)) {
      more.pages_.resize(std::max(length(more.pages_), number + 1));
      more.pages_[number] = std::make_shared<Page>(page(number));
    }
    // The page was copied above, and no other set has it yet.
    const_cast<Page&>(more.page(number))[row % page_bits / 64] |= std::uint64_t{1} << (row % 64);
    ++more.count_;
  }
  return more;
}

bool Retired::covers(const Retired& other, Index begin, Index end) const {
  std::uint64_t missing = 0;
  for (Index first = begin / page_bits * page_bits; first < end; first += page_bits) {
    const Page& own = page(first / page_bits);
    const Page& theirs = other.page(first / page_bits);
    if (&own == &theirs) continue;
    const Index words = (std::min(end - first, page_bits) + 63) / 64;
    for (Index i = std::max<Index>(0, begin - first) / 64; i < words; ++i) {
      missing |= theirs[i] & ~own[i];
    }
  }
  return missing == 0;
}

std::vector<Index> Retired::list() const {
  std::vector<Index> rows;
  rows.reserve(count_);
  for_each([&](Index row) { rows.push_back(row); });
  return rows;
}

Index Retired::list_others(Index begin, Index end, std::uint32_t* out) const {
  Index count = 0;
  for (Index first = begin / 64 * 64; first < end; first += 64) {
    std::uint64_t word = ~page(first / page_bits)[first % page_bits / 64];
    for (; word != 0; word &= word - 1) {
      const Index row = first + __builtin_ctzll(word);
      if (row >= begin && row < end) out[count++] = static_cast<std::uint32_t>(row - begin);
    }
  }
  return count;
}

}  // namespace linucb::detail
