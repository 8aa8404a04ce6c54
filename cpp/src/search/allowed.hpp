#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "arms/numbering.hpp"
#include "search/arm_numbers.hpp"

namespace linucb::detail {

// Which of n arms one decision's filter allows. The filter's mask must have n flags, and its
// `among` must be sorted.
//
// A search of an ArmSet takes one segment at a time, and numbers that segment's searched rows from
// 0. Those rows are the focus. Without a focus, row i is the arm at position i.
class Allowed {
 public:
  Allowed(const Filter& filter, Index n) : available_(filter.available), n_(n), focus_{0, n} {
    if (filter.among) among_ = *filter.among;
    if (filter.exclude.size > 0) exclude(filter.exclude);
  }

  // Makes these rows the focus. The retired ones are not allowed.
  void focus(const Numbering& rows) { focus_ = rows; }
  // Ends the focus. An arm that is retired is still not allowed.
  void unfocus() { focus_ = {0, n_, focus_.skips_retired ? nullptr : focus_.retired}; }
  // The position of the arm that a row of the focus stands for.
  Index position(Index i) const { return focus_.position_of(focus_.row_of(i)); }
  // The three steps of a search in two parts: allow only some sorted arms, then only the others,
  // and then both again. The filter must have no `among`.
  void restrict_to(Span<const Index> arms) { among_ = arms; }
  void restrict_to_others() { skipped_ = *std::exchange(among_, std::nullopt); }
  void lift_restriction() { skipped_ = {}; }

  // Whether every arm is allowed.
  bool all() const {
    return !is_narrowed() && !excluded_ && skipped_.size == 0 && focus_.retired == nullptr;
  }
  // Whether a mask or `among` says which arms are on offer.
  bool is_narrowed() const { return available_.data != nullptr || among_; }
  // Whether row i of the focus is allowed.
  bool operator()(Index i) const {
    const Index row = focus_.row_of(i);
    if (focus_.is_retired(row)) return false;
    const Index arm = focus_.position_of(row);
    if (excluded_ && excluded_->contains(arm)) return false;
    if (among_ && !std::binary_search(among_->begin(), among_->end(), arm)) return false;
    if (skipped_.size > 0 && std::binary_search(skipped_.begin(), skipped_.end(), arm)) {
      return false;
    }
    return is_available(arm);  // last, so that a mask's flags need no branch
  }

  // The number of arms in the focus that `among` or the mask offers, if they are so few that it
  // pays to visit no other. Otherwise −1.
  Index count_if_few() const;
  // Writes the rows of the focus that are on offer and not retired, and returns how many there are.
  // `out` has room for `count` rows: what `count_if_few` gave, or the length of `among`.
  Index list_few(Index count, std::uint32_t* out) const;
  const std::optional<Span<const Index>>& among() const { return among_; }

  // The number of arms, the number that are allowed, and a list of those. Call `unfocus` first.
  Index arms() const { return n_; }
  Index count() const;
  std::vector<Index> list() const;

 private:
  void exclude(Span<const Index> arms);
  // It reads the flag as a byte, since NumPy's booleans need not be 0 or 1.
  bool is_available(Index arm) const {
    const auto* flags = reinterpret_cast<const unsigned char*>(available_.data);
    return flags == nullptr || flags[arm] != 0;
  }
  Span<const Index> among_in_focus() const;
  Span<const bool> mask_in_focus() const;

  Span<const bool> available_;
  std::optional<Span<const Index>> among_;
  Span<const Index> skipped_;  // by `restrict_to_others`
  std::optional<ArmNumbers> excluded_;
  Index n_;
  Numbering focus_;
};

}  // namespace linucb::detail
