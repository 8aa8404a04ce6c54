#pragma once

#include <optional>
#include <string>

#include "policy/request.hpp"
#include "search/offsets.hpp"

namespace linucb::detail {

// `among` lists an arm twice. A caller that knows the arm's label can say so in its place.
struct RepeatedArm : std::invalid_argument {
  explicit RepeatedArm(Index arm);

  Index position;
};

// Refuses an offset that is not finite, or is above limit::max_value in size.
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

// A request's filter, checked against its m decisions among K arms. Each list of `among` is sorted.
class Filters {
 public:
  explicit Filters(const Request& request) : request_(request) {}

  // Call this first. `named` is whether the arms are, which an error's words follow.
  void check(Index m, Index arms, bool is_batch, bool named) {
    m_ = m;
    arms_ = arms;
    if (!are_none()) check_parts(is_batch, named);
  }

  // Whether every arm is allowed, and has no offset.
  bool are_none() const { return !request_.is_filtered(); }
  // Whether each decision has its own `among`, or without one its own mask.
  bool offer_each() const {
    return all_->among ? all_->among_starts.size > 0 : request_.mask_axes.ndim == 2;
  }
  // Whether the decisions may have different numbers of arms left.
  bool differ() const {
    return request_.mask_axes.ndim == 2 || all_->among_starts.size > 0 ||
           all_->exclude_starts.size > 0;
  }
  Index longest_among() const { return longest_; }

  Filter of(Index row) const { return filter_of_row(*all_, row, arms_); }
  Offsets offsets(Index row) const {
    if (!largest_) return {};
    return {of(row).offset, request_.offset_arms, (*largest_)[offsets_differ() ? row : 0]};
  }

 private:
  bool offsets_differ() const {
    return request_.offset_axes.ndim == 2 || all_->among_starts.size > 0;
  }
  void check_parts(bool is_batch, bool named);
  void sort_among();
  double largest_offset(Index row) const;

  const Request& request_;
  const Filter* all_ = &request_.filter;  // or else `sorted_`
  Index m_ = 0, arms_ = 0, longest_ = 0;
  std::optional<Filter> sorted_;
  std::optional<Scratch<Index>> among_;
  std::optional<Scratch<>> largest_;  // of each decision's offsets, or of those that all share
};

}  // namespace linucb::detail
