#include "score/mask.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/sparse.hpp"
#include "base/threads.hpp"
#include "kernels/costs.hpp"

namespace linucb::detail {
namespace {

// Flags are read as bytes, since NumPy's booleans need not be 0 or 1.
const std::uint8_t* bytes_of(Span<const bool> flags) {
  return reinterpret_cast<const std::uint8_t*>(flags.data);
}

}  // namespace

Index count_flags(Span<const bool> flags, Index most) {
  constexpr Index block = 240;  // flags; their count fits in a byte, so the loop is vectorised
  const std::uint8_t* bytes = bytes_of(flags);
  Index count = 0;
  for (Index first = 0; first < flags.size && count <= most; first += block) {
    std::uint8_t set = 0;
    for (Index i = first; i < std::min(first + block, flags.size); ++i) set += bytes[i] != 0;
    count += set;
  }
  return count;
}

// At most `count` flags are listed, as another thread may have set more since they were counted.
Listed::Listed(const Filter& filter, Index count)
    : positions_(filter.among ? filter.among->size : count) {
  if (filter.among) {
    for (const Index arm : *filter.among) positions_[size_++] = static_cast<std::uint32_t>(arm);
    return;
  }
  const Span<const bool> flags = filter.available;
  const std::uint8_t* bytes = bytes_of(flags);
  for (Index first = 0; first < flags.size && size_ < count; first += 8) {
    std::uint64_t word = 1;
    if (first + 8 <= flags.size) std::memcpy(&word, bytes + first, 8);
    if (word == 0) continue;
    for (Index i = first; i < std::min(first + 8, flags.size) && size_ < count; ++i) {
      positions_[size_] = static_cast<std::uint32_t>(i);
      size_ += bytes[i] != 0;
    }
  }
}

double safety_cost(const MatrixView& rows) {
  return rows.col_stride == 1 ? dot_cost(rows.cols) : static_cast<double>(4 * rows.cols);
}

bool are_safe(const MatrixView& rows) {
  const auto is_safe = [](double square) { return square < limit::safe_norm * limit::safe_norm; };
  std::atomic<bool> safe{true};
  const Index blocks = (rows.rows + block_rows - 1) / block_rows;
  parallel_for(blocks, block_rows * safety_cost(rows), [&](Index block) {
    const Rows some{rows, block * block_rows, std::min(block_rows, rows.rows - block * block_rows)};
    double squares[block_rows];
    if (rows.col_stride == 1) {
      squared_norms(some, squares);
    } else {
      const RowReader reader(rows);
      for (Index i = 0; i < some.count; ++i) squares[i] = squared_norm(reader(some[i]));
    }
    if (!std::all_of(squares, squares + some.count, is_safe)) safe = false;
  });
  return safe;
}

}  // namespace linucb::detail
