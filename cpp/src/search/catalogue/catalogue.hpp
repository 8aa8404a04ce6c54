#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/interleaved.hpp"
#include "search/catalogue/segment.hpp"

namespace linucb::detail {

using SharedSegment = std::shared_ptr<const Segment>;

// What an ArmSet is: segments in the order of their rows, and the rows that are retired. Catalogues
// that descend from one another share both. All segments but the last shrink geometrically, so
// there are O(log K) of them, and a row is copied O(log K) times as the catalogue grows.
struct Catalogue {
  Index size() const { return segments.back()->first + segments.back()->size(); }
  Index dim() const { return segments[0]->features.cols; }
  bool is_single() const { return segments[0]->features.values.single; }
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
