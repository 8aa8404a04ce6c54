#include "policy/filters.hpp"

#include <algorithm>
#include <string>

#include "base/interrupt.hpp"
#include "kernels/kernels.hpp"

namespace linucb::detail {
namespace {

void require_starts(const char* name, Span<const Index> starts, Index entries, Index m) {
  if (starts.size == 0) return;
  if (starts.size != m + 1) {
    fail(name, " must be one list, or ", m, " lists, one for each decision; got ", starts.size - 1);
  }
  if (starts[0] != 0 || starts[m] != entries || !std::is_sorted(starts.begin(), starts.end())) {
    fail("the starts of ", name, " must rise from 0 to its length");
  }
}

}  // namespace

RepeatedArm::RepeatedArm(Index arm)
    : invalid_argument("among must list each arm once, but " + std::to_string(arm) +
                       " is repeated"),
      position(arm) {}

void fail_offset(double value, const std::string& where) {
  fail("offset must be finite, and at most ", limit::max_value, " in size, got ", Shown{value}, " ",
       where, "; to rule an arm out, use exclude");
}

void Filters::check() {
  const Filter& given = request_.filter;
  const Index m = extent_.decisions;
  const bool is_batch = extent_.is_batch, named = extent_.is_named;
  const auto require_each_arm = [&](const char* name, const Axes& axes, const char* unit) {
    if (axes.ndim == 0) return;
    if (axes.ndim > (is_batch ? 2 : 1)) fail(name, " must have shape (K,), or in a batch (m, K)");
    if (axes.ndim == 2) require_row_each(name, axes, m, named ? "context" : "decision");
    const Index size = axes.ndim == 2 ? axes.second : axes.first;
    if (named) require_all_arms(name, size, extent_.arms);
    require_size(name, size, extent_.arms, unit);
  };
  require_each_arm("available", request_.mask_axes, "flags, one for each arm");
  if (request_.offset_arms.size == 0) {
    require_each_arm("offset", request_.offset_axes, "numbers, one for each arm");
  }
  if (!is_batch && given.exclude_starts.size + given.among_starts.size > 0) {
    fail("among and exclude must each be one flat list, since this call is one decision");
  }
  require_starts("exclude", given.exclude_starts, given.exclude.size, m);
  if (given.among) sort_among();
  if (given.offset.size == 0) return;
  const Index count = offsets_vary() ? m : 1;
  largest_.emplace(count);
  for (Index row = 0; row < count; ++row) (*largest_)[row] = largest_offset(row);
}

void Filters::sort_among() {
  const Span<const Index> given = *request_.filter.among;
  const Span<const Index> starts = request_.filter.among_starts;
  require_starts("among", starts, given.size, extent_.decisions);
  Index* const copy = among_.emplace(given.size).data();
  std::copy(given.begin(), given.end(), copy);
  all_ = &sorted_.emplace(request_.filter);
  sorted_->among = Span(copy, given.size);

  for (Index row = 0; row < (starts.size > 0 ? extent_.decisions : 1); ++row) {
    const Span list(copy + (starts.size > 0 ? starts[row] : 0), of(row).among->size);
    poll(50 * static_cast<double>(list.size));
    if (!std::is_sorted(list.begin(), list.end())) std::sort(list.begin(), list.end());
    for (Index i = 0; i < list.size; ++i) {
      if (list[i] < 0 || list[i] >= extent_.arms) {
        fail("among must hold row numbers from 0 to ", extent_.arms - 1, ", got ", list[i]);
      }
      if (i > 0 && list[i] == list[i - 1]) throw RepeatedArm(list[i]);
    }
    longest_ = std::max(longest_, list.size);
  }
}

// Checks the offsets of one decision, and returns the largest. With `among`, only the offsets of
// its arms are read.
double Filters::largest_offset(Index row) const {
  const Filter own = of(row);
  const Offsets offsets{own.offset, request_.offset_arms};
  const auto [values, size] = own.offset;
  const bool is_sparse = offsets.arms.size > 0;
  poll(static_cast<double>(own.among ? own.among->size : size));
  if (!own.among) {
    const double largest = kernels().highest(values, values, size, 0);
    const double least = -kernels().highest(values, values, size, -2);  // as v − 2v = −v
    if (largest <= limit::max_value && least >= -limit::max_value) {
      return is_sparse && size < extent_.arms ? std::max(largest, 0.0) : largest;
    }
  }
  double largest = -limit::max_value;
  for (Index i = 0; i < (own.among ? own.among->size : extent_.arms); ++i) {
    const Index arm = own.among ? (*own.among)[i] : i;
    const double value = offsets[arm];
    if (!(std::abs(value) <= limit::max_value))
      fail_offset(value, "at position " + std::to_string(arm));
    largest = std::max(largest, value);
  }
  return largest;
}

}  // namespace linucb::detail
