#include "api/arm_names.hpp"

#include <algorithm>
#include <charconv>
#include <tuple>
#include <utility>

#include "policy/filters.hpp"

namespace linucb::detail {
namespace {

[[noreturn]] void fail_unknown(const Label& id) {
  fail<UnknownLabel>("the set has no item with the ID ", shown(id));
}

// The integer that a string spells, or the string that spells an integer.
std::optional<Label> respelled(const Label& id) {
  const auto* text = std::get_if<std::string>(&id);
  if (text == nullptr) return shown(id);
  const char* const end = text->data() + text->size();
  const auto spells = [&](auto& number) {
    const auto [stop, error] = std::from_chars(text->data(), end, number);
    return stop == end && error == std::errc();
  };
  if (std::int64_t number = 0; spells(number)) return number;
  if (std::uint64_t number = 0; spells(number)) return LargeInteger{number};
  return std::nullopt;
}

// `exclude` may hold unknown IDs. But "17" for a set that has the ID 17, or the reverse, is taken
// for a mistake, unless the set itself has IDs of both types.
void require_not_respelled(const Catalogue& set, const Label& unknown) {
  if (set.id_kinds->has_type_of(unknown)) return;
  const std::optional<Label> meant = respelled(unknown);
  if (!meant || !set.position_of(*meant, Ids::hash(*meant))) return;
  fail<UnknownLabel>("exclude has ", shown(unknown), ", but the set knows that item as ",
                     shown(*meant), "; give the IDs one type");
}

// A column of lists comes back from a text file as strings such as "[3, 17]". Taken for unknown
// IDs, they would exclude nothing.
void require_not_a_list(const Label& unknown) {
  const auto* text = std::get_if<std::string>(&unknown);
  if (text == nullptr || text->empty() || text->front() != '[' || text->back() != ']') return;
  fail<UnknownLabel>("exclude has ", shown(unknown), ", a list written as text; parse it first");
}

// Calls use(id, its position if the set has it) for each ID in turn. To hide cache misses, the hash
// slots and then the stored IDs of later entries are prefetched from the largest segment.
template <class Use>
void find_each(const Catalogue& set, const LabelList& ids, const Use& use) {
  constexpr Index ahead = 8, ring = 4 * ahead;
  const Ids& largest = set.segments[0]->ids;
  std::uint64_t hashes[ring];
  for (Index next = 0; next < ids.size() + 2 * ahead; ++next) {
    poll_at_row(next);
    if (next < ids.size()) largest.prefetch_slot(hashes[next % ring] = ids.visit(next, Ids::hash));
    if (const Index i = next - ahead; i >= 0 && i < ids.size())
      largest.prefetch_id(hashes[i % ring]);
    if (const Index i = next - 2 * ahead; i >= 0) {
      ids.visit(i, [&](const Label& id) { use(id, set.position_of(id, hashes[i % ring])); });
    }
  }
}

}  // namespace

Index ArmNames::position(const Label& label, const char* name) const {
  if (labels_ != nullptr) return labels_->position(label);
  if (set_ != nullptr) {
    const std::optional<Index> found = set_->position_of(label, Ids::hash(label));
    if (!found) fail_unknown(label);
    return *found;
  }
  if (!std::holds_alternative<std::int64_t>(label)) fail(name, " must hold integers");
  return std::get<std::int64_t>(label);
}

Span<const Index> ArmNames::positions(LabelList& labels, const char* name) const {
  if (are_positions() && labels.mixed.empty()) return labels.integers;
  std::vector<Index>& out = labels.positions;
  out.clear();
  out.reserve(labels.size());
  if (set_ == nullptr) {
    labels.for_each([&](const Label& label) { out.push_back(position(label, name)); });
    return out;
  }
  find_each(*set_, labels, [&](const Label& id, std::optional<Index> found) {
    if (!found) fail_unknown(id);
    out.push_back(*found);
  });
  return out;
}

void ArmNames::find_excluded(LabelList& ids) const {
  ids.positions.clear();
  ids.positions.reserve(ids.size());
  find_each(*set_, ids, [&](const Label& id, std::optional<Index> found) {
    if (!found) {
      require_not_respelled(*set_, id);
      require_not_a_list(id);
    }
    ids.positions.push_back(found.value_or(-1));
  });
}

void ArmNames::resolve(LabelledRequest& labelled) const {
  auto& [request, members, among, exclude, offset, fill] = labelled;
  const ArmNames by_position(nullptr);
  if (among) {
    const ArmNames& names = among->are_positions ? by_position : *this;
    request.filter.among = names.positions(among->labels, "among");
    request.filter.among_starts = among->starts;
  }
  if (exclude) {
    (exclude->are_positions ? by_position : *this).resolve_exclude(*exclude, request.filter);
  }
  if (offset) resolve_offsets(*offset, request);
  if (fill) request.fill = are_positions() ? position(*fill, "fill") : size();
}

void ArmNames::resolve_exclude(LabelLists& lists, Filter& filter) const {
  if (set_ == nullptr) {
    filter.exclude = positions(lists.labels, "exclude");
    filter.exclude_starts = lists.starts;
    return;
  }
  find_excluded(lists.labels);
  std::vector<Index>& found = lists.labels.positions;
  lists.kept_starts = lists.starts;
  for (Index i = 1; i < length(lists.starts); ++i) {
    const auto first = found.begin() + lists.starts[i - 1];
    const auto end = found.begin() + lists.starts[i];
    lists.kept_starts[i] = lists.kept_starts[i - 1] + (end - first) - std::count(first, end, -1);
  }
  found.erase(std::remove(found.begin(), found.end(), -1), found.end());
  filter.exclude = found;
  filter.exclude_starts = lists.kept_starts;
}

void ArmNames::resolve_offsets(LabelledOffsets& offsets, Request& request) const {
  if (are_positions()) fail("offset must be an array, since these arms have no labels or IDs");
  std::vector<std::pair<Index, double>> pairs;
  for (const auto& [arm, value] : offsets.given) {
    poll_at_row(length(pairs));
    if (!(std::abs(value) <= limit::max_value)) fail_offset(value, "for " + shown(arm));
    pairs.emplace_back(position(arm, "offset"), value);
  }
  std::sort(pairs.begin(), pairs.end());
  offsets.positions.resize(pairs.size());
  offsets.values.resize(pairs.size());
  for (Index i = 0; i < length(pairs); ++i) {
    std::tie(offsets.positions[i], offsets.values[i]) = pairs[i];
  }
  request.filter.offset = offsets.values;
  request.offset_arms = offsets.positions;
  request.offset_axes = {pairs.empty() ? 0 : 1};
}

std::optional<LabelTable> ArmNames::label(Span<Index> positions,
                                          const std::optional<Label>& fill) const {
  if (are_positions()) return std::nullopt;
  const Index arms = size();
  const auto label_at = [&](Index i) -> const Label& { return i < arms ? (*this)[i] : *fill; };
  LabelTable table{{}, (set_ != nullptr ? *set_->id_kinds : labels_->kinds()).array(fill)};
  if (table.array.of == LabelKinds::Array::Of::int64) {
    for (Index& i : positions) i = std::get<std::int64_t>(label_at(i));
    return std::nullopt;
  }
  // The table is the shorter of the two that it could be.
  const Index count = arms + (fill ? 1 : 0);
  table.is_of_all_arms = positions.size > count;
  table.labels.reserve(std::min(positions.size, count));
  for (Index i = 0; i < std::min(positions.size, count); ++i) {
    table.labels.push_back(label_at(table.is_of_all_arms ? i : positions[i]));
  }
  return table;
}

}  // namespace linucb::detail
