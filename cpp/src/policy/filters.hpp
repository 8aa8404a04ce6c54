#pragma once

#include <optional>
#include <string>

#include "policy/request.hpp"
#include "search/offsets.hpp"

namespace linucb::detail {

// The error that `among` lists an arm twice. LabelledPolicy rewords it with the arm's label.
struct RepeatedArm : std::invalid_argument {
  explicit RepeatedArm(Index arm);

  Index position;
};

// Throws the error for an offset that is not finite, or is above limit::max_value in size.
[[noreturn]] void fail_offset(double value, const std::string& where);

// The part of a checked filter that is for one decision of a batch, among this many arms.
inline Filter filter_of_row(const Filter& all, Index row, Index arms) {
  const auto each = [=](auto values) -> decltype(values) {
    return values.size > arms ? decltype(values)(values.data + row * arms, arms) : values;
  };
  const auto list = [=](Span<const Index> positions, Span<const Index> starts) {
    if (starts.size == 0) return positions;
    return Span(positions.data + starts[row], starts[row + 1] - starts[row]);
  };
  Filter own{each(all.available),
             list(all.exclude, all.exclude_starts),
             {},
             each(all.offset),
             all.epsilon};
  if (all.among) own.among = list(*all.among, all.among_starts);
  return own;
}

// A request's filter, checked against the request's extent. Each list of `among` is sorted.
class Filters {
 public:
  Filters(const Request& request, const Extent& extent) : request_(request), extent_(extent) {
    if (request.is_filtered()) check();
  }

  // Whether each decision has its own `among`, or without one its own mask.
  bool offers_vary() const {
    return all_->among ? all_->among_starts.size > 0 : request_.mask_axes.ndim == 2;
  }
  // Whether the decisions may have different numbers of arms left.
  bool counts_vary() const {
    return request_.mask_axes.ndim == 2 || all_->among_starts.size > 0 ||
           all_->exclude_starts.size > 0;
  }
  Index longest_among() const { return longest_; }

  Filter of(Index row) const { return filter_of_row(*all_, row, extent_.arms); }
  Offsets offsets(Index row) const {
    if (!largest_) return {};
    return {of(row).offset, request_.offset_arms, (*largest_)[offsets_vary() ? row : 0]};
  }

 private:
  // Whether the largest offset on offer may differ between the decisions.
  bool offsets_vary() const {
    return request_.offset_axes.ndim == 2 || all_->among_starts.size > 0;
  }
  void check();
  void sort_among();
  double largest_offset(Index row) const;

  const Request& request_;
  const Extent extent_;
  const Filter* all_ = &request_.filter;  // the filter of all the decisions: this, or `sorted_`
  std::optional<Filter> sorted_;          // the request's filter, with `among_` as its lists
  std::optional<Scratch<Index>> among_;
  Index longest_ = 0;                 // the length of the longest list of `among`
  std::optional<Scratch<>> largest_;  // the largest offset of each decision, or one for all
};

}  // namespace linucb::detail
