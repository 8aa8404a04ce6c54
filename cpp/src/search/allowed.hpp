#pragma once

#include <optional>
#include <vector>

#include "arms/retired.hpp"
#include "search/arm_numbers.hpp"

namespace linucb::detail {

// Which of n arms a filter allows, in O(1) for each. Its mask, if it has one, has n flags.
class Allowed {
 public:
  Allowed(const Filter& filter, Index n) : available_(filter.available), n_(n) {
    if (filter.exclude.size > 0) exclude(filter.exclude);
  }

  // From now on it is asked of arms first, ..., first + count − 1 alone, numbered from 0. It allows
  // none of `retired`, which may be null.
  void focus(Index first, Index count, const Retired* retired) {
    first_ = first;
    count_ = count;
    retired_ = retired;
  }
  // Back to all n. The retired ones stay out.
  void unfocus() { focus(0, n_, retired_); }
  Index first() const { return first_; }

  Span<const bool> mask() const {
    return available_.data != nullptr ? Span(available_.data + first_, count_) : available_;
  }
  bool all() const { return available_.data == nullptr && !excluded_ && retired_ == nullptr; }
  bool operator()(Index arm) const {
    const Index i = first_ + arm;
    if ((excluded_ && excluded_->contains(i)) || is_retired(i)) return false;
    return is_available(i);  // last, so that a mask's flags need no branch
  }

  // These three cover all n arms, so they need `unfocus` first.
  Index arms() const { return n_; }
  Index count() const;
  std::vector<Index> list() const;

 private:
  void exclude(Span<const Index> arms);
  // As a byte, since NumPy's booleans need not be 0 or 1.
  bool is_available(Index i) const {
    const auto* flags = reinterpret_cast<const unsigned char*>(available_.data);
    return flags == nullptr || flags[i] != 0;
  }
  bool is_retired(Index i) const { return retired_ != nullptr && (*retired_)(i); }

  Span<const bool> available_;
  std::optional<ArmNumbers> excluded_;
  Index n_;
  Index first_ = 0, count_ = n_;
  const Retired* retired_ = nullptr;
};

}  // namespace linucb::detail
