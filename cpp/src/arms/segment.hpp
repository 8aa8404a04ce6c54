#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "arms/codes.hpp"
#include "arms/ids.hpp"

namespace linucb::detail {

// Rows that are equal to an earlier one. A missed duplicate costs time, never an answer.
struct Duplicates {
  Duplicates() = default;
  explicit Duplicates(const MatrixView& features);

  // The next row that is equal to this one, or 0.
  std::uint32_t after(std::uint32_t row) const { return next.empty() ? 0 : next[row]; }

  // Both are empty if all rows differ.
  Buffer<std::uint32_t> next;
  Buffer<std::uint32_t> firsts;  // the rows that are not the next of another
};

// Consecutive rows of a catalogue, with what a search knows of them whatever the policy. A thinned
// segment leaves rows that are retired out of the search, and keeps them only to be read. Once a
// segment is made, only `merged` and its panels change.
struct Segment {
  // The rows of `parts`, one below another, in float32 if `is_float32`. Only the last part may
  // hold a row that is not finite, which is an error.
  Segment(Index first_row, Span<const MatrixView> parts, bool is_float32, Ids row_ids = {});
  // A thinned segment, which shares the rows of `whole`. `kept` are counted from its first.
  Segment(const Segment& whole, Buffer<std::uint32_t> kept);

  // A smaller segment is always scanned, so it gets no codes and no list of duplicates.
  static constexpr Index min_searched = 32;

  Index end() const { return first + rows.rows; }

  Index first;  // the catalogue's number for its row 0
  std::shared_ptr<Buffer<char>> storage = std::make_shared<Buffer<char>>();
  MatrixView rows;
  Ids ids;  // empty unless the catalogue has them

  // All that follows is of the rows that are searched, which are counted from 0.

  Index size() const { return features.rows; }
  bool is_thinned() const { return size() < rows.rows; }
  // The catalogue's number for one of them.
  Index row_of(Index i) const { return first + (is_thinned() ? picks[i] : i); }
  // The rows that do not repeat an earlier one.
  Rows distinct() const {
    const Buffer<std::uint32_t>& firsts = duplicates.firsts;
    return firsts.empty() ? Rows{features, 0, size()}
                          : Rows{features, 0, length(firsts), firsts.data()};
  }
  // out[i] = ‖x‖ for row i.
  void measure(const Rows& some, double* out) const;

  Buffer<std::uint32_t> picks;  // which of `rows` they are, if it is thinned
  Buffer<char> copies;          // their memory, in that case
  MatrixView features;
  double max_norm = 0;  // max ‖x‖
  Duplicates duplicates;
  std::vector<double> centre;  // as `find_centre` gives it; empty if the segment is always scanned

  std::optional<Codes> codes;
  Buffer<double> norms;  // ‖x‖ for each row, if there are codes
  // Rows that are too narrow for `codes` have theirs in panels, which serve a search by the means
  // alone. They are made once they would have paid, if they can be. Until then this is null.
  const Codes* code_panels() const;

  // This segment, merged with some before it. Sets that branch from one share that work.
  mutable std::shared_ptr<const Segment> merged;

 private:
  // Fills in what is known of `features`. An error names the row of `given` that is not finite.
  void prepare(const MatrixView& given);

  mutable std::atomic<Index> panel_asks_{0};
  mutable std::atomic<const Codes*> panels_{nullptr};
  mutable std::unique_ptr<const Codes> owned_panels_;  // set by the thread that set `panels_`
};

}  // namespace linucb::detail
