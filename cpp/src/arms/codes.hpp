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
  // The same codes, laid out in panels of `code_panel` rows.
  static Codes in_panels(const MatrixView& rows);

  std::vector<float> origin;   // 0, unless the rows crowd about one point
  std::vector<float> columns;  // factors that bring the columns to a like size
  Buffer<std::int8_t> integers;
  Buffer<float> scales;
  double error = 0;  // ≥ ‖(x − origin)∘columns/s − q‖ for every row
};

// Upper bounds on ⟨x, θ⟩ for one θ, both exact and as any kernel computes it.
class MeanBound {
 public:
  // With `earlier`, it bounds ⟨x, θ − earlier⟩ instead. The slack is in proportion to the length of
  // the vector, so a small change is bounded tightly.
  MeanBound(const Codes& codes, const double* theta, const double* earlier = nullptr);

  // out[i] = the bound for row i.
  void operator()(const Rows& rows, double* out) const {
    if (is_zero_) return void(std::fill_n(out, rows.count, 0.0));
    kernels().bound_means(matrix_, rows, vector_, out);
  }
  // The bounds for codes in panels, and in `tops` the highest of each panel. They are on a scale of
  // their own: a row's mean can reach m only if its bound reaches floor_for(m).
  void of_panels(Range panels, float* out, double* tops) const {
    kernels().bound_panels(matrix_, panels, vector_, out, tops);
  }
  double floor_for(double mean) const { return (mean - vector_.offset) / vector_.unit; }

 private:
  CodeMatrix matrix_;
  Scratch<std::int16_t> integers_;
  CodeVector vector_;
  bool is_zero_;  // whether the vector is 0, as θ̂ is until the first reward
};

}  // namespace linucb::detail
