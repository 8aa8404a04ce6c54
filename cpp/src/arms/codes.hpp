// A copy of some rows in 8 bits, which bounds their means from a quarter of the bytes. PROOF.md
// derives the bound.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/memory.hpp"
#include "kernels/kernels.hpp"

namespace linucb::detail {

// Row x is held as integers q, |qⱼ| ≤ 127, and a scale s, with (xⱼ − originⱼ)·columnⱼ ≈ s·qⱼ.
struct Codes {
  // The rows are row-major, and shorter than limit::max_coded.
  explicit Codes(const MatrixView& rows);
  // The same, laid out as `code_panel` says.
  static Codes in_panels(const MatrixView& rows);

  std::vector<float> origin;   // 0, unless the rows crowd about one point
  std::vector<float> columns;  // which bring the columns to a like size
  Buffer<std::int8_t> integers;
  Buffer<float> scales;
  double error = 0;  // ≥ ‖(x − origin)∘columns/s − q‖ for every row
};

// Upper bounds on ⟨x, θ⟩ for one θ, both as it is and as any kernel computes it.
class MeanBound {
 public:
  // With `earlier`, they are on ⟨x, θ − earlier⟩ instead, and as much tighter as that is shorter.
  MeanBound(const Codes& codes, const double* theta, const double* earlier = nullptr);

  void operator()(const Rows& rows, double* out) const {
    if (is_zero_) return void(std::fill_n(out, rows.count, 0.0));
    kernels().bound_means(matrix_, rows, vector_, out);
  }
  // The same for codes in panels, with the highest bound of each. These bounds have a scale of
  // their own: a row can have some mean only if its bound reaches floor_for(mean).
  void of_panels(Range panels, float* out, double* tops) const {
    kernels().bound_panels(matrix_, panels, vector_, out, tops);
  }
  double floor_for(double mean) const { return (mean - vector_.offset) / vector_.unit; }

 private:
  CodeMatrix matrix_;
  Scratch<std::int16_t> integers_;
  CodeVector vector_;
  bool is_zero_;  // as θ̂ is until the first reward
};

}  // namespace linucb::detail
