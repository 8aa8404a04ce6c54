#pragma once

#include <algorithm>
#include <cmath>

#include "base/memory.hpp"
#include "kernels/kernels.hpp"

namespace linucb::detail {

// The memory of some BoundPanels, and a floor for each bound. All start as bounds that reach no
// floor.
class BlockBounds {
 public:
  BlockBounds(Index count, Index d)
      : d_(d),
        count_((count + lanes_ - 1) / lanes_ * lanes_),
        values_(count_ * (d + 1)),
        floors_(count_) {
    std::fill_n(values_.data(), count_ * (d + 1), 0.0F);
    std::fill_n(floors_.data(), count_, HUGE_VALF);
  }

  Index count() const { return count_; }  // in whole panels
  BoundPanels panels() const { return {values_.data(), count_}; }
  Span<float> floors() const { return {floors_.data(), count_}; }

  // Sets bound l. write(v, stride) writes its v, and returns its slope.
  template <class Write>
  void set(Index l, const Write& write) {
    float* v = &values_[l / lanes_ * lanes_ * (d_ + 1) + l % lanes_];
    v[d_ * lanes_] = static_cast<float>(write(v, lanes_));
  }

 private:
  const Index lanes_ = 2 * kernels().lanes;
  Index d_, count_;
  Scratch<float> values_, floors_;
};

}  // namespace linucb::detail
