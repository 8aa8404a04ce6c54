#include "search/allowed.hpp"

#include "base/errors.hpp"
#include "score/mask.hpp"

namespace linucb::detail {

void Allowed::exclude(Span<const Index> arms) {
  excluded_.emplace(arms.size);
  for (const Index i : arms) {
    if (i < 0 || i >= n_) fail("exclude must hold row numbers from 0 to ", n_ - 1, ", got ", i);
    excluded_->insert(i);
  }
}

Index Allowed::count() const {
  const bool masked = available_.data != nullptr;
  Index count = masked ? count_flags(available_, n_) : n_;
  if (retired_ != nullptr && !masked) count -= retired_->count();
  if (retired_ != nullptr && masked) retired_->for_each([&](Index i) { count -= is_available(i); });
  if (excluded_) excluded_->for_each([&](Index i) { count -= is_available(i) && !is_retired(i); });
  return count;
}

std::vector<Index> Allowed::list() const {
  std::vector<Index> arms;
  const auto consider = [&](Index arm) {
    if ((*this)(arm)) arms.push_back(arm);
  };
  if (const Index few = count_if_few(available_); few >= 0) {
    const Listed listed(available_, few);
    for (const Index arm : listed.positions()) consider(arm);
  } else {
    for (Index arm = 0; arm < n_; ++arm) consider(arm);
  }
  return arms;
}

}  // namespace linucb::detail
