#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "arms/retired.hpp"
#include "arms/segment.hpp"
#include "model/interleaved.hpp"

namespace linucb::detail {

using SharedSegment = std::shared_ptr<const Segment>;

// What an ArmSet is: segments in the order of their rows, and the rows that are retired. Catalogues
// that descend from one another share both. Segments of like size are merged as it grows, so there
// are O(log K) of them, and a row is copied O(log K) times.
struct Catalogue {
  Index size() const { return segments.back()->end(); }
  Index dim() const { return segments[0]->features.cols; }
  bool is_float32() const { return segments[0]->features.values.is_float32; }
  bool has_changed() const { return retired || segments.size() > 1; }
  // The rows that the next extension must copy, to merge their segments.
  Index rows_to_merge() const;
  // Copies of the rows with these numbers, row-major.
  void gather(Span<const Index> rows, void* out) const;

  std::vector<SharedSegment> segments;     // at least one
  std::shared_ptr<const Retired> retired;  // null if none is

  // For a small catalogue that has not changed.
  std::vector<double> packing{};  // the memory of `packed`
  std::optional<PackedArms> packed{};

  // The rows of several segments as one matrix, once ArmSet::features has been asked for it.
  struct Stacked {
    Buffer<char> storage;
    MatrixView features;
  };
  mutable std::shared_ptr<const Stacked> stacked{};
};

}  // namespace linucb::detail
