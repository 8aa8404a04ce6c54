#pragma once

#include <optional>
#include <vector>

#include "arms/catalogue.hpp"
#include "base/interrupt.hpp"
#include "policy/request.hpp"

namespace linucb::detail {

// Labels, or numbers of members or rows, as a caller gave them.
struct LabelList {
  std::vector<Index> integers;  // the labels, if all fit
  std::vector<Label> mixed;     // the labels, if any is a string or a LargeInteger

  Index size() const { return length(integers) + length(mixed); }
  // Returns visit(label number i).
  template <class Visit>
  auto with(Index i, const Visit& visit) const {
    return mixed.empty() ? visit(Label(std::int64_t{integers[i]})) : visit(mixed[i]);
  }
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (Index i = 0; i < size(); ++i) {
      poll_at_row(i);
      with(i, visit);
    }
  }
};

// The arms of `among` or `exclude`: one list, or with `starts` one for each decision, as in Filter.
struct LabelLists {
  LabelList labels;
  std::vector<Index> starts{};
  bool are_positions = false;  // and not labels
};

// The parts of a request that name arms, with room for their positions.
struct NamedParts {
  struct Lists : LabelLists {
    std::vector<Index> positions{}, kept_starts{};
  };
  struct Offsets {
    LabelList arms;
    std::vector<double> values;
    std::vector<Index> positions;
    std::vector<double> sorted_values;
  };

  std::optional<Lists> among, exclude;
  std::optional<Offsets> offset;
  std::optional<Label> fill;
};

// The labels of some chosen arms, for a caller that makes an array of them.
struct LabelTable {
  std::vector<Label> labels;
  LabelKinds::Array array;      // that could hold the label of any arm
  bool is_of_all_arms = false;  // by position; or else the labels are the chosen ones, in turn
};

// What a call knows its arms by: a policy's labels, a set's IDs, or else their positions. It
// borrows the first two.
class ArmNames {
 public:
  explicit ArmNames(const Labels& labels) : labels_(&labels) {}
  explicit ArmNames(const ArmSet* set)
      : set_(set != nullptr && set->catalogue()->has_ids() ? set->catalogue().get() : nullptr) {}

  bool are_positions() const { return labels_ == nullptr && set_ == nullptr; }
  const Label& operator[](Index i) const {
    return set_ != nullptr ? set_->id_at(i) : (*labels_)[i];
  }

  // These throw UnknownLabel. `name` is what an error calls the argument.
  Index position(const Label& label, const char* name) const;
  // The result lies in `labels` or in `space`.
  Span<const Index> positions(const LabelList& labels, const char* name,
                              std::vector<Index>& space) const;
  // For a set. An ID that it lacks gets −1.
  void find_excluded(const LabelList& ids, std::vector<Index>& out) const;
  // Gives the request the positions of these parts. A set's `exclude` may hold IDs that it lacks.
  void resolve(NamedParts& parts, Request& request) const;

  // Replaces each position by its label, if all labels fit in an Index; and else returns a table of
  // labels. The position after the last arm stands for `fill`.
  std::optional<LabelTable> label(Span<Index> positions, const std::optional<Label>& fill) const;

 private:
  Index size() const { return set_ != nullptr ? set_->size() : labels_->size(); }
  void resolve_exclude(NamedParts::Lists& lists, Filter& filter) const;
  void resolve_offsets(NamedParts::Offsets& offsets, Request& request) const;

  const Labels* labels_ = nullptr;
  const Catalogue* set_ = nullptr;
};

}  // namespace linucb::detail
