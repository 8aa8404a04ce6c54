#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "arms/codes.hpp"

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

// Consecutive rows of a catalogue, with what is known of them whatever the policy. It counts its
// own rows from 0. Once it is made, only `merged` changes.
struct Segment {
  // The rows of `parts`, one below another, in float32 if `is_float32`. Only the first part may
  // hold a row that is not finite, which is an error.
  Segment(Index first_row, Span<const MatrixView> parts, bool is_float32);

  // A smaller segment is always scanned, so it gets no codes and no list of duplicates.
  static constexpr Index min_searched = 32;

  Index size() const { return features.rows; }
  Index end() const { return first + size(); }
  // The rows that do not repeat an earlier one.
  Rows distinct() const {
    const Buffer<std::uint32_t>& firsts = duplicates.firsts;
    return firsts.empty() ? Rows{features, 0, size()}
                          : Rows{features, 0, length(firsts), firsts.data()};
  }
  // out[i] = ‖x‖ for row i.
  void measure(const Rows& rows, double* out) const;

  Index first;  // the catalogue's number for its row 0
  Buffer<char> storage;
  MatrixView features;
  double max_norm = 0;  // max ‖x‖
  Duplicates duplicates;
  std::vector<double> centre;  // as `find_centre` gives it; empty if the segment is always scanned

  std::optional<Codes> codes;
  Buffer<double> norms;  // ‖x‖ for each row, if there are codes

  // This segment, merged with some before it. Sets that branch from one share that work.
  mutable std::shared_ptr<const Segment> merged;
};

// Copies matrices of one width, one below another, and returns the row-major result.
MatrixView stack(Span<const MatrixView> parts, bool is_float32, Buffer<char>& storage);

}  // namespace linucb::detail
