#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "arms/segment.hpp"
#include "model/interleaved.hpp"

namespace linucb::detail {

using SharedSegment = std::shared_ptr<const Segment>;

// What an ArmSet is: segments in the order of their rows, and the rows that are retired. Catalogues
// that descend from one another share both. Segments of like size are merged as it grows, so there
// are O(log K) of them, and a row is copied O(log K) times.
//
// At most half of the rows that are searched are retired. To keep that so, a catalogue is
// compacted. One with IDs then drops its retired rows for good. One without IDs must keep its row
// numbers, so its segments are thinned: they keep the retired rows, but do not search them.
struct Catalogue {
  // `ids`, if given, has an ID for each row.
  static std::shared_ptr<const Catalogue> of(const MatrixView& features,
                                             std::optional<std::vector<Label>> ids = {});
  // Appends rows. With `ids`, any earlier row that has one of those IDs is retired.
  std::shared_ptr<const Catalogue> extended(const MatrixView& features,
                                            std::optional<std::vector<Label>> ids = {}) const;
  // Retires the rows at these positions.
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
  // Roughly how many rows it takes copying to add or retire `count`, with merging and compacting.
  Index rows_to_copy(Index count) const;

  // The numbering of all the rows, and that of the rows that are searched in one segment.
  Numbering numbering() const { return {0, rows(), retired.get(), has_ids() && retired}; }
  Numbering numbering(const Segment& segment) const {
    return segment.numbering(retired.get(), has_ids() && retired);
  }

  VectorView row_at(Index position) const;
  const Label& id_at(Index position) const;
  // Nothing if no live row has the ID. `hash` is Ids::hash(id).
  std::optional<Index> position_of(const Label& id, std::uint64_t hash) const;
  // Copies the rows at these positions, row-major and in their own precision.
  void gather(Span<const Index> positions, void* out) const;
  // The rows of all positions as one matrix. Unless `is_contiguous`, the first call makes a copy.
  const MatrixView& features() const;

  std::vector<SharedSegment> segments;     // at least one
  std::shared_ptr<const Retired> retired;  // null if none is
  std::optional<LabelKinds> id_kinds{};    // counts the live rows' IDs; empty without IDs

  // The rows again, as small rounds read them. Only a small catalogue that `of` has made has them.
  std::vector<double> packing{};  // the memory of `packed`
  std::optional<PackedArms> packed{};

  // The copy that `features` makes.
  struct Stacked {
    Buffer<char> storage;
    MatrixView features;
  };
  mutable std::shared_ptr<const Stacked> stacked{};
  // This catalogue compacted, once a change has needed that.
  mutable std::shared_ptr<const Catalogue> compacted{};
};

}  // namespace linucb::detail
