#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "linucb/detail/vacancies.hpp"

namespace linucb {

namespace detail {
class LabelledPolicy;
}

// An integer from 2⁶³ to 2⁶⁴ − 1, such as a hashed ID.
enum class LargeInteger : std::uint64_t {};

using Label = std::variant<std::int64_t, std::string, LargeInteger>;

struct UnknownLabel : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// The map between IDs and positions: the names of a policy's arms, in order of insertion. Policies
// take and return positions. Adding or removing one label takes O(1), amortised.
class Labels {
 public:
  // 0, ..., count − 1.
  Labels(Index count = 0);
  Labels(const std::vector<Label>& labels);

  Index size() const { return static_cast<Index>(labels_.size()) - vacancies_.size(); }
  const Label& operator[](Index position) const { return labels_[vacancies_.slot_at(position)]; }
  std::vector<Label> list() const;
  bool contains(const Label& label) const { return slots_.count(label) != 0; }
  // Throws UnknownLabel.
  Index position(const Label& label) const;

  void add(const Label& label);
  // Removing the label that was just added cannot fail.
  void remove(Index position);

 private:
  friend class detail::LabelledPolicy;

  // A string's length in characters, or one of the markers below. An array of strings of one width
  // pads them with NULs, so it cannot hold one that ends in a NUL.
  static Index width_of(const Label& label);
  static constexpr Index ends_in_nul = -1, negative_integer = -2, small_integer = -3,
                         large_integer = -4;

  std::vector<Label> labels_;  // by slot
  std::unordered_map<Label, Index> slots_;
  detail::Vacancies vacancies_;
  std::map<Index, Index> widths_;  // the number of labels of each width; a count may be 0
};

}  // namespace linucb
