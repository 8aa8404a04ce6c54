#include "arms/retired.hpp"

#include <algorithm>

namespace linucb::detail {
namespace {

constexpr std::uint64_t ones = 0x0101010101010101;  // in each byte

// In each byte, the number of bits that are set in it and in the bytes below. The instruction that
// counts bits is not in the baseline of x86-64, and the compiler's routine for it is a call.
std::uint64_t counts_by_byte(std::uint64_t word) {
  word -= (word >> 1U) & (0x55 * ones);
  word = (word & (0x33 * ones)) + ((word >> 2U) & (0x33 * ones));
  return ((word + (word >> 4U)) & (0x0f * ones)) * ones;
}

Index count_bits(std::uint64_t word) { return static_cast<Index>(counts_by_byte(word) >> 56U); }

// How many bytes, each below 128, are at most n.
Index count_bytes_up_to(std::uint64_t bytes, Index n) {
  return static_cast<Index>((((((n | 0x80) * ones) - bytes) >> 7U & ones) * ones) >> 56U);
}

// The place of the set bit that has n others below it.
Index nth_bit(std::uint64_t word, Index n) {
  const std::uint64_t counts = counts_by_byte(word);
  const Index first = 8 * count_bytes_up_to(counts, n);  // of its byte
  n -= static_cast<Index>((counts << 8U >> first) & 0xffU);
  // Byte i of `spread` is 1 if bit i of that byte is set.
  const std::uint64_t picked = ((word >> first & 0xffU) * ones) & 0x8040201008040201;
  const std::uint64_t spread = ((picked + 0x7f * ones) >> 7U) & ones;
  return first + count_bytes_up_to(spread * ones, n);
}

// The last of `size` blocks of `bits` rows that has at most `position` live rows before it.
// `counts` has the retired rows before each. There is no branch on the data.
template <class Count>
Index block_with(Index position, const Count* counts, Index size, Index bits) {
  Index first = 0;
  for (; size > 1; size -= size / 2) {
    const Index middle = first + size / 2;
    first = middle * bits - counts[middle] <= position ? middle : first;
  }
  return first;
}

}  // namespace

const Retired::Page& Retired::page(Index number) const {
  static constexpr Page zeros{};
  return number < length(pages_) && pages_[number] ? *pages_[number] : zeros;
}

Index Retired::live_before(Index row) const {
  const Index number = std::min(row / page_bits, length(pages_));
  const Page& own = page(number);
  const Index word = row % page_bits / 64;
  const std::uint64_t earlier = own.words[word] & ((std::uint64_t{1} << (row % 64)) - 1);
  return row - counts_[number] - own.counts[word] - count_bits(earlier);
}

Index Retired::live_row(Index position) const {
  const Index number = block_with(position, counts_.data(), length(counts_), page_bits);
  if (number == length(pages_)) return position + count();
  position -= number * page_bits - counts_[number];
  const Page& own = page(number);
  const Index word = block_with(position, own.counts.data(), page_words, 64);
  position -= word * 64 - own.counts[word];
  return number * page_bits + word * 64 + nth_bit(~own.words[word], position);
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
    auto& [words, counts] = const_cast<Page&>(more.page(number));
    const Index word = row % page_bits / 64;
    words[word] |= std::uint64_t{1} << (row % 64);
    for (Index i = word + 1; i <= page_words; ++i) ++counts[i];
  }
  more.counts_.resize(more.pages_.size() + 1);
  for (Index number = 0; number < length(more.pages_); ++number) {
    more.counts_[number + 1] = more.counts_[number] + more.page(number).counts.back();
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
      missing |= theirs.words[i] & ~own.words[i];
    }
  }
  return missing == 0;
}

std::vector<Index> Retired::list() const {
  std::vector<Index> rows;
  rows.reserve(count());
  for_each([&](Index row) { rows.push_back(row); });
  return rows;
}

Buffer<std::uint32_t> Retired::live_rows(Index begin, Index end) const {
  Buffer<std::uint32_t> rows;
  rows.reserve(live_before(end) - live_before(begin));
  for (Index first = begin / 64 * 64; first < end; first += 64) {
    std::uint64_t word = ~page(first / page_bits).words[first % page_bits / 64];
    for (; word != 0; word &= word - 1) {
      const Index row = first + __builtin_ctzll(word);
      if (row >= begin && row < end) rows.push_back(static_cast<std::uint32_t>(row - begin));
    }
  }
  return rows;
}

}  // namespace linucb::detail
