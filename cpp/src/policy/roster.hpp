#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/memory.hpp"
#include "linucb/labels.hpp"

namespace linucb::detail {

// The arms of a policy. Each has a position, which users see, and a slot, where its model is.
//
// Removing an arm only leaves its slot vacant. All the vacancies are closed in one pass, when there
// are many or when a call visits every arm anyway. Then the positions are the slots again.
class Roster {
 public:
  Roster(Labels labels);

  Index size() const { return labels_.size() - length(vacancies_); }
  const Label& operator[](Index position) const { return labels_[slot_at(position)]; }
  bool contains(const Label& label) const { return labels_.contains(label); }
  // These two throw UnknownLabel.
  Index slot(const Label& label) const { return labels_.position(label); }
  Index position(const Label& label) const;
  Index slot_at(Index position) const;
  const Labels& labels() const { return labels_; }  // if there is no vacancy

  bool has_strings() const { return strings_ > 0; }
  // The characters in the longest label, if an array of strings of that width holds every label
  // whole and without much waste. `extra` counts as a label too.
  std::optional<Index> common_width(const std::optional<Label>& extra) const;

  // All or nothing. It ends with `poll_before_change`.
  void add(Span<const Label> labels);
  void vacate(Index slot);
  const std::vector<Index>& vacancies() const { return vacancies_; }  // increasing
  void close_up() noexcept;

 private:
  void count(const Label& label);
  void uncount(const Label& label) noexcept;

  Labels labels_;  // by slot
  std::vector<Index> vacancies_;
  // Of the labels that are strings: how many, their characters, and how many have each length.
  Index strings_ = 0, characters_ = 0;
  std::map<Index, Index> lengths_;
};

}  // namespace linucb::detail
