#pragma once

#include <algorithm>
#include <cmath>

#include "base/interrupt.hpp"
#include "base/memory.hpp"
#include "kernels/costs.hpp"

namespace linucb::detail {

// Many linear bounds ⟨x, v⟩ + slope·‖x‖ in float32, which are applied to rows by a matrix product.
// A bound's value on a row is a ceiling. Only those that reach the bound's floor are listed.
class BlockBounds {
 public:
  // The floors start at +∞.
  BlockBounds(Index count, Index d)
      : d_(d),
        count_(count),
        room_((count + lanes_ - 1) / lanes_ * lanes_),
        step_(std::clamp(max_ceilings / room_ / panel * panel, panel, max_rows)),
        values_(room_ * (d + 1)),
        floors_(room_),
        ceilings_(step_ * room_),
        reaching_(step_ * room_) {
    std::fill_n(values_.data(), room_ * (d + 1), 0.0F);
    std::fill_n(floors_.data(), room_, HUGE_VALF);
  }

  // Sets bound l. write(v, stride) writes its v, and returns its slope.
  template <class Write>
  void set(Index l, const Write& write) {
    float* v = &values_[l / lanes_ * lanes_ * (d_ + 1) + l % lanes_];
    v[d_ * lanes_] = static_cast<float>(write(v, lanes_));
  }
  // Rounding is monotonic, so a ceiling that reaches the threshold also reaches the floor.
  void set_floor(Index l, double threshold) { floors_[l] = static_cast<float>(threshold); }

  // Calls visit(i, ceilings, reaching) for each row i, with its ceiling under every bound, and a
  // list of the bounds whose floors those reach. The rows are adjacent floats, of length `norms`.
  template <class Visit>
  void apply(const Rows& rows, const double* norms, const Visit& visit) {
    for (Index first = 0; first < rows.count; first += step_) {
      const Rows some{rows.matrix, rows.first + first, std::min(step_, rows.count - first)};
      Index found[max_rows];
      poll(static_cast<double>(step_ * room_) * ceiling_cost(d_));
      kernels().ceilings({values_.data(), floors_.data(), room_}, some, norms + first,
                         {ceilings_.data(), reaching_.data(), found});
      for (Index i = 0; i < some.count; ++i) {
        Span<std::uint32_t> bounds(&reaching_[i * room_], found[i]);
        // The spare lanes reach their floors too if the row is not finite.
        while (bounds.size > 0 && bounds[bounds.size - 1] >= count_) --bounds.size;
        visit(first + i, &ceilings_[i * room_], bounds);
      }
    }
  }

 private:
  // The rows are taken so few at a time that their ceilings stay in L1.
  static constexpr Index max_rows = 6 * panel, max_ceilings = 8192;

  const Index lanes_ = 2 * kernels().lanes;
  Index d_, count_;
  Index room_;  // `count_`, rounded up to whole panels
  Index step_;  // the rows that are taken at a time
  Scratch<float> values_, floors_, ceilings_;
  Scratch<std::uint32_t> reaching_;
};

}  // namespace linucb::detail
