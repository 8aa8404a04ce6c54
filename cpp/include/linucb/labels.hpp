#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "linucb/view.hpp"

namespace linucb {

namespace detail {
class Roster;
}

using Label = std::variant<std::int64_t, std::string>;

struct UnknownLabel : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// The names of a policy's arms, in order of insertion. Policies take and return positions.
class Labels {
 public:
  // 0, ..., count − 1.
  Labels(Index count = 0);
  Labels(const std::vector<Label>& labels);

  Index size() const { return static_cast<Index>(labels_.size()); }
  const Label& operator[](Index position) const { return labels_[position]; }
  const std::vector<Label>& list() const { return labels_; }
  bool contains(const Label& label) const { return positions_.count(label) != 0; }
  // Throws UnknownLabel.
  Index position(const Label& label) const;

  void add(const Label& label);
  void remove(Index position);

 private:
  friend class detail::Roster;

  // Frees a label, but keeps its position until `erase`, which takes them in increasing order.
  void vacate(Index position) noexcept;
  void erase(Span<const Index> vacant) noexcept;

  std::vector<Label> labels_;
  std::unordered_map<Label, Index> positions_;
};

}  // namespace linucb
