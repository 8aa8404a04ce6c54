#include "search/allowed.hpp"

#include "base/errors.hpp"
#include "kernels/kernels.hpp"
#include "score/mask.hpp"

namespace linucb::detail {

void Allowed::prepare(const Filter& filter) {
  if (available_.data != nullptr) {
    require_size("available", filter.available.size, n_, "flags, one for each arm");
  }
  if (filter.exclude.size == 0) return;
  excluded_.emplace(filter.exclude.size);
  for (const Index i : filter.exclude) {
    if (i < 0 || i >= n_) fail("exclude must hold row numbers from 0 to ", n_ - 1, ", got ", i);
    if (filter.exclude.size > block_rows) poll(50);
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
