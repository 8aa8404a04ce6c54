#include "search/allowed.hpp"

#include <functional>

#include "base/errors.hpp"
#include "kernels/kernels.hpp"
#include "score/mask.hpp"

namespace linucb::detail {

void Allowed::exclude(Span<const Index> arms) {
  excluded_.emplace(arms.size);
  for (const Index i : arms) {
    if (i < 0 || i >= n_) fail("exclude must hold row numbers from 0 to ", n_ - 1, ", got ", i);
    excluded_->insert(i);
  }
}

Span<const Index> Allowed::among_in_focus() const {
  const Index* first =
      std::lower_bound(among_->begin(), among_->end(), focus_.position_of(focus_.first));
  return {first, std::lower_bound(first, among_->end(), focus_.position_of(focus_.end)) - first};
}

Span<const bool> Allowed::mask_in_focus() const {
  const Index first = focus_.position_of(focus_.first);
  return {available_.data + first, focus_.position_of(focus_.end) - first};
}

Index Allowed::count_if_few() const {
  if (among_) {
    const Index count = among_in_focus().size;
    if (count <= std::max(block_rows, (focus_.end - focus_.first) / few_ratio)) return count;
  }
  return available_.data != nullptr && !among_ ? detail::count_if_few(mask_in_focus()) : -1;
}

Index Allowed::list_few(Index count, std::uint32_t* out) const {
  Index size = 0;
  const auto add = [&](Index arm) {
    const Index row = focus_.row_at(arm);
    if (!focus_.is_retired(row)) out[size++] = static_cast<std::uint32_t>(focus_.visited_as(row));
  };
  if (among_) {
    for (const Index arm : among_in_focus()) add(arm);
  } else {
    const Index first = focus_.position_of(focus_.first);
    const Listed listed({mask_in_focus()}, count);
    for (const Index i : listed.positions()) add(first + i);
  }
  return size;
}

Index Allowed::count() const {
  if (among_) return std::count_if(among_->begin(), among_->end(), std::cref(*this));
  const bool masked = available_.data != nullptr;
  const Retired* retired = focus_.retired;
  Index count = masked ? count_flags(available_, n_) : n_;
  if (retired != nullptr && !masked) count -= retired->count();
  if (retired != nullptr && masked) retired->for_each([&](Index i) { count -= is_available(i); });
  if (excluded_) {
    excluded_->for_each([&](Index i) { count -= is_available(i) && !focus_.is_retired(i); });
  }
  return count;
}

std::vector<Index> Allowed::list() const {
  const Index few = among_ ? among_->size : count_if_few();
  const Scratch<std::uint32_t> offered(std::max<Index>(few, 0));
  const Index count = few >= 0 ? list_few(few, offered.data()) : n_;
  std::vector<Index> arms;
  arms.reserve(count);
  for (Index i = 0; i < count; ++i) {
    const Index arm = few >= 0 ? offered[i] : i;
    if ((*this)(arm)) arms.push_back(arm);
  }
  return arms;
}

}  // namespace linucb::detail
