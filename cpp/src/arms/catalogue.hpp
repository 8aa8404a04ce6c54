#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "arms/numbering.hpp"
#include "arms/segment.hpp"
#include "model/interleaved.hpp"

namespace linucb::detail {

using SharedSegment = std::shared_ptr<const Segment>;

// What an ArmSet is: segments in the order of their rows, and the rows that are retired. Catalogues
// that descend from one another share both. Segments of like size are merged as it grows, so there
// are O(log K) of them, and a row is copied O(log K) times.
//
// At most half of the rows that it searches are retired. A catalogue with IDs drops the others for
// good. One without keeps them to be read, in thinned segments.
struct Catalogue {
  // With `ids`, one for each row.
  static std::shared_ptr<const Catalogue> of(const MatrixView& features,
                                             std::optional<std::vector<Label>> ids = {});
  // These rows come last. With `ids`, any earlier row that has one of them is retired.
  std::shared_ptr<const Catalogue> extended(const MatrixView& features,
                                            std::optional<std::vector<Label>> ids = {}) const;
  std::shared_ptr<const Catalogue> without(Span<const Index> positions) const;

  Index rows() const { return segments.back()->end(); }
  Index live() const { return rows() - (retired ? retired->count() : 0); }
  Index searched() const;  // the live rows, and the retired ones that no thinning has left out
  Index size() const { return has_ids() ? live() : rows(); }  // the number of positions
  Index dim() const { return segments[0]->rows.cols; }
  bool is_float32() const { return segments[0]->rows.values.is_float32; }
  bool has_ids() const { return id_kinds.has_value(); }
  bool has_changed() const { return retired || segments.size() > 1; }
  // Whether the first segment has a row for each position, and no other.
  bool is_contiguous() const { return segments.size() == 1 && size() == rows(); }
  // At least the rows that a change of `count` rows must copy, to merge or thin their segments.
  Index rows_to_copy(Index count) const;

  // Of all the rows, and of those that are searched in one segment.
  Numbering numbering() const { return {0, rows(), retired.get(), has_ids() && retired}; }
  Numbering numbering(const Segment& segment) const {
    return {segment.first, segment.end(), retired.get(), has_ids() && retired,
            segment.is_thinned() ? &segment.picks : nullptr};
  }

  VectorView row_at(Index position) const;
  const Label& id_at(Index position) const;
  std::optional<Index> position_of(const Label& id, std::uint64_t hash) const;  // Ids::hash
  // Copies of the rows at these positions, row-major.
  void gather(Span<const Index> positions, void* out) const;
  // The rows of all positions as one matrix, in `storage`.
  MatrixView stack(Buffer<char>& storage) const;

  std::vector<SharedSegment> segments;     // at least one
  std::shared_ptr<const Retired> retired;  // null if none is
  std::optional<LabelKinds> id_kinds{};    // of the live rows' IDs

  // For a small catalogue that has not changed.
  std::vector<double> packing{};  // the memory of `packed`
  std::optional<PackedArms> packed{};

  // The rows of several segments as one matrix, once ArmSet::features has been asked for it.
  struct Stacked {
    Buffer<char> storage;
    MatrixView features;
  };
  mutable std::shared_ptr<const Stacked> stacked{};
  // The same arms with no retired row in the search, once a change has needed that.
  mutable std::shared_ptr<const Catalogue> tidied{};
};

}  // namespace linucb::detail
