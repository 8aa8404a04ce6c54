#include <algorithm>
#include <cstring>

#include "arms/segment.hpp"
#include "linucb/detail/random.hpp"

namespace linucb::detail {
namespace {

// An open-addressed table of rows. A slot holds a row number plus one, under as many bits of the
// row's hash as fit. A row that finds no place in `probes` slots is not stored.
class RowTable {
 public:
  explicit RowTable(const MatrixView& rows) : rows_(rows), slots_(rows.rows * 3 / 2 + probes, 0) {
    while (row_bits_ < rows.rows) row_bits_ = 2 * row_bits_ + 1;
  }

  void prefetch(std::uint64_t hash) const { __builtin_prefetch(&slots_[home(hash)]); }

  // Stores row i, and returns the equal row that it replaces, or 0.
  std::uint32_t replace(Index i, std::uint64_t hash) {
    const std::uint32_t tag = static_cast<std::uint32_t>(hash) & ~row_bits_;
    for (std::uint32_t& slot : Span<std::uint32_t>(&slots_[home(hash)], probes)) {
      const std::uint32_t old = slot & row_bits_;
      if (old != 0 && !((slot & ~row_bits_) == tag && equal(i, old - 1))) continue;
      slot = tag | static_cast<std::uint32_t>(i + 1);
      return old != 0 ? old - 1 : 0;
    }
    return 0;
  }

 private:
  static constexpr Index probes = 16;

  std::size_t home(std::uint64_t hash) const {
    return ((hash >> 32U) * static_cast<std::uint64_t>(rows_.rows * 3 / 2)) >> 32U;
  }
  bool equal(Index a, Index b) const {
    return std::memcmp(rows_.row(a).values.data, rows_.row(b).values.data, row_bytes(rows_)) == 0;
  }

  const MatrixView& rows_;
  Buffer<std::uint32_t> slots_;
  std::uint32_t row_bits_ = 1;
};

}  // namespace

// The rows are hashed by a random projection. They are stored from the last to the first, so that
// each finds the next row of its chain in the table.
Duplicates::Duplicates(const MatrixView& features) {
  std::vector<double> direction(features.cols);
  Random{}.fill_normal(direction);
  RowTable table(features);
  std::vector<bool> repeats(features.rows);
  double projections[block_rows];
  std::uint64_t hashes[block_rows];
  for (Index end = features.rows; end > 0; end -= block_rows) {
    const Index first = std::max<Index>(0, end - block_rows);
    const Rows block{features, first, end - first};
    kernels().dots(block, direction.data(), 0, projections);
    std::memcpy(hashes, projections, block.count * sizeof(double));
    for (Index i = 0; i < block.count; ++i) {
      hashes[i] = Random::mix(hashes[i]);
      table.prefetch(hashes[i]);
    }
    for (Index i = block.count - 1; i >= 0; --i) {
      const std::uint32_t later = table.replace(block[i], hashes[i]);
      if (later == 0) continue;
      next.resize(features.rows, 0);
      next[block[i]] = later;
      repeats[later] = true;
    }
  }
  if (next.empty()) return;
  firsts.reserve(features.rows - std::count(repeats.begin(), repeats.end(), true));
  for (std::uint32_t i = 0; i < features.rows; ++i) {
    if (!repeats[i]) firsts.push_back(i);
  }
}

}  // namespace linucb::detail
