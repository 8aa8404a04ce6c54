#pragma once

#include <optional>
#include <vector>

#include "api/labelled_request.hpp"
#include "arms/catalogue.hpp"

namespace linucb::detail {

// The labels of some chosen arms, for a caller that makes an array of them.
struct LabelTable {
  // Either the label of each chosen arm in turn, or that of every arm by position.
  std::vector<Label> labels;
  LabelKinds::Array array;  // a type of array that could hold the label of any arm
  bool is_of_all_arms = false;
};

// How a call knows its arms: by a policy's labels, by a set's IDs, or else by their positions. It
// borrows the labels or the set.
class ArmNames {
 public:
  explicit ArmNames(const Labels& labels) : labels_(&labels) {}
  explicit ArmNames(const ArmSet* set)
      : set_(set != nullptr && set->catalogue()->has_ids() ? set->catalogue().get() : nullptr) {}

  bool are_positions() const { return labels_ == nullptr && set_ == nullptr; }
  const Label& operator[](Index i) const {
    return set_ != nullptr ? set_->id_at(i) : (*labels_)[i];
  }

  // The position of one label, or of each in a list, which then holds the result. An unknown label
  // throws UnknownLabel. `name` is what an error calls the argument.
  Index position(const Label& label, const char* name) const;
  Span<const Index> positions(LabelList& labels, const char* name) const;
  // Fills `ids.positions` from a set's IDs. An ID that the set lacks gets −1.
  void find_excluded(LabelList& ids) const;
  // Fills in the request's filter and `fill`. For a set, `exclude` may hold unknown IDs.
  void resolve(LabelledRequest& labelled) const;

  // If every label fits in an Index, replaces each position by its label. Otherwise returns a table
  // of labels. The position after the last arm stands for `fill`.
  std::optional<LabelTable> label(Span<Index> positions, const std::optional<Label>& fill) const;

 private:
  Index size() const { return set_ != nullptr ? set_->size() : labels_->size(); }
  void resolve_exclude(LabelLists& lists, Filter& filter) const;
  void resolve_offsets(LabelledOffsets& offsets, Request& request) const;

  const Labels* labels_ = nullptr;
  const Catalogue* set_ = nullptr;
};

}  // namespace linucb::detail
