#include "linucb/labels.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/memory.hpp"

namespace linucb {
namespace {

std::string shown(const Label& label) {
  if (const auto* text = std::get_if<std::string>(&label)) return "'" + *text + "'";
  return std::to_string(std::get<std::int64_t>(label));
}

}  // namespace

Labels::Labels(Index count) {
  if (count < 0) detail::fail("arms must be a count of at least 0, got ", count);
  detail::require_memory("the arms", detail::storage::label_bytes * static_cast<double>(count));
  labels_.reserve(count);
  positions_.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) {
    detail::poll(detail::label_cost);
    add(i);
  }
}

Labels::Labels(const std::vector<Label>& labels) {
  labels_.reserve(labels.size());
  positions_.reserve(labels.size());
  for (const Label& label : labels) {
    detail::poll(detail::label_cost);
    add(label);
  }
}

Index Labels::position(const Label& label) const {
  const auto* number = std::get_if<std::int64_t>(&label);
  if (number != nullptr && *number >= 0 && *number < size() && labels_[*number] == label) {
    return *number;
  }
  const auto found = positions_.find(label);
  if (found == positions_.end()) throw UnknownLabel("there is no arm " + shown(label));
  return found->second;
}

void Labels::add(const Label& label) {
  const auto [entry, added] = positions_.emplace(label, size());
  if (!added) detail::fail("arms must be distinct, but ", shown(label), " is there already");
  try {
    labels_.push_back(label);
  } catch (...) {
    positions_.erase(entry);
    throw;
  }
}

void Labels::remove(Index position) {
  vacate(position);
  erase({&position, 1});
}

// −1 is at no position, so the short cut in `position` passes it by.
void Labels::vacate(Index position) noexcept {  // NOLINT(*-exception-escape): none can be valueless
  positions_.erase(labels_[position]);
  labels_[position] = Label(std::int64_t{-1});
}

void Labels::erase(Span<const Index> vacant) noexcept {
  detail::erase_at(labels_, vacant);
  if (vacant.size == 0 || vacant[0] == size()) return;  // no other label has moved
  for (auto& [label, position] : positions_) {
    position -= std::lower_bound(vacant.begin(), vacant.end(), position) - vacant.begin();
  }
}

}  // namespace linucb
