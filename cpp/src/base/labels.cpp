#include "linucb/labels.hpp"

#include <algorithm>
#include <limits>

#include "base/errors.hpp"
#include "base/memory.hpp"

namespace linucb {
namespace detail {

std::string shown(const Label& label) {
  if (const auto* text = std::get_if<std::string>(&label)) return "'" + *text + "'";
  if (const auto* number = std::get_if<std::int64_t>(&label)) return std::to_string(*number);
  return std::to_string(static_cast<std::uint64_t>(std::get<LargeInteger>(label)));
}

Index LabelKinds::kind_of(const Label& label) {
  if (const auto* number = std::get_if<std::int64_t>(&label)) {
    return *number < 0 ? negative_integer : small_integer;
  }
  const auto* text = std::get_if<std::string>(&label);
  if (text == nullptr) return large_integer;
  if (!text->empty() && text->back() == '\0') return ends_in_nul;
  const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };  // in UTF-8
  return std::count_if(text->begin(), text->end(), starts_character);
}

bool LabelKinds::has_type_of(const Label& label) const {
  const bool is_string = std::holds_alternative<std::string>(label);
  return std::any_of(counts_.begin(), counts_.end(), [&](const auto& entry) {
    return entry.second > 0 && (entry.first >= ends_in_nul) == is_string;
  });
}

LabelKinds::Array LabelKinds::array(const std::optional<Label>& extra) const {
  Index least = std::numeric_limits<Index>::max();
  Index most = std::numeric_limits<Index>::min();
  const auto note = [&](Index kind) {
    least = std::min(least, kind);
    most = std::max(most, kind);
  };
  Index labels = 0;
  Index characters = 0;
  for (const auto& [kind, count] : counts_) {
    if (count > 0) note(kind);
    labels += count;
    characters += kind * count;
  }
  if (extra) note(kind_of(*extra));
  // The kinds are ordered: large_integer < small_integer < negative_integer < ends_in_nul < 0.
  if (least >= small_integer && most <= negative_integer) return {Array::Of::int64};
  if (most <= small_integer) return {Array::Of::uint64};
  const bool is_wasteful = most > max_padded_label && most * labels > 4 * characters;
  if (least < 0 || labels == 0 || is_wasteful) return {Array::Of::objects};
  return {Array::Of::strings, std::max<Index>(1, most)};
}

}  // namespace detail

using detail::shown;

Labels::Labels(Index count) {
  if (count < 0) detail::fail("arms must be a count of at least 0, got ", count);
  constexpr double arm_bytes = 500;  // roughly what an arm takes, apart from its model's numbers
  detail::require_memory("the arms", arm_bytes * static_cast<double>(count));
  labels_.reserve(count);
  slots_.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) add(i);
}

Labels::Labels(const std::vector<Label>& labels) {
  labels_.reserve(labels.size());
  slots_.reserve(labels.size());
  for (const Label& label : labels) add(label);
}

std::vector<Label> Labels::list() const {
  std::vector<Label> all = labels_;
  detail::erase_at(all, vacancies_.slots());
  return all;
}

Index Labels::slot_of(const Label& label) const {
  // The labels 0, 1, 2, ... are usually their own slots, and then need no hashing.
  const auto* number = std::get_if<std::int64_t>(&label);
  const bool is_own_slot = number != nullptr && *number >= 0 && *number < detail::length(labels_) &&
                           labels_[*number] == label;
  if (is_own_slot) return *number;
  const auto found = slots_.find(label);
  return found != slots_.end() ? found->second : -1;
}

std::optional<Index> Labels::find(const Label& label) const {
  const Index slot = slot_of(label);
  return slot >= 0 ? std::optional(vacancies_.position_of(slot)) : std::nullopt;
}

Index Labels::position(const Label& label) const {
  const Index slot = slot_of(label);
  if (slot < 0) detail::fail<UnknownLabel>("there is no arm ", shown(label));
  return vacancies_.position_of(slot);
}

void Labels::add(const Label& label) {
  Label copy = label;
  Index& of_its_kind = kinds_[label];
  detail::make_room(labels_, 1);
  if (!slots_.emplace(label, detail::length(labels_)).second) {
    detail::fail("arms must be distinct, but ", shown(label), " is there already");
  }
  labels_.push_back(std::move(copy));
  ++of_its_kind;
}

void Labels::remove(Index position) {
  const Index slot = vacancies_.slot_at(position);
  const bool is_last = slot == detail::length(labels_) - 1;
  if (!is_last) vacancies_.add(slot);
  --kinds_[labels_[slot]];
  slots_.erase(labels_[slot]);
  labels_[slot] = std::int64_t{-1};  // so that `slot_of` cannot take it for its own slot
  if (is_last) labels_.pop_back();
  if (is_last || !vacancies_.are_many_of(detail::length(labels_))) return;
  detail::erase_at(labels_, vacancies_.slots());
  for (auto& [label, at] : slots_) at = vacancies_.position_of(at);
  vacancies_.clear();
}

}  // namespace linucb
