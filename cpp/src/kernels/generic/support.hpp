// Products with a vector that is mostly zeros. A zero adds nothing to a sum, so leaving it out
// changes no bit.
#pragma once

#include "kernels/generic/pack.hpp"

// The places of a vector's nonzero entries.
class Support {
 public:
  // Lists the nonzero entries of x. It returns false, and gives up, if too many are not zero.
  bool find(const double* x, Index d) {
    const Index most = d / zeros::ratio;
    size_ = 0;
    for (Index j = 0; j < d && size_ <= most; ++j) {
      columns_[size_] = static_cast<std::uint16_t>(j);
      size_ += static_cast<Index>(x[j] != 0);
    }
    return size_ <= most;
  }

  // ⟨x, θ̂⟩.
  double mean(const double* model, const double* x) const {
    double sum = 0;
    for (Index k = 0; k < size_; ++k) sum = madd(model[columns_[k]], x[columns_[k]], sum);
    return sum;
  }

  // z = Wx, with room for the padded dimension. Each column of a panel is a cache line of its own,
  // so those of a later panel are prefetched.
  void whiten(const double* model, Index d, const double* x, double* z) const {
    constexpr int vectors = panel / lanes;
    constexpr Index lead = 4;
    for (Index top = 0, count = 0; top < d; top += panel) {
      while (count < size_ && columns_[count] < top + panel) ++count;
      const double* w = model + entry(d, top, 0);
      const double* later = model + entry(d, std::min(top + lead * panel, padded(d) - panel), 0);
      Doubles sums[vectors] = {};
      for (Index k = 0; k < count; ++k) {
        const Index j = columns_[k];
        prefetch(later, j * panel);
        const auto xj = splat<Doubles>(x[j]);
        LINUCB_UNROLL
        for (int v = 0; v < vectors; ++v) {
          sums[v] = madd(load(w + j * panel + v * lanes), xj, sums[v]);
        }
      }
      LINUCB_UNROLL
      for (int v = 0; v < vectors; ++v) store(z + top + v * lanes, sums[v]);
    }
  }

 private:
  Index size_;
  std::uint16_t columns_[limit::max_dim / zeros::ratio + 1];
};
