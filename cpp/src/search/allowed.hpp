#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "arms/numbering.hpp"
#include "search/arm_numbers.hpp"

namespace linucb::detail {

// Which of n arms one decision's filter allows. Its mask has n flags, and its `among` is sorted.
class Allowed {
 public:
  Allowed(const Filter& filter, Index n) : available_(filter.available), n_(n), focus_{0, n} {
    if (filter.among) among_ = *filter.among;
    if (filter.exclude.size > 0) exclude(filter.exclude);
  }

  // From now on it is asked of these rows alone, and allows none that is retired.
  void focus(const Numbering& rows) { focus_ = rows; }
  // Back to all n arms, by their positions. The retired ones stay out.
  void unfocus() { focus_ = {0, n_, focus_.skips_retired ? nullptr : focus_.retired}; }
  // The position of the arm that a row of the focus stands for.
  Index position(Index i) const { return focus_.position_of(focus_.row_of(i)); }
  // A search in two parts: among some sorted arms, and then among all but those. `reunite` ends it.
  // The filter must have no `among`.
  void keep_to(Span<const Index> arms) { among_ = arms; }
  void turn_to_others() { skipped_ = *std::exchange(among_, std::nullopt); }
  void reunite() { skipped_ = {}; }

  bool all() const {
    return !is_narrowed() && !excluded_ && skipped_.size == 0 && focus_.retired == nullptr;
  }
  bool is_narrowed() const { return available_.data != nullptr || among_; }
  bool operator()(Index i) const {
    const Index row = focus_.row_of(i);
    if (focus_.is_retired(row)) return false;
    const Index arm = focus_.position_of(row);
    if (excluded_ && excluded_->contains(arm)) return false;
    if (among_ && !std::binary_search(among_->begin(), among_->end(), arm)) return false;
    if (skipped_.size > 0 && std::binary_search(skipped_.begin(), skipped_.end(), arm))
      return false;
    return is_available(arm);  // last, so that a mask's flags need no branch
  }

  // How many arms of the focus `among` or the mask offers, if they are so few that it pays to visit
  // no other; and else −1.
  Index count_if_few() const;
  // Writes the live rows of those arms, as the focus counts them, and returns how many there are.
  // `out` has room for `count` rows: what `count_if_few` gave, or the length of `among`.
  Index list_few(Index count, std::uint32_t* out) const;
  const std::optional<Span<const Index>>& among() const { return among_; }

  // These three cover all n arms, so they need `unfocus` first.
  Index arms() const { return n_; }
  Index count() const;
  std::vector<Index> list() const;

 private:
  void exclude(Span<const Index> arms);
  // As a byte, since NumPy's booleans need not be 0 or 1.
  bool is_available(Index arm) const {
    const auto* flags = reinterpret_cast<const unsigned char*>(available_.data);
    return flags == nullptr || flags[arm] != 0;
  }
  Span<const Index> among_in_focus() const;
  Span<const bool> mask_in_focus() const;

  Span<const bool> available_;
  std::optional<Span<const Index>> among_;
  Span<const Index> skipped_;
  std::optional<ArmNumbers> excluded_;
  Index n_;
  Numbering focus_;
};

}  // namespace linucb::detail
