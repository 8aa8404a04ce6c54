#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "arms/codes.hpp"
#include "arms/ids.hpp"
#include "arms/numbering.hpp"

namespace linucb::detail {

// The bytes of one row of a dense matrix.
inline Index row_bytes(const MatrixView& rows) {
  return rows.cols * (rows.values.is_float32 ? 4 : 8);
}

// Chains of equal rows, each in increasing order. A search scores only the first row of a chain. A
// duplicate that is missed costs time, and never changes an answer.
struct Duplicates {
  Duplicates() = default;
  explicit Duplicates(const MatrixView& features);

  // The next row of this one's chain, or 0.
  std::uint32_t after(std::uint32_t row) const { return next.empty() ? 0 : next[row]; }

  // Both are empty if all rows differ.
  Buffer<std::uint32_t> next;    // `after`, for each row
  Buffer<std::uint32_t> firsts;  // the first row of each chain
};

// Consecutive rows of a catalogue, with what a search knows of them whatever the policy. A thinned
// segment leaves retired rows out of the search, but still holds them, since users can read them.
// Once a segment is made, only `merged` and its panels change.
struct Segment {
  // The rows of `parts`, one below another, in float32 if `is_float32`. Only the last part may
  // hold a row that is not finite, which is an error.
  Segment(Index first_row, Span<const MatrixView> parts, bool is_float32, Ids row_ids = {});
  // A thinned segment, which shares the rows of `whole`. It searches only those in `kept`.
  Segment(const Segment& whole, Buffer<std::uint32_t> kept);

  // A smaller segment is always scanned, so it gets no codes and no list of duplicates.
  static constexpr Index min_searched = 32;

  Index end() const { return first + rows.rows; }

  Index first;  // the catalogue's number for its row 0
  std::shared_ptr<Buffer<char>> storage = std::make_shared<Buffer<char>>();
  MatrixView rows;
  Ids ids;  // empty unless the catalogue has them

  // All that follows concerns the rows that are searched, which are counted from 0.

  Index size() const { return features.rows; }
  bool is_thinned() const { return size() < rows.rows; }
  // Which arms the searched rows stand for. The arguments are Numbering's fields.
  Numbering numbering(const Retired* retired, bool skips_retired) const {
    return {first, end(), retired, skips_retired, is_thinned() ? &picks : nullptr};
  }
  // The rows that do not repeat an earlier one.
  Rows distinct() const {
    const Buffer<std::uint32_t>& firsts = duplicates.firsts;
    return firsts.empty() ? Rows{features, 0, size()}
                          : Rows{features, 0, length(firsts), firsts.data()};
  }
  // out[i] = ‖x‖ for row i of `some`.
  void measure(const Rows& some, double* out) const;

  Buffer<std::uint32_t> picks;  // if it is thinned: which of `rows` are searched
  Buffer<char> copies;          // if it is thinned: the memory of `features`
  MatrixView features;          // the rows that are searched
  double max_norm = 0;          // max ‖x‖
  Duplicates duplicates;
  std::vector<double> centre;  // as `find_centre` gives it; empty if the segment is always scanned

  std::optional<Codes> codes;
  Buffer<double> norms;  // ‖x‖ for each row, if there are codes
  // Codes in panels, for rows that are too narrow for `codes`. They serve only a search for the
  // highest means. This returns null until so many calls have asked that making them pays.
  const Codes* code_panels() const;

  // A cache of this segment merged with some before it, for all the sets that hold it.
  mutable std::shared_ptr<const Segment> merged;

 private:
  // Computes the norms, duplicates, centre and codes. An error names a bad row of `given`.
  void prepare(const MatrixView& given);

  mutable std::atomic<Index> panel_asks_{0};
  mutable std::atomic<const Codes*> panels_{nullptr};
  mutable std::unique_ptr<const Codes> owned_panels_;  // set by the thread that set `panels_`
};

}  // namespace linucb::detail
