#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "linucb/detail/vacancies.hpp"

namespace linucb {

// An integer from 2⁶³ to 2⁶⁴ − 1, such as a hashed ID.
enum class LargeInteger : std::uint64_t {};

// The name of an arm.
using Label = std::variant<std::int64_t, std::string, LargeInteger>;

// The error that no arm has a given label.
struct UnknownLabel : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

namespace detail {

class LabelledPolicy;

// A label as a message shows it.
std::string shown(const Label& label);

// Python gets string labels in an array of one width, unless the longest exceeds both this many
// characters and four times their mean length.
constexpr Index max_padded_label = 256;

// A count of some labels by their kind, which tells what array can hold them all.
class LabelKinds {
 public:
  struct Array {
    enum class Of : std::uint8_t { int64, uint64, strings, objects } of;
    Index width = 0;  // of the strings, in characters
  };

  // The number of labels of this label's kind. Only the first call for a kind allocates.
  Index& operator[](const Label& label) { return counts_[kind_of(label)]; }
  // Whether any label that is counted has this label's type: a string, or an integer.
  bool has_type_of(const Label& label) const;
  // The first kind of array that holds each label whole, and `extra` too.
  Array array(const std::optional<Label>& extra) const;

 private:
  // A string's length in characters, or one of the markers below. An array of strings of one width
  // pads them with NULs, so it cannot hold one that ends in a NUL.
  static Index kind_of(const Label& label);
  static constexpr Index ends_in_nul = -1, negative_integer = -2, small_integer = -3,
                         large_integer = -4;

  std::map<Index, Index> counts_;  // a count may be 0
};

}  // namespace detail

// The labels of a policy's arms, in the order in which they were added. Policies take and return
// positions in that order. Adding or removing one label takes O(1), amortised.
class Labels {
 public:
  // The labels 0, ..., count − 1.
  Labels(Index count = 0);
  // Throws if a label is repeated.
  Labels(const std::vector<Label>& labels);

  Index size() const { return static_cast<Index>(labels_.size()) - vacancies_.size(); }
  const Label& operator[](Index position) const { return labels_[vacancies_.slot_at(position)]; }
  std::vector<Label> list() const;
  bool contains(const Label& label) const { return slots_.count(label) != 0; }
  // A label's position. If there is no such label, `find` gives none and `position` throws
  // UnknownLabel.
  std::optional<Index> find(const Label& label) const;
  Index position(const Label& label) const;
  const detail::LabelKinds& kinds() const { return kinds_; }

  // Appends a label, or throws if it is there already.
  void add(const Label& label);
  // Later labels move up by one. Removing the label that was just added cannot fail.
  void remove(Index position);

 private:
  friend class detail::LabelledPolicy;

  Index slot_of(const Label& label) const;  // or −1

  std::vector<Label> labels_;  // by slot
  std::unordered_map<Label, Index> slots_;
  detail::Vacancies vacancies_;
  detail::LabelKinds kinds_;
};

}  // namespace linucb
