#include "policy/roster.hpp"

#include <algorithm>

namespace linucb::detail {
namespace {

// A string of fixed width is padded with NULs, so none holds a label that ends in one.
constexpr Index unfit = -1;

// In characters of UTF-8.
Index width_of(const std::string& text) {
  if (!text.empty() && text.back() == '\0') return unfit;
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

Roster::Roster(Labels labels) : labels_(std::move(labels)) {
  for (const Label& label : labels_.list()) count(label);
}

Index Roster::position(const Label& label) const {
  const Index at = slot(label);
  return at - (std::lower_bound(vacancies_.begin(), vacancies_.end(), at) - vacancies_.begin());
}

// Vacancy number j has vacancies_[j] − j arms before it.
Index Roster::slot_at(Index position) const {
  const auto is_before = [&](const Index& vacancy) {
    return vacancy - (&vacancy - vacancies_.data()) <= position;
  };
  return position + (std::partition_point(vacancies_.begin(), vacancies_.end(), is_before) -
                     vacancies_.begin());
}

std::optional<Index> Roster::common_width(const std::optional<Label>& extra) const {
  if (!has_strings() || strings_ < size() || lengths_.begin()->first == unfit) return std::nullopt;
  Index width = lengths_.rbegin()->first;
  if (extra) {
    const auto* text = std::get_if<std::string>(&*extra);
    if (text == nullptr || width_of(*text) == unfit) return std::nullopt;
    width = std::max(width, width_of(*text));
  }
  const bool wasteful = width > storage::max_padded_label &&
                        width * strings_ > storage::max_label_padding * characters_;
  return wasteful ? std::nullopt : std::optional(width);
}

void Roster::count(const Label& label) {
  const auto* text = std::get_if<std::string>(&label);
  if (text == nullptr) return;
  ++lengths_[width_of(*text)];
  ++strings_;
  characters_ += width_of(*text);
}

void Roster::uncount(const Label& label) noexcept {
  const auto* text = std::get_if<std::string>(&label);
  if (text == nullptr) return;
  const auto entry = lengths_.find(width_of(*text));
  --strings_;
  characters_ -= entry->first;
  if (--entry->second == 0) lengths_.erase(entry);
}

void Roster::add(Span<const Label> labels) {
  const Index before = labels_.size();
  Index counted = 0;
  try {
    for (; counted < labels.size; ++counted) count(labels[counted]);
    for (const Label& label : labels) {
      poll(label_cost);
      labels_.add(label);
    }
    poll_before_change();
  } catch (...) {
    while (counted > 0) uncount(labels[--counted]);
    while (labels_.size() > before) labels_.remove(labels_.size() - 1);
    throw;
  }
}

void Roster::vacate(Index slot) {
  vacancies_.insert(std::lower_bound(vacancies_.begin(), vacancies_.end(), slot), slot);
  uncount(labels_[slot]);
  labels_.vacate(slot);
}

void Roster::close_up() noexcept {
  labels_.erase(vacancies_);
  vacancies_.clear();
}

}  // namespace linucb::detail
